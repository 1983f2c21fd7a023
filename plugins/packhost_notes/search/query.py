"""Ranked search. What the user typed reaches SQLite only as quoted words, so no query is a syntax error."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from posixpath import normpath
from typing import NamedTuple

from packhost import PackhostError
from packhost_notes.search.index import Index
from packhost_notes.search.snippets import snippet
from packhost_notes.search.words import TOKENIZER, facet, fold

MAX_QUERY = 1000
MAX_RANKED = 5000
"""Ranking takes a microsecond for each match, so it stops at this many, the latest changed."""

_TERM = re.compile(r'(?<!\S)tag:(\S+)|["“]([^"“”]*)["”]|([^\s"“”]+)')
_RANK = """
SELECT id, count(*) OVER () FROM (
    SELECT rowid AS id, bm25(search, 8, 3, 0, 1, 1) AS score FROM search WHERE search MATCH ?
    ORDER BY rowid DESC LIMIT ?
) ORDER BY score, id DESC LIMIT ?
"""


class Hit(NamedTuple):
    path: str
    line: int
    snippet: str


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[Hit]
    total: int
    partial: bool
    """No note has every term, so these have some of them."""

    @property
    def capped(self) -> bool:
        """There may be more than `total`."""
        return self.total >= MAX_RANKED


def filters(*, tag: str | None = None, folder: str | None = None, property: str | None = None) -> list[str]:
    """Conditions for a match. A tag or a folder includes those nested in it; a property is `name` or `name=value`."""
    wanted = {
        "tag": [(tag or "").strip("#/ ")],
        "folder": [normpath("/" + (folder or "").replace("\\", "/")).strip("/")],
        "property": [part.strip() for part in (property or "").split("=", 1)],
    }
    return [f"facets: {facet(kind, *names)}" for kind, names in wanted.items() if names[0]]


def search(index: Index, query: str, conditions: Sequence[str], offset: int, limit: int) -> Found:
    if len(query) > MAX_QUERY:
        raise PackhostError(f"A query can have {MAX_QUERY:,} characters at most. Search for its key words.")
    parts = _TERM.findall(query.encode(errors="replace").decode().replace("\0", " "))
    conditions = [*conditions, *(condition for tag, _, _ in parts for condition in filters(tag=tag))]
    terms = _stem(dict.fromkeys(fold(phrase or word) for tag, phrase, word in parts if not tag))
    # A query of signs alone matches nothing, but filters with no query match all that pass them.
    if not terms and (not conditions or any(not tag for tag, _, _ in parts)):
        return Found([], 0, partial=False)

    def rank(columns: str, operator: str) -> list[tuple[int, int]]:
        words = f" {operator} ".join('"{}"'.format(term.replace('"', " ")) for term in terms)
        match = [*conditions, f"{columns}: ({words})"] if terms else conditions
        return index.select(_RANK, " AND ".join(match), MAX_RANKED, min(offset + limit, MAX_RANKED))

    ranked = rank("- facets", "AND")
    if partial := not ranked and len(terms) > 1:
        ranked = rank("- facets", "OR")
    # A note that is named for the words comes first, however many others mention them.
    named = rank("names", "AND") if ranked and terms and not partial else []
    ids = list(dict.fromkeys(id for id, _ in named + ranked))[offset : offset + limit]
    rows = (
        row
        for id in ids
        for row in index.select("SELECT path, body FROM notes JOIN texts ON note = id WHERE id = ?", id)
    )
    return Found([Hit(path, *snippet(body, terms)) for path, body in rows], ranked[0][1] if ranked else 0, partial)


def _stem(terms: Iterable[str]) -> dict[str, list[str]]:
    """Each term that has words in it, with their stems."""
    stems: dict[str, list[str]] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f'CREATE VIRTUAL TABLE terms USING fts5(text, tokenize = "{TOKENIZER}")')
        db.execute("CREATE VIRTUAL TABLE words USING fts5vocab(terms, instance)")
        db.executemany("INSERT INTO terms VALUES (?)", ([term] for term in terms))
        for term, stem in db.execute(
            "SELECT text, term FROM words JOIN terms ON terms.rowid = doc ORDER BY doc, offset"
        ):
            stems.setdefault(term, []).append(stem)
    return stems
