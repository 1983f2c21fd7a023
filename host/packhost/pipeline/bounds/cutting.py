"""Truncation of a result to a budget, with a notice that tells the model how to read the rest.

Images, audio and other binary content are not counted, and are never cut.
"""

from contextlib import suppress
from itertools import accumulate, chain
from typing import Any

from packhost.bulk import are_equal, as_json, json_pieces, parse_json
from packhost.calls import Json
from packhost.paging import json_size, prose_end, size_of

NOTICE_ROOM = 300

_BLOCK_COST = len('{"type":"text","text":""},')


def fits(result: Json, budget: float) -> bool:
    """Whether a result is within a budget. It measures no more of a long one than it must."""
    structured = json_pieces(result["structuredContent"]) if "structuredContent" in result else ()
    sizes = chain(map(_cost, result.get("content") or ()), map(size_of, structured))
    return all(total <= budget for total in accumulate(sizes))


def notice(handle: str, shown: int, total: int) -> str:
    advice = f'host_more(id="{handle}", offset={shown}) goes on; query="…" searches it.'
    return f"[Cut at character {shown} of {total}. {advice}]"


class LongResult:
    """A result that exceeds its budget. Both building and cutting one can be slow, so do them in a thread."""

    def __init__(self, result: Json) -> None:
        self._result = result
        self._blocks: list[Json] = result.get("content") or []
        texts = [text for text in map(_text_of, self._blocks) if text is not None]
        self._structure_as_text: list[Json] = []
        if "structuredContent" in result and not _text_repeats_structure(texts, result["structuredContent"]):
            texts.append(f"Structured content: {as_json(result['structuredContent'])}")
            self._structure_as_text.append({"type": "text", "text": texts[-1]})
        self.whole = "\n".join(texts)

    def cut(self, budget: int, handle: str, schema: Json | None) -> Json:
        cut = {key: value for key, value in self._result.items() if key != "structuredContent"}
        room, blocks, remarks = budget - NOTICE_ROOM, self._blocks, []
        if structure := self._fitting_structure(room, handle, schema):
            cut |= structure
            room -= json_size(structure["structuredContent"])
        else:
            blocks = blocks + self._structure_as_text
            if schema is not None and "structuredContent" in self._result and not cut.get("isError"):
                # Only a failed result may go without what its schema promises.
                cut["isError"] = True
                remarks.append("The call succeeded: do not repeat it. Its structured result is too long to send.")
        blocks, shown = _cut_blocks(blocks, room)
        if shown < len(self.whole):
            remarks.append(notice(handle, shown, len(self.whole)))
        elif structure:
            remarks.append("[The structured content was cut. The text has all of it.]")
        return cut | {"content": [*blocks, {"type": "text", "text": " ".join(remarks)}] if remarks else blocks}

    def _fitting_structure(self, room: int, handle: str, schema: Json | None) -> Json:
        """Return a dict with `structuredContent` shortened to fit, or an empty dict if it must be dropped."""
        if "structuredContent" not in self._result:
            return {}
        from packhost.pipeline.bounds.shrinking import shrink  # Its validator is slow to import.

        value = self._result["structuredContent"]
        # Some clients give the model only the structured content, and some only the text, so each may have half.
        share = max(room // 2, room - sum(map(_cost, self._blocks)))
        note = f'[Cut to fit. host_more(id="{handle}") has the whole result.]'
        for limit in (share,) if schema is None else (share, room):
            if fits({"structuredContent": value}, limit):
                return {"structuredContent": value}
            if schema is not None and (shorter := shrink(value, limit, note, schema)) is not None:
                return {"structuredContent": shorter}
        return {}


def _text_of(block: Any) -> str | None:
    """Return the text that a model reads in a content block, or None if the block is binary."""
    match block:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link"}:
            return as_json(block)
        case _:
            return None


def _cost(block: Any) -> int:
    return 0 if (text := _text_of(block)) is None else size_of(text) + _BLOCK_COST


def _text_repeats_structure(texts: list[str], structured: object) -> bool:
    if isinstance(structured, dict) and len(texts) == 1 and list(structured.values()) == texts:
        return True
    with suppress(ValueError, RecursionError):
        return len(texts) == 1 and are_equal(parse_json(texts[0]), structured)
    return False


def _cut_blocks(blocks: list[Json], room: int) -> tuple[list[Json], int]:
    """Return the blocks that fit, and the offset in the whole text at which the rest begins."""
    kept, shown, is_full = [], 0, False
    for block in blocks:
        if (text := _text_of(block)) is None:
            kept.append(block)
        elif is_full:
            continue
        elif (cost := _cost(block)) <= room:
            kept.append(block)
            room, shown = room - cost, shown + len(text) + len("\n")
        else:
            is_full = True
            if block.get("type") != "resource_link" and (piece := text[: prose_end(text, room - _BLOCK_COST)]):
                inner = {"resource": block["resource"] | {"text": piece}} if "resource" in block else {"text": piece}
                kept.append(block | inner)
                shown += len(piece)
    return kept, shown
