"""Conversion of the calls, results and output that pass between a script and the host."""

import json
import sys
from collections import deque
from typing import Any

from packhost.calls import Json

MAX_IMAGES = 20


class Printed:
    """A print callback that collects a script's output, up to a limit."""

    def __init__(self, max_characters: int) -> None:
        self._max_characters = max_characters
        self._pieces: list[str] = []
        self._length = 0
        self._is_mid_line = False

    def __call__(self, stream: str, text: str) -> None:
        if (room := self._max_characters - self._length) > 0:
            self._pieces.append(text[:room])
        self._length += len(text)
        self._is_mid_line = not text.endswith("\n")

    def add_line(self, text: str) -> None:
        self("stdout", f"\n{text}" if self._is_mid_line else text)

    def __str__(self) -> str:
        dropped = self._length - self._max_characters
        note = f"\n[{dropped:,} more characters were dropped. Print less.]" if dropped > 0 else ""
        return "".join(self._pieces).removesuffix("\n") + note


def read_call(function: str, positional: tuple[Any, ...], keywords: Json, max_bytes: int) -> tuple[str, Json]:
    """Return the tool that a script's function call names, and its arguments as plain JSON. This blocks."""
    match positional if function in ("call", "call_raw") else (function, *positional):
        case [] if "tool" in keywords and keywords.keys() <= {"tool", "arguments"}:  # As host_call takes them.
            return read_call(function, (keywords["tool"], keywords.get("arguments", {})), {}, max_bytes)
        case [str(tool)]:
            arguments = keywords
        case [str(tool), dict(first)]:
            arguments = first | keywords
        case _:
            raise TypeError(f'{function} is not defined, or takes named arguments, as in call("tool", {{"path": "."}})')
    _check_size(arguments, max_bytes)
    return tool, json.loads(json.dumps(arguments, allow_nan=False))


def show(value: object, max_bytes: int) -> str:
    """Format a value: text as it is, data as JSON, and anything else with `repr`. This blocks."""
    if isinstance(value, str):
        return value
    _check_size(value, max_bytes)
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError:
        return repr(value)


def split_images(value: object) -> tuple[object, list[Json]]:
    """Take the images out of a value that is a result, a content block or a list of those."""
    rest: list[object] = []
    images: list[Json] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        blocks = item["content"] if isinstance(item, dict) and isinstance(item.get("content"), list) else [item]
        for block in blocks:
            match block:
                case {"type": "image", "data": str(data), "mimeType": str(mime_type)}:
                    if len(images) == MAX_IMAGES:
                        raise ValueError(f"it has more than {MAX_IMAGES} images")
                    images.append({"type": "image", "data": data, "mimeType": mime_type})
                case {"type": "text", "text": str(text)}:
                    rest.append(text)
                case _:
                    rest.append(block)
    if not images:
        return value, []
    return rest[0] if len(rest) == 1 else rest or None, images


def text_of(result: Json) -> str:
    holders = (block.get("resource", block) for block in result.get("content") or ())
    texts = [text for holder in holders if (text := holder.get("text", holder.get("uri")))]
    if not texts and "structuredContent" in result:
        # Not `dumps`, which would keep the interpreter lock throughout.
        return "".join(json.JSONEncoder(ensure_ascii=False).iterencode(result["structuredContent"]))
    if not texts and any(block.get("type") == "image" for block in result.get("content") or ()):
        return "[An image. To see it, end the script with call_raw(name, arguments).]"
    return "\n".join(texts)


def _check_size(value: object, max_bytes: int) -> None:
    """Raise if a value is too large to write out. Shared parts count each time, as they are written each time."""
    size, waiting = 0, [value]
    while waiting:
        size += sys.getsizeof(part := waiting.pop())
        if size > max_bytes:
            raise ValueError(f"the value takes more than {max_bytes:,} bytes")
        match part:
            case dict():
                waiting += [*part, *part.values()]
            case list() | tuple() | set() | frozenset() | deque():
                waiting += part
            case object(attributes=attributes):  # An instance of one of the script's classes.
                waiting.append(attributes)
