"""Work on large JSON values and texts, in steps that let other threads run.

A call into C keeps the interpreter lock until it returns, so one such call over many megabytes stops the event loop,
even from a thread. These functions give the same results as the plain calls, and let go of the lock every few
milliseconds. That matters even for a call of 20 ms, since another thread may wait out one at each of its system calls.
Run them in a thread if `is_large` says so.
"""

import base64
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, AnyStr

LARGE = 100_000
"""The characters that any stage can go through in a few milliseconds."""
MANY = 1000
"""The items of a list that any stage can go through in a few milliseconds."""

_BATCH = 32
_BASE64_STRIDE = 4 * LARGE

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# Each hook is Python code, and whenever that runs, the parser's thread can be made to wait its turn.
_decode = json.JSONDecoder(
    object_hook=lambda members: members,
    parse_int=lambda digits: int(digits),
    parse_float=lambda digits: float(digits),
).decode


def is_large(value: object) -> bool:
    """Whether a JSON value has too much text or too many items for one step. It looks no further than it must."""
    length, parts = 0, [value]
    for part in parts:
        if isinstance(part, str):
            length += len(part)
        elif isinstance(part, dict):
            if len(parts) + len(part) > MANY:
                return True
            parts += part.values()
            parts += part
        elif isinstance(part, list):
            if len(parts) + len(part) > MANY:
                return True
            parts += part
    return length > LARGE


def has_long_list(members: dict[str, Any]) -> bool:
    """Whether an object, such as a result with its blocks, has a list that is too long to go through in one step."""
    for member in members.values():  # noqa: SIM110 (every call comes by here, and `any` takes three times as long)
        if isinstance(member, list) and len(member) > MANY:
            return True
    return False


def batches(container: list[Any] | dict[str, Any]) -> Iterator[tuple[Any, bool]]:
    """Split a list or an object into smaller ones, each with whether it is still large. If so, it has one item."""
    kind: Any = dict if isinstance(container, dict) else list
    items = iter(container.items() if isinstance(container, dict) else container)
    while batch := list(islice(items, _BATCH)):
        if is_large(whole := kind(batch)):
            yield from ((single, is_large(single)) for single in (kind([item]) for item in batch))
        else:
            yield whole, False


def slices(text: AnyStr, separator: AnyStr) -> Iterator[AnyStr]:
    """Split a long text after some of its separators, into pieces that join up to it again."""
    start = 0
    while (found := text.find(separator, start + LARGE)) >= 0:
        yield text[start : (start := found + len(separator))]
    yield text[start:]


def chunks(text: str, start: int = 0, end: int | None = None) -> Iterator[str]:
    """Split a text, or a range of it, into pieces of a fixed length."""
    end = len(text) if end is None else end
    return (text[at : min(at + LARGE, end)] for at in range(start, end, LARGE))


def offsets(text: AnyStr, literal: AnyStr) -> Iterator[int]:
    """Yield each place where a literal starts in a text, even if they overlap."""
    for start in range(0, len(text), LARGE):
        found, end = start - 1, start + LARGE + len(literal) - 1
        while (found := text.find(literal, found + 1, end)) >= 0:
            yield found


def contains(text: AnyStr, literal: AnyStr) -> bool:
    return literal in text if len(text) <= LARGE else next(offsets(text, literal), None) is not None


def decode_base64(data: str | bytes) -> bytes:
    """Decode standard base64, or raise `ValueError`."""
    starts = range(0, len(data), _BASE64_STRIDE)
    return b"".join([base64.b64decode(data[start : start + _BASE64_STRIDE], validate=True) for start in starts])


def parse_json(text: str) -> Any:
    """Parse JSON. Only objects and numbers give other threads a turn, so a list of nothing but strings does not."""
    return _decode(text)


def as_json(value: object) -> str:
    """Return a value as compact JSON, with no escapes for other scripts."""
    return "".join(json_pieces(value))


def json_pieces(value: Any) -> Iterator[str]:
    """Yield the text of `as_json` in pieces, so that whoever only measures it need not hold all of it."""
    if not is_large(value):
        yield _encode(value)
    elif isinstance(value, str):
        yield '"'
        yield from (_encode(chunk)[1:-1] for chunk in chunks(value))
        yield '"'
    else:
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        for number, (batch, is_one_large_item) in enumerate(batches(value)):
            yield "," if number else opening
            if not is_one_large_item:
                yield _encode(batch)[1:-1]
            elif isinstance(batch, dict):
                yield _encode(dict.fromkeys(batch, 0)).removesuffix("0}")[1:]
                yield from json_pieces(*batch.values())
            else:
                yield from json_pieces(*batch)
        yield closing


def are_equal(one: Any, other: Any) -> bool:
    """Compare two JSON values, as `==` does."""
    if isinstance(one, dict) and isinstance(other, dict) and is_large(one):
        return len(one) == len(other) and all(key in other and are_equal(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list) and is_large(one):
        parts = (slice(start, start + _BATCH) for start in range(0, len(one), _BATCH))
        pairs = zip(one, other, strict=False) if len(one) <= _BATCH else ((one[part], other[part]) for part in parts)
        return len(one) == len(other) and all(are_equal(*pair) for pair in pairs)
    return bool(one == other)
