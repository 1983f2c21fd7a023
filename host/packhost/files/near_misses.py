"""Quotes the passages that a failed edit may have meant, in time that is linear in the text."""

import difflib
import heapq
from collections.abc import Iterator
from typing import NamedTuple

from packhost.errors import unseen_difference
from packhost.files.flat import FlatText

MAX_CANDIDATES = 3
MAX_CANDIDATE_LINES = 12
MAX_LINE_SHOWN = 200

_PIECES_SEARCHED = 3
_PART_WEIGHT = 0.8
_MARGIN = 4096
"""How far a passage may reach into the pieces around its own."""


class _Passage(NamedTuple):
    number: int
    """That of its first line."""
    text: str


def quote_lines(flat: FlatText, offsets: list[int]) -> str:
    """Quote the line at each offset, or the part of a long line around it."""
    quotes = []
    for number, offset in zip(flat.line_numbers(offsets), offsets, strict=True):
        before = flat.excerpt(offset - 2 * MAX_LINE_SHOWN, offset).rpartition("\n")[2][-MAX_LINE_SHOWN // 2 :]
        after = flat.excerpt(offset, offset + 4 * MAX_LINE_SHOWN).partition("\n")[0]
        quotes.append(f"line {number}: {(before + after)[:MAX_LINE_SHOWN]}")
    return "\n".join(quotes)


def describe_nearest(flat: FlatText, old: str) -> str:
    """Quote the passages most like `old`. Its longest line picks a shortlist, and only those are compared in full."""
    wanted = old.strip("\n").split("\n")
    depth, anchor = max(enumerate(wanted), key=lambda pair: len(pair[1].strip()))
    anchor = anchor.strip()[:MAX_LINE_SHOWN]
    sought = " ".join(" ".join(wanted[:MAX_CANDIDATE_LINES]).split())[:500]

    def likeness(passage: _Passage) -> float:
        """Compare with the whole passage and with its part that lines up, since `old` may be only some of a line."""
        text = " ".join(passage.text.split())[:500]
        whole = difflib.SequenceMatcher(None, sought, text, autojunk=False)
        longest = max(whole.get_matching_blocks(), key=lambda block: block.size)
        part = text[max(0, longest.b - longest.a) :][: len(sought)]
        return max(whole.ratio(), _PART_WEIGHT * difflib.SequenceMatcher(None, sought, part, autojunk=False).ratio())

    spans, scored = _likeliest_spans(flat, anchor), set[tuple[float, _Passage]]()
    for number, span in zip(flat.line_numbers([start for start, _ in spans]), spans, strict=True):
        shortlist = _shortlist(flat.excerpt(*span).split("\n"), number, anchor, depth, len(wanted))
        scored.update((-likeness(passage), passage) for passage in shortlist)
    best: dict[int, str] = {}
    for score, passage in sorted(scored):
        if -score > 0.3 and len(best) < MAX_CANDIDATES:
            best.setdefault(passage.number, passage.text)
    quotes = (
        f"\nNearest, at line {number}:\n{text}" + unseen_difference(old[:2000], text, "\n")
        for number, text in best.items()
    )
    return "".join(quotes) or " Nothing is near it; read the file again."


def _likeliest_spans(flat: FlatText, anchor: str) -> list[tuple[int, int]]:
    """Return the spans of the pieces that hold the most scraps of a line. A rare scrap counts for more."""
    bounds, scores = flat.bounds(), [0.0] * len(flat.pieces)
    if len(scores) > _PIECES_SEARCHED:
        scraps = [scrap.encode(errors="replace").lower() for scrap in _scraps(anchor, min(10, len(anchor) // 2 + 1))]
        held = [[scrap in piece for scrap in scraps] for piece in (bytes(each).lower() for each in flat.pieces)]
        holders = [sum(column) for column in zip(*held, strict=True)]
        scores = [sum(1 / count for is_held, count in zip(row, holders, strict=True) if is_held) for row in held]
    chosen = heapq.nlargest(_PIECES_SEARCHED, range(len(scores)), key=scores.__getitem__)
    return [(max(0, bounds[index] - _MARGIN), bounds[index + 1] + _MARGIN) for index in chosen]


def _shortlist(lines: list[str], number: int, anchor: str, depth: int, length: int) -> Iterator[_Passage]:
    """Yield passages of `length` lines whose line at `depth` resembles `anchor`. `number` is that of the first line."""
    scraps = _scraps(anchor.casefold(), 3) | _scraps(anchor.casefold(), 10)

    def shared_scraps(place: tuple[int, int]) -> int:
        index, column = place
        return sum(map(lines[index][column : column + MAX_LINE_SHOWN].casefold().__contains__, scraps))

    # A long line is tried in parts that overlap.
    step = MAX_LINE_SHOWN // 2
    places = ((index, at) for index, line in enumerate(lines) for at in range(0, max(len(line) - step, 1), step))
    for index, column in heapq.nlargest(20, places, key=shared_scraps):
        first = max(0, index - depth)
        shown = enumerate(lines[first : first + min(length, MAX_CANDIDATE_LINES)], first)
        parts = (line[column if at == index else 0 :][:MAX_LINE_SHOWN] for at, line in shown)
        yield _Passage(number + first, "\n".join(parts))


def _scraps(line: str, length: int) -> set[str]:
    """Return a dozen or two parts of a line, spread evenly along it."""
    last = max(0, len(line) - length)
    return {line[at : at + length] for at in (*range(0, last, max(1, last // 12)), last)}
