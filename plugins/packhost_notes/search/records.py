"""What the index holds about each note."""

import json
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from posixpath import basename, dirname

from packhost import PackhostError
from packhost_notes.documents import analyse, readable
from packhost_notes.listing import Stamp
from packhost_notes.names import ancestry, id_of, is_note, key, name_of
from packhost_notes.search.words import TOKENIZER, facet, fold
from packhost_notes.syntax.markdown import Note, NoteLink, parse
from packhost_notes.text import NoteText

FORMAT = f"6-{unicodedata.unidata_version}"
"""The index's format version, which is part of its file name. Raise it when the schema, parser or `fold` changes."""
UNREAD = "Its text could not be read."

# `search` keeps no text of its own: a row is deleted by giving it the folded columns of `texts` again. `titles` repeats
# its first three columns, since asking `search` about those alone would still walk through every body.
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, modified, fingerprint, problem, doubt, has_query, lacks_properties
);
CREATE TABLE IF NOT EXISTS texts (note INTEGER PRIMARY KEY, names, headings, facets, folder, body);
CREATE TABLE IF NOT EXISTS tags (note INTEGER, key, tag, PRIMARY KEY (note, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS properties (note INTEGER, key, name, value, PRIMARY KEY (note, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS aliases (note INTEGER, key, PRIMARY KEY (note, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS links (
    note INTEGER, position, line, name, target, is_wikilink, PRIMARY KEY (note, position)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tasks (
    note INTEGER, position, is_done, due, tags, shown, PRIMARY KEY (note, position)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS notes_in_doubt ON notes (path) WHERE doubt NOT NULL;
CREATE INDEX IF NOT EXISTS aliases_by_key ON aliases (key);
CREATE INDEX IF NOT EXISTS links_by_name ON links (name);
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(
    names, headings, facets, folder, body, content = '', tokenize = "{TOKENIZER}"
);
CREATE VIRTUAL TABLE IF NOT EXISTS titles USING fts5(names, headings, facets, content = '', tokenize = "{TOKENIZER}");
"""
_ROWS_AT_ONCE = 250


@dataclass(frozen=True, slots=True)
class Record:
    folded: tuple[str, ...]
    rows: dict[str, list[tuple[object, ...]]]
    """The rows for each table, without the note's id."""

    @property
    def size(self) -> int:
        """The length of its text."""
        return len(self.folded[-1])

    @classmethod
    def of(cls, path: str, stamp: Stamp, read: Callable[[str, Stamp], NoteText]) -> "Record":
        try:
            found = read(path, stamp)
            text, problem, doubt = readable(path, found.content), None, found.stored.doubt
        except (PackhostError, OSError) as error:  # It is found by its name all the same.
            text, problem, doubt = "", str(error), UNREAD
        note = analyse(path, text)
        tags = {key(tag): tag for written in note.tags for tag in ancestry(written.strip("/"))}
        texts = (
            "\n".join([basename(id_of(path)), *note.aliases]),
            "\n".join([*(heading.title for heading in note.headings), *note.tags]),
            " ".join(_facets(path, tags)),
            dirname(path),
            text,
        )
        rows: dict[str, list[tuple[object, ...]]] = {
            "notes": [(path, *stamp, problem, doubt, bool(note.queries), bool(problem or note.front.problem))],
            "texts": [texts],
            "tags": [*tags.items()],
            "properties": [
                *{key(name): _property_row(name, value) for name, value in note.front.values.items()}.values()
            ],
            "aliases": [(alias,) for alias in set(map(key, note.aliases))],
            "links": [
                (position, line, name_of(link.target), link.target, link.is_wikilink)
                for position, (line, link) in enumerate(number_lines(text, note.links))
                if link.target
            ],
            "tasks": [*_task_rows(note)] if note.tasks and is_note(path) else [],
        }
        return cls(tuple(map(fold, texts)), rows)


def replace_records(db: sqlite3.Connection, paths: Sequence[str], records: Sequence[Record]) -> None:
    """Remove all that is held about `paths`, and add `records`."""
    old = db.execute(
        f"SELECT texts.* FROM notes JOIN texts ON note = id WHERE path IN ({_slots(paths)}) ORDER BY id", paths
    ).fetchall()
    _index_words(db, "delete", [(id, *map(fold, texts)) for id, *texts in old])
    for table in ("texts", "tags", "properties", "aliases", "links", "tasks"):
        db.executemany(f"DELETE FROM {table} WHERE note = ?", (row[:1] for row in old))
    db.executemany("DELETE FROM notes WHERE id = ?", (row[:1] for row in old))

    [first] = db.execute("SELECT ifnull(max(id), 0) + 1 FROM notes").fetchone()
    numbered = list(enumerate(records, first))
    for table in records[0].rows if records else ():
        _insert(db, table, [(id, *row) for id, record in numbered for row in record.rows[table]])
    _index_words(db, None, [(id, *record.folded) for id, record in numbered])


def _index_words(db: sqlite3.Connection, command: str | None, rows: Sequence[Sequence[object]]) -> None:
    _insert(db, "titles (titles, rowid, names, headings, facets)", [(command, *row[:4]) for row in rows])
    _insert(db, "search (search, rowid, names, headings, facets, folder, body)", [(command, *row) for row in rows])


def _insert(db: sqlite3.Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    """Insert rows in batches. `executemany` would wait after each row for the parsing thread to release the GIL."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        values = ", ".join([f"({_slots(some[0])})"] * len(some))
        db.execute(f"INSERT INTO {table} VALUES {values}", [*chain.from_iterable(some)])


def number_lines(text: str, links: Iterable[NoteLink]) -> Iterator[tuple[int, NoteLink]]:
    line, position = 1, 0
    for link in links:
        line, position = line + text.count("\n", position, link.start), link.start
        yield line, link


def _facets(path: str, tags: Iterable[str]) -> Iterator[str]:
    yield from (facet("folder", folder) for folder in ancestry(dirname(path)))
    yield from (facet("tag", tag) for tag in tags)


def _property_row(name: str, value: object) -> tuple[object, ...]:
    return key(name), name, json.dumps(value)


def _task_rows(note: Note) -> Iterator[tuple[object, ...]]:
    """Yield a row for each task. It has its own tags, and those of the note that are not on some other task."""
    own = [parse(task.text).tags if "#" in task.text else [] for task in note.tasks]
    shared = Counter(note.tags) - Counter(chain.from_iterable(own))
    for task, written in zip(note.tasks, own, strict=True):
        tags = {key(tag) for one in (*written, *shared) for tag in ancestry(one.strip("/"))}
        yield task.position, task.is_done, task.due, json.dumps([*tags]), str(task)


def _slots(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
