"""Shows why a note matched, in its own words. SQLite's snippets would show folded text, and take quadratic time."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from packhost_notes.search.words import fold
from packhost_notes.syntax.frontmatter import read_front_matter

WIDTH = 200
MAX_PLACES = 50
"""How many of a term's places in one note are weighed."""


def snippet(text: str, terms: Mapping[str, Sequence[str]]) -> tuple[int, str]:
    """The number of the line with most of the terms, and a part of it. Each term is folded, and has its stems."""
    folded = fold(text)
    places: dict[int, dict[str, int]] = defaultdict(dict)
    for term, stems in terms.items():
        # The term as typed counts apart from its other forms, so a line that has it wins over one with those.
        for pattern in (_word(term) + r"\b", r"\w*+[\W_]++".join(_word(_shared_start(stem)) for stem in stems)):
            for match in islice(re.finditer(pattern, folded), MAX_PLACES):
                places[folded.rfind("\n", 0, match.start()) + 1].setdefault(pattern, match.start())
    if not places:
        return _opening(text)
    line_start = max(places, key=lambda start: (len(places[start]), -start))
    row = folded.count("\n", 0, line_start)
    line = text.split("\n", row + 1)[row]
    folded_column = min(places[line_start].values()) - line_start
    # Folding changes lengths, so the column is found by folding ever closer beginnings of the line.
    column = bisect_left(range(len(line)), folded_column, key=lambda end: len(fold(line[:end])))
    return row + 1, excerpt(line, column)


def excerpt(line: str, column: int) -> str:
    start = max(0, min(column - WIDTH // 3, len(line) - WIDTH))
    return f"{'…' * (start > 0)}{line[start : start + WIDTH].strip()}{'…' * (start + WIDTH < len(line))}"


def _opening(text: str) -> tuple[int, str]:
    first = re.compile(r"\S.*").search(text, read_front_matter(text).body_start)
    return (text.count("\n", 0, first.start()) + 1, excerpt(first[0], 0)) if first else (1, "")


def _word(start: str) -> str:
    """The letters come before the test for a word's edge, which lets `re` skip to them."""
    letters = re.escape(start.strip())
    return rf"{letters}(?<![^\W_]{letters})"


def _shared_start(stem: str) -> str:
    """Stemming turns "happy" into "happi", "hoping" into "hope" and "possibility" into "possibl"."""
    return stem[:-1] if len(stem) > 3 and stem[-1] in "eil" else stem
