"""Diffs of two versions of a file, and the small excerpt from which one can be made later."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from packhost.files.delta import common_length

MAX_COMPARED_LINES = 2000
CONTEXT = 3
MAX_EXCERPT_BYTES = 16 << 10
_MAX_CONTEXT_BYTES = 600


class Excerpt(NamedTuple):
    """The same stretch of a file before and after a change, with all that changed in it."""

    skipped_lines: int
    before: bytes
    after: bytes


def excerpt_of(old: bytes, new: bytes) -> Excerpt | None:
    """Return the changed stretch with a few lines around it, unless it is long, or is not text with one-byte lines."""
    head = common_length(old, 0, new, 0)
    tail = max(0, max(len(old), len(new)) - head - MAX_EXCERPT_BYTES)
    if tail > min(len(old), len(new)) - head or not new.endswith(memoryview(old)[len(old) - tail :]):
        return None
    tail += common_length(old[head : len(old) - tail][::-1], 0, new[head : len(new) - tail][::-1], 0)
    leading = old[max(0, head - _MAX_CONTEXT_BYTES) : head].split(b"\n")[-CONTEXT - 1 :]
    trailing = old[len(old) - tail : len(old) - tail + _MAX_CONTEXT_BYTES].split(b"\n")[: CONTEXT + 1]
    head, tail = head - len(b"\n".join(leading)), tail - len(b"\n".join(trailing))
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    return None if b"\0" in before + after else Excerpt(old.count(b"\n", 0, head), before, after)


def changed_lines(old_text: str, new_text: str, skipped_lines: int = 0) -> Iterator[str]:
    """Yield a diff that leaves out no changed line. What both sides start and end with is set aside, for speed."""
    if all(text.endswith("\n") for text in (old_text, new_text) if text):
        old_text, new_text = old_text[:-1], new_text[:-1]
    old, new = (text.split("\n") if text else [] for text in (old_text, new_text))
    start = max(0, _shared(old, new) - CONTEXT)
    end = max(0, _shared(old[start:][::-1], new[start:][::-1]) - CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > MAX_COMPARED_LINES:
        yield from (f"{sign}{line}" for sign, lines in (("+", new), ("-", old)) for line in lines)
        return
    for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT):
        yield f"@@ line {skipped_lines + start + hunk[0][3] + 1} @@"
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end] if tag != "equal")


def _shared(old: list[str], new: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
