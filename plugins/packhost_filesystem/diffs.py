"""Builds a unified diff in linear time, which difflib alone does not guarantee, and in constant memory."""

import difflib
from collections.abc import Iterable, Iterator
from itertools import count, islice, zip_longest

from packhost.files import common_length
from packhost.paging import clip, size_of

CONTEXT = 3
MAX_HUNK_LINES = 400
MAX_LINE = 500
REACH = 1 << 18
"""How many characters of each side a hunk can cover."""


class _Side:
    """One side of a diff, held as a window around a place in it. Lines are split off only where the sides differ."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self.text = ""
        self.offset = 0
        self.number = 0
        """How many lines come before the offset."""
        self.has_end = False
        """Whether the window reaches the end of the side."""

    def load(self) -> None:
        """Slide the window, so that it reaches well beyond the offset."""
        while not self.has_end and len(self.text) - self.offset < REACH:
            piece, dropped = next(self._pieces, None), max(0, self.offset - REACH)
            self.text, self.offset = self.text[dropped:] + (piece or ""), self.offset - dropped
            self.has_end = piece is None

    def skip(self, length: int) -> None:
        self.number += self.text.count("\n", self.offset, self.offset + length)
        self.offset += length

    def rewind_line(self) -> None:
        """Go back to the start of the line or, in a very long one, some way towards it."""
        floor = max(0, self.offset - REACH // 2)
        self.offset = self.text.rfind("\n", floor, self.offset) + 1 or floor

    def lines(self, offset: int) -> Iterator[str]:
        """Yield the lines from an offset on, with their ends."""
        while offset < len(self.text):
            start, offset = offset, self.text.find("\n", offset) + 1 or len(self.text)
            yield self.text[start:offset]

    def take_hunk(self, size: int) -> tuple[str, list[str]]:
        """Move past the next lines, and return their range and their text, both with context."""
        start, lead = self.offset, 0
        while lead < CONTEXT and self.text.endswith("\n", 0, start):
            if self.offset - (earlier := self.text.rfind("\n", 0, start - 1) + 1) >= REACH // 2:
                break
            start, lead = earlier, lead + 1
        lines = list(islice(self.lines(start), lead + size + CONTEXT))
        span = f"{self.number - lead + bool(lines)},{len(lines)}"
        self.skip(sum(map(len, lines[lead : lead + size])))
        unended = "\n\\ No newline at end of file" * self.has_end
        return span, [line[:-1] if line[-1] == "\n" else line + unended for line in lines]


def unified_diff(before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    """Yield the lines of a diff. Each side comes in pieces of any length, with LF for every line end."""
    sides = old, new = _Side(before), _Side(after)
    while _find_difference(old, new):
        old_count, new_count = _hunk_sizes(old.lines(old.offset), new.lines(new.offset))
        (old_span, removed), (new_span, added) = old.take_hunk(old_count), new.take_hunk(new_count)
        is_out_of_reach = any(side.offset == len(side.text) and not side.has_end for side in sides)
        is_cut = is_out_of_reach or max(len(removed), len(added)) > MAX_HUNK_LINES
        yield f"@@ -{old_span} +{new_span} @@"
        yield from _hunk(removed[:MAX_HUNK_LINES], added[:MAX_HUNK_LINES], is_cut=is_cut)
        if is_out_of_reach:
            yield "[The diff stops here, as this change or its lines are very long.]"
            return
        if is_cut:
            yield "[The rest of this hunk is left out.]"


def _find_difference(old: _Side, new: _Side) -> bool:
    """Move both sides to the next line in which they differ, and return whether there is one."""
    while True:
        old.load()
        new.load()
        if not (same := common_length(old.text, old.offset, new.text, new.offset)):
            break
        old.skip(same)
        new.skip(same)
    if old.offset == len(old.text) and new.offset == len(new.text):
        return False
    old.rewind_line()
    new.rewind_line()
    return True


def _hunk_sizes(old: Iterator[str], new: Iterator[str]) -> tuple[int, int]:
    """Return after how few lines of each side both agree for long enough to end a hunk, or to their ends."""
    seen_old: dict[tuple[str, ...], int] = {}
    seen_new: dict[tuple[str, ...], int] = {}
    run_old, run_new = tuple(islice(old, 2 * CONTEXT)), tuple(islice(new, 2 * CONTEXT))
    for distance in count():
        seen_old.setdefault(run_old, distance)
        seen_new.setdefault(run_new, distance)
        for run in (run_old, run_new):
            if run in seen_old and run in seen_new:
                return seen_old[run], seen_new[run]
        run_old, run_new = (*run_old[1:], *islice(old, 1)), (*run_new[1:], *islice(new, 1))
    raise AssertionError("Both sides end with an empty run.")


def _hunk(old: list[str], new: list[str], *, is_cut: bool) -> Iterator[str]:
    blocks = difflib.SequenceMatcher(None, old, new).get_opcodes()
    if is_cut and len(blocks) > 2 and blocks[-1][0] != "equal":
        blocks.pop()  # The sides were cut at different places, which is no change.
    for tag, old_start, old_end, new_start, new_end in blocks:
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            yield from (clip(f" {line}", MAX_LINE) for line in removed)
            continue
        alike = [common_length(one, 0, other, 0) for one, other in zip_longest(removed, added, fillvalue="")]
        for sign, lines in (("-", removed), ("+", added)):
            yield from (_changed_line(sign, line, column) for line, column in zip(lines, alike, strict=False))


def _changed_line(sign: str, line: str, column: int) -> str:
    """Return a line or, if it would be clipped before the column where it changes, the part around that."""
    is_in_view = size_of(line[: column + 20]) < MAX_LINE
    return clip(sign + (line if is_in_view else f"…{line[column - 50 :]}"), MAX_LINE)
