"""Exact replacements in text. All line ends match each other, and new text takes those of the place where it lands."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from packhost.errors import PackhostError
from packhost.files.delta import common_length
from packhost.files.flat import FlatText, flat_bytes, flatten
from packhost.files.near_misses import describe_nearest, quote_lines
from packhost.files.spelling import spellings

MAX_MATCHES = 1_000_000
MAX_ADDED = 64_000_000
MAX_MATCHES_SHOWN = 10

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True, slots=True)
class Edit:
    """Without all, old must occur once."""

    old: str
    new: str
    all: bool = False

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012  So that a tool can take it as an argument.


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Located(NamedTuple):
    """An edit that has been found in a text, and can be made."""

    old: str
    """As the text spells it. Here and in `new`, every line end is LF."""
    new: str
    runs: list[slice]
    """The runs of the text's pieces that hold the matches, in order. No match reaches out of its run."""


def apply_edits(content: str, edits: Sequence[Edit]) -> str:
    """Apply edits in order, each to the last one's result. An error names the edit and its nearest matches."""
    for number, edit in enumerate(edits, 1):
        content = apply_splices(content, find_splices(content, locate(FlatText([content]), edit, number)))
    return content


def match_line_ends(text: str, content: str, near: int = 0) -> str:
    """Return `text` with the kind of line end that `content` has at the offset `near`."""
    model = _LINE_END.search(content, near) or _LINE_END.search(content)
    return flatten(text).replace("\n", model[0]) if model else text


def apply_splices(content: str, splices: Sequence[Splice]) -> str:
    pieces, done = [], 0
    for start, end, text in splices:
        pieces += [content[done:start], text]
        done = end
    return "".join([*pieces, content[done:]])


def smallest_splice(old: str, new: str) -> Splice:
    """Return the replacement that turns one text into another, and leaves alone what both start and end with."""
    before = common_length(old, 0, new, 0)
    after = common_length(old[before:][::-1], 0, new[before:][::-1], 0)
    return Splice(before, len(old) - after, new[before : len(new) - after])


def locate(flat: FlatText, edit: Edit, number: int) -> Located:
    """Find an edit's matches, and refuse it if there are none or too many."""
    if not edit.old:
        raise PackhostError(f"Edit {number}: old is empty, so nothing was changed. Quote the text to replace.")
    for old in spellings(flatten(edit.old)):
        found = flat.occurrences(sought := flat_bytes(old), overlapping=not edit.all)
        if starts := array("q", islice(found, MAX_MATCHES + 1 if edit.all else MAX_MATCHES_SHOWN)):
            break
    else:
        raise PackhostError(
            f"Edit {number}: old was not found, so nothing was changed. It must match exactly, spaces included."
            + describe_nearest(flat, flatten(edit.old))
        )
    if len(starts) > 1 and not edit.all:
        count = max(len(starts), sum(1 for _ in islice(flat.occurrences(sought), MAX_MATCHES + 1)))
        raise PackhostError(
            f"Edit {number}: old occurs {f'over {MAX_MATCHES:,}' if count > MAX_MATCHES else count} times, so nothing "
            "was changed. Quote more of the text around it, or set all to true. "
            f"It is at:\n{quote_lines(flat, list(starts))}"
        )
    new = flatten(edit.new)
    if len(starts) > MAX_MATCHES or len(starts) * (len(new) - len(old)) > MAX_ADDED:
        raise PackhostError(
            f"Edit {number} is too big, so nothing was changed. "
            f"One edit can replace {MAX_MATCHES:,} matches and add {MAX_ADDED:,} characters."
        )
    return Located(old, new, _runs(flat.bounds(), starts, len(sought)))


def find_splices(content: str, edit: Located, line_end: str = "\n") -> list[Splice]:
    """Return the smallest replacements that carry out an edit, in order. `line_end` is for content that has none."""
    # Context that the edit only quotes keeps its bytes, even where line ends are mixed.
    before, until, text = smallest_splice(edit.old, edit.new)
    flat, starts = flatten(content), list[int]()
    while (found := flat.find(edit.old, starts[-1] + len(edit.old) if starts else 0)) >= 0:
        starts.append(found)
    dropped = [] if len(flat) == len(content) else [m.start() - n for n, m in enumerate(re.finditer("\r\n", content))]

    def unflatten(offset: int) -> int:
        return offset + bisect_left(dropped, offset)

    spans = ((unflatten(start + before), unflatten(start + until)) for start in starts)
    if "\n" not in text or "\r" not in content:
        text = text if "\n" in content else text.replace("\n", line_end)
        return [Splice(start, end, text) for start, end in spans]
    # A search for the next line end from each match would be quadratic in a long line.
    ends = [found.start() for found in _LINE_END.finditer(content)]
    nearest = ((start, end, ends[min(bisect_left(ends, start), len(ends) - 1)]) for start, end in spans)
    return [Splice(start, end, match_line_ends(text, content, near)) for start, end, near in nearest]


def _runs(bounds: list[int], starts: Sequence[int], length: int) -> list[slice]:
    """Group the pieces that hold matches of this length, so that those which share a match are together."""
    runs: list[slice] = []
    for index, (first, end) in enumerate(pairwise(bounds)):
        earlier = bisect_left(starts, first)
        if earlier and starts[earlier - 1] + length > first:
            runs[-1] = slice(runs[-1].start, index + 1)
        elif earlier < len(starts) and starts[earlier] < end:
            runs.append(slice(index, index + 1))
    return runs
