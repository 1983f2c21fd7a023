"""The local copy of a registry: each server's latest version in SQLite, and an index of their words.

Each page is saved with the cursor that follows it, so a refresh that is interrupted goes on where it stopped.
"""

import heapq
import marshal
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from filelock import FileLock

from packhost.errors import PackhostError
from packhost.folders import cache_folder
from packhost.host_tools.search import lexical
from packhost.host_tools.search.lexical import LexicalIndex, spell_out
from packhost.manage.store.entries import Entry
from packhost.manage.store.registry import Page, Registry
from packhost.manage.trial import Progress
from packhost.versions import file_versions, json_digest

MAX_AGE = 3600.0
"""Seconds for which the copy counts as fresh. Registries ask not to be read more often."""
_FIELD_WEIGHTS = (2.0, 1.0, 0.7)
"""The weights of the name and title, of the description, and of the publisher and the packages' names."""
_SCHEMA = """
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (
        name TEXT PRIMARY KEY, version TEXT, status TEXT, heading TEXT, description TEXT, origin TEXT, json TEXT
    );
    CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value);
"""
_EPOCH = "1970-01-01T00:00:00Z"

Document = tuple[str, str, str]


class Mirror:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._file = cache_folder() / "registries" / f"{json_digest([1, str(registry)])[:16]}.sqlite"
        self._indexes: dict[tuple[Document, ...], tuple[list[str], LexicalIndex]] = {}

    @property
    def age(self) -> float | None:
        """The seconds since the last whole refresh, if there has been one."""
        with self._open() as database:
            refreshed = _fact(database, "refreshed")
        return abs(time.time() - refreshed) if refreshed else None

    def refresh(self, progress: Progress) -> list[str]:
        """Fetch what has changed, and return what the user should be told."""
        count, malformed = 0, 0
        with self._open() as database, FileLock(self._file.with_suffix(".lock")):
            # A cursor is tried once, since the registry may have forgotten it.
            cursor = _fact(database, "cursor") or ""
            with database:
                _note(database, cursor="", **({} if cursor else {"began": ""}))
            progress(f"Reading {self.registry}...")
            for page in self.registry.pages(_fact(database, "since") or "", cursor):
                with database:
                    malformed += _save_page(database, page)
                if (count := count + len(page.items)) // 1000 > (count - len(page.items)) // 1000:
                    progress(f"{count:,} entries so far...")
        self._indexes.clear()
        return [f"Left out {malformed:,} of the registry's entries, which are malformed."] if malformed else []

    def search(self, query: str, limit: int, others: Sequence[Document] = ()) -> list[Entry | int]:
        """Return the best matches, best first. One of `others` is given by its position, and wins a tie."""
        names, index = self._load(tuple(others))
        scores, wanted = index.score(query), query.strip().lower()
        with self._open() as database:
            exact = database.execute("SELECT name FROM entries WHERE name = ?", [wanted]).fetchone()
            if exact and exact[0] in names:
                scores[len(others) + names.index(exact[0])] = float("inf")
            found = list[Entry | int]()
            for number in heapq.nlargest(limit, range(len(scores)), key=scores.__getitem__):
                if scores[number] and number < len(others):
                    found.append(number)
                elif scores[number]:
                    found += _entries_named(database, names[number - len(others)])
        return found

    def entry(self, name: str) -> Entry | None:
        with self._open() as database:
            return next(iter(_entries_named(database, name.lower())), None)

    def _load(self, others: tuple[Document, ...]) -> tuple[list[str], LexicalIndex]:
        if others in self._indexes:
            return self._indexes[others]
        basis = json_digest([others, file_versions([__file__, lexical.__file__])])
        with self._open() as database:
            with suppress(ValueError, EOFError, TypeError):
                saved_basis, names, index = marshal.loads(_fact(database, "index"))
                if saved_basis == basis:
                    return self._indexes.setdefault(others, (names, LexicalIndex.loads(index)))
            with database:
                database.execute("BEGIN IMMEDIATE")
                select = (
                    "SELECT name, heading, description, origin FROM entries WHERE status != 'deleted' ORDER BY name"
                )
                rows = database.execute(select).fetchall()
                names, index = [row[0] for row in rows], LexicalIndex([*others, *(r[1:] for r in rows)], _FIELD_WEIGHTS)
                _note(database, index=marshal.dumps((basis, names, index.dumps())))
        return self._indexes.setdefault(others, (names, index))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._file, timeout=60)) as database:
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.OperationalError as error:
            raise PackhostError(f"The copy of the registry, {self._file}, cannot be used: {error}.") from None
        except sqlite3.DatabaseError:
            self._file.unlink()
            raise PackhostError("The copy of the registry was damaged, and is deleted. Search again.") from None


def _entries_named(database: sqlite3.Connection, name: str) -> list[Entry]:
    rows = database.execute("SELECT json FROM entries WHERE name = ? AND status != 'deleted'", [name])
    return [Entry.model_validate_json(text) for (text,) in rows]


def _save_page(database: sqlite3.Connection, page: Page) -> int:
    """Save a page and the place after it, and return how many of its entries were malformed."""
    entries = []
    for item in page.items:
        with suppress(PackhostError):
            entries.append(Entry.parse(item))
    if sum(_save_entry(database, entry) for entry in entries):
        _note(database, index=None)
    newest = max([_fact(database, "newest") or _EPOCH, *(_stamp(entry.updated_at) for entry in entries)])
    began = _fact(database, "began") or _stamp((page.time - timedelta(seconds=1)).isoformat())
    _note(database, newest=newest, began=began, cursor=page.next_cursor)
    if not page.next_cursor:
        # No later than the first page, since an entry on that may have changed while the rest were read.
        _note(database, since=min(newest, began), refreshed=time.time())
    return len(page.items) - len(entries)


def _save_entry(database: sqlite3.Connection, entry: Entry) -> bool:
    """Save a version if it is the latest or the one that the copy has, and say whether that changed anything."""
    name, text = entry.name.lower(), entry.model_dump_json(by_alias=True, exclude_defaults=True)
    version, old = database.execute("SELECT version, json FROM entries WHERE name = ?", [name]).fetchone() or (None, "")
    if text == old or not (entry.is_latest or entry.version == version):
        return False
    namespace, _, short = entry.name.partition("/")
    heading = short if spell_out(entry.title).lower() in spell_out(short).lower() else f"{short} {entry.title}"
    # Or a search for GitHub would find everyone who logged in with it.
    origin = [namespace.removeprefix("io.github.")]
    origin += [package.identifier[:200] for package in entry.packages[:5] if package.registry_type in ("npm", "pypi")]
    row = (name, entry.version, entry.status, heading, entry.description, " ".join(origin), text)
    database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    return True


def _stamp(time: str) -> str:
    """Respell a time so that such texts sort in order."""
    try:
        return datetime.fromisoformat(time).astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
    except (ValueError, OverflowError, OSError):
        return _EPOCH


def _fact(database: sqlite3.Connection, key: str) -> Any:
    return next((value for (value,) in database.execute("SELECT value FROM facts WHERE key = ?", [key])), None)


def _note(database: sqlite3.Connection, **facts: object) -> None:
    database.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
