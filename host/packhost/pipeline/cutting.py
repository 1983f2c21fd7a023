"""Makes a result fit a budget. What is cut says so, and structured content never breaks its schema."""

import json
from typing import Any

from jsonschema import Draft202012Validator, validators
from referencing import Registry

from packhost.calls import Json

NOTICE_ROOM = 300
_NOTICE_KEY = "truncated"


def text_of(block: Any) -> str | None:
    holder = block.get("resource", block) if isinstance(block, dict) else None
    text = holder.get("text") if isinstance(holder, dict) else None
    return text if isinstance(text, str) else None


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def fitting_length(text: str, budget: int, start: int = 0) -> int:
    """How many characters from `start` fit: up to the end of a paragraph, line or word, if one is near."""
    piece = text[start : start + budget].encode(errors="replace")[:budget].decode(errors="ignore")
    if start + len(piece) < len(text):
        for boundary in ("\n\n", "\n", " "):
            if (end := piece.rfind(boundary, len(piece) * 4 // 5)) >= 0:
                return end + len(boundary)
    return len(piece)


def notice(handle: str, shown: int, total: int) -> str:
    advice = f'host_more(id="{handle}", offset={shown}) goes on; query="…" searches it.'
    return f"[Cut at character {shown} of {total}. {advice}]"


def cut_result(result: Json, budget: int, handle: str, total: int, schema: Json | None) -> Json:
    cut, room, remark = {k: v for k, v in result.items() if k != "structuredContent"}, budget - NOTICE_ROOM, ""
    if "structuredContent" in result and schema is not None and not result.get("isError"):
        # Some clients give the model only the structured content, and some only the text, so each gets half.
        room //= 2
        if (shrunk := _shrink(result["structuredContent"], room, notice(handle, 0, total), schema)) is not None:
            cut["structuredContent"] = shrunk
        else:
            # Only a failed result may go without what its schema promises.
            cut["isError"], remark = True, " The call itself succeeded, but its structured result is too large to send."
    blocks, shown = _cut_blocks(result.get("content") or [], room)
    return cut | {"content": [*blocks, {"type": "text", "text": notice(handle, shown, total) + remark}]}


def _cut_blocks(blocks: list[Json], room: int) -> tuple[list[Json], int]:
    """The blocks that fit, and where in the kept text they end. Those that are not text all stay."""
    kept, shown, is_full = [], 0, False
    for block in blocks:
        if not (text := text_of(block)):
            kept.append(block)
        elif not is_full:
            piece = text[: fitting_length(text, room)]
            is_full, room = len(piece) < len(text), room - size_of(piece)
            shown += len(piece) + (not is_full)
            if piece:
                inner = {"resource": block["resource"] | {"text": piece}} if "resource" in block else {"text": piece}
                kept.append(block | inner)
    return kept, shown - (shown > 0 and not is_full)


def _shrink(value: Any, room: int, note: str, schema: Json) -> Any:
    """The largest shortening of `value` that fits, says so, and is valid. None if there is none."""
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if size_of(json.dumps(value, ensure_ascii=False)) <= room:
        return value
    longest = room
    while longest >= 16:
        shorter = _shorten(value, longest, note)
        if size_of(text := json.dumps(shorter, ensure_ascii=False)) + len(note) <= room:
            options = [shorter] if json.dumps(note, ensure_ascii=False)[1:-1] in text else []
            if isinstance(shorter, dict) and _NOTICE_KEY not in shorter:
                options.append(shorter | {_NOTICE_KEY: note})
            return next(filter(validator.is_valid, options), None)
        longest = longest * 2 // 3
    return None


def _shorten(value: Any, longest: int, note: str) -> Any:
    if isinstance(value, str) and len(value) > longest + len(note):
        return f"{value[: fitting_length(value, longest)]}{note}"
    if isinstance(value, list):
        items = [_shorten(item, longest, note) for item in value[: longest // 16]]
        return [*items, note] if len(items) < len(value) and isinstance(items[-1], str) else items
    if isinstance(value, dict):
        return {key: _shorten(item, longest, note) for key, item in value.items()}
    return value
