"""A page as a tree of lines, in Playwright's notation: `- button "Go" [ref=e2]`."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from packhost import NotFound
from packhost.paging import clip

MAX_SURROUNDING_LINES = 12


class Line(NamedTuple):
    depth: int
    ref: str
    """The element's ref, which is empty for text and for an element's details."""
    text: str


def patched(old: list[Line], patch: Iterable[str | list[int]]) -> list[Line]:
    """Apply a patch from patches.js, which holds new lines and the ranges of old ones to copy."""
    lines: list[Line] = []
    for piece in patch:
        if isinstance(piece, str):
            depth, ref, text = piece.split("\t", 2)
            lines.append(Line(int(depth), ref, text))
        else:
            lines += old[piece[0] : piece[1]]
    return lines


class Snapshot:
    def __init__(self, lines: list[Line], frame_urls: Iterable[str] = ()) -> None:
        self.lines, self.frame_urls = lines, frozenset(frame_urls)
        self.parents: list[int | None] = []
        """The index of each line's parent."""
        self.keys: list[str] = []
        """Each line's text with its container's ref, so that a move to another container counts as a change."""
        latest_at_depth: dict[int, tuple[int, str]] = {}
        for index, (depth, ref, text) in enumerate(lines):
            parent, container = latest_at_depth.get(depth - 1) or (None, "")
            self.parents.append(parent)
            self.keys.append(f"{container} {text}")
            latest_at_depth[depth] = index, ref or container

    def render(self, indexes: Iterable[int] | None = None) -> str:
        lines = self.lines if indexes is None else (self.lines[index] for index in indexes)
        return "\n".join([f"{'  ' * depth}- {text}" for depth, _, text in lines])

    def under(self, ref: str) -> Iterator[int]:
        """Return the indexes of an element's line and of its descendants' lines."""
        for index, line in enumerate(self.lines):
            if line.ref == ref:
                return self._branch(index)
        raise NotFound(f'The page has no element "{clip(ref, 40)}" now. Take a snapshot for the current refs.')

    def containing(self, words: str) -> list[int]:
        """Return the indexes of the lines that hold these words, ignoring case."""
        wanted = " ".join(words.casefold().split())
        return [index for index, line in enumerate(self.lines) if wanted in line.text.casefold()]

    def around(self, found: list[int]) -> list[int]:
        """Return these indexes with enough context to act on each: its ancestors, and their subtrees if small."""
        shown: set[int] = set()
        for index in found:
            top: int | None = index
            while top is not None and top not in shown:
                branch = list(islice(self._branch(top), MAX_SURROUNDING_LINES + 1))
                shown.update(branch if len(branch) <= MAX_SURROUNDING_LINES else [top])
                top = self.parents[top]
        return sorted(shown)

    def _branch(self, top: int) -> Iterator[int]:
        yield top
        for index in range(top + 1, len(self.lines)):
            if self.lines[index].depth <= self.lines[top].depth:
                return
            yield index
