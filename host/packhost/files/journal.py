"""The undo history's storage: a SQLite database and a trash folder. docs/reference/files.md has the format."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from packhost.errors import PackhostError
from packhost.files import atomic
from packhost.files.diffs import Excerpt
from packhost.files.lock import LOCK_TIMEOUT, HistoryUnusable, claim, is_damage, make_private_folder

T = TypeVar("T")

VERSION = 1
MAX_CHANGE_BYTES = 256 << 20
MAX_BYTES = 1 << 30
MAX_CHANGES = 2000
MAX_AGE = 30 * 24 * 3600
MIN_DELETE_AGE = 24 * 3600

# Ends the namespace of each change that is stored here. A release that knows fewer kinds of step may share the
# database, and this keeps it from finding a change that it would undo wrongly.
_DIALECT = "/2"
# An older host does not claim its changes, so only time tells that one of them has ended.
_UNCLAIMED_SECONDS = 3600

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE changes (
    number INTEGER PRIMARY KEY, id TEXT, namespace TEXT, caller TEXT, action TEXT, time REAL, size INTEGER,
    state TEXT
);
CREATE TABLE steps (
    change INTEGER REFERENCES changes ON DELETE CASCADE, kind TEXT, path BLOB, other BLOB, digest TEXT, content BLOB
);
CREATE INDEX steps_by_change ON steps (change);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# Only for showing, so a release that does not know this table can share the database.
_EXCERPTS = """
CREATE TABLE IF NOT EXISTS excerpts (
    change INTEGER REFERENCES changes ON DELETE CASCADE, path BLOB, digest TEXT, skipped_lines INTEGER, before BLOB,
    after BLOB
);
CREATE INDEX IF NOT EXISTS excerpts_by_change ON excerpts (change);
"""
# Deletes and other changes are counted apart, so that neither kind pushes the other out.
_EXPIRED = """
SELECT id FROM (
    SELECT *, sum(min(size, :change_bytes)) OVER newer AS bytes, count(*) OVER newer AS rank
    FROM (
        SELECT *, state != 'undone' AND EXISTS (
            SELECT 1 FROM steps WHERE change = number AND kind = 'deleted'
        ) AS deletes
        FROM changes
    ) WINDOW newer AS (PARTITION BY deletes ORDER BY number DESC)
) WHERE time < :oldest
    OR ((bytes > :bytes OR rank > :changes OR size > :change_bytes) AND NOT (deletes AND time > :recent))
"""


@dataclass
class StoredChange:
    number: int | None
    """Its row in the database, or None until its first step is stored."""
    id: str
    namespace: str
    caller: str
    action: str
    time: float
    size: int
    state: Literal["begun", "done", "undone"]

    @property
    def pack(self) -> str:
        return self.namespace.removesuffix(_DIALECT)


class Step(NamedTuple):
    """One step of a change. docs/reference/files.md says what each kind keeps in the last three fields."""

    kind: Literal["patched", "appended", "cut", "created", "made", "moved", "deleted", "lost", "wrote", "grew"]
    path: Path
    other: str = ""
    digest: str = ""
    content: bytes = b""


class Journal:
    """The stored changes. Any thread or process may call this at any time, and a damaged database is set aside."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "history.db"
        self.trash = folder / "trash"
        self._mutex = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None

    def claim(self, id: str) -> AbstractContextManager[bool]:
        """Keep a change from being undone, cleared up or dropped by anyone else. Yields False if it is in use."""
        return claim(self._folder, id)

    def add(self, entry: StoredChange, step: Step, excerpt: Excerpt | None = None) -> int:
        """Store a step before it is taken, and return its row. One that destroys is first made safe from power cuts."""

        def insert(db: sqlite3.Connection) -> int:
            db.execute(f"PRAGMA synchronous = {'FULL' if step.kind in ('patched', 'cut', 'deleted') else 'NORMAL'}")
            number = entry.number
            with db:
                if number is None:
                    query = "INSERT INTO changes VALUES (NULL, :id, :namespace, :caller, :action, :time, :size, :state)"
                    number = db.execute(query, vars(entry) | {"namespace": entry.namespace + _DIALECT}).lastrowid
                else:
                    query = "UPDATE changes SET size = :size WHERE number = :number AND id = :id"
                    if not db.execute(query, vars(entry)).rowcount:
                        raise PackhostError("The undo history was damaged, and has been started anew. Try again.")
                row = (number, step.kind, os.fsencode(step.path), os.fsencode(step.other), step.digest, step.content)
                added = db.execute("INSERT INTO steps VALUES (?,?,?,?,?,?)", row).lastrowid
                if excerpt:
                    db.execute("INSERT INTO excerpts VALUES (?,?,?,?,?,?)", (number, row[2], step.digest, *excerpt))
            entry.number = number
            return added or 0

        return self._run(insert)

    def amend(self, row: int, step: Step) -> None:
        """Store what could be known of a step only once it was under way."""
        query = "UPDATE steps SET other = ?, digest = ? WHERE rowid = ? AND path = ?"
        self._query(query, (os.fsencode(step.other), step.digest, row, os.fsencode(step.path)))

    def retract(self, entry: StoredChange, row: int) -> None:
        """Forget a step that could not be taken."""
        with suppress(HistoryUnusable):
            self._query("DELETE FROM steps WHERE rowid = ? AND change = ?", (row, entry.number))
            if not self._query("SELECT 1 FROM steps WHERE change = ? LIMIT 1", [entry.number]):
                self._query("DELETE FROM changes WHERE id = ?", [entry.id])
                entry.number = None

    def mark(self, entry: StoredChange, state: Literal["done", "undone"]) -> None:
        # The files have changed, so a full disk must not turn this into a failure. Undo copes with no mark.
        with suppress(HistoryUnusable):
            self._query("PRAGMA synchronous = NORMAL")
            self._query("UPDATE changes SET state = ? WHERE number = ? AND id = ?", (state, entry.number, entry.id))
            if state == "undone":
                self._query("UPDATE steps SET content = x'' WHERE change = ?", [entry.number])
                self._query("UPDATE changes SET size = 0 WHERE number = ?", [entry.number])
            # Looking costs as much as a small change, so those are let by in batches.
            elif entry.size > 1 << 20 or (entry.number or 0) % 32 == 0:
                self._prune()

    def drop(self, id: str) -> None:
        with suppress(HistoryUnusable):
            self._query("DELETE FROM changes WHERE id = ?", [id])
            with suppress(OSError):
                atomic.remove(self.trash / id)

    def entries(self, namespace: str) -> list[StoredChange]:
        """Return a pack's changes, newest first."""
        query = "SELECT * FROM changes WHERE namespace IN (?, ?) ORDER BY number DESC"
        return [StoredChange(*row) for row in self._query(query, [namespace, namespace + _DIALECT])]

    def newest(self, limit: int, skip: int) -> list[StoredChange]:
        """Return the changes of all packs, newest first."""
        query = "SELECT * FROM changes ORDER BY number DESC LIMIT ? OFFSET ?"
        return [StoredChange(*row) for row in self._query(query, [limit, skip])]

    def find(self, id: str) -> StoredChange | None:
        return next((StoredChange(*row) for row in self._query("SELECT * FROM changes WHERE id = ?", [id])), None)

    def excerpt(self, entry: StoredChange, step: Step) -> Excerpt | None:
        query = "SELECT skipped_lines, before, after FROM excerpts WHERE change = ? AND path = ? AND digest = ?"
        rows = self._query(query, [entry.number, os.fsencode(step.path), step.digest])
        return Excerpt(*rows[0]) if rows else None

    def steps(self, entry: StoredChange) -> list[Step]:
        """Return a change's steps, last first."""
        rows = self._query("SELECT * FROM steps WHERE change = ? ORDER BY rowid DESC", [entry.number])
        return [Step(kind, _path(path), os.fsdecode(other), *rest) for _, kind, path, other, *rest in rows]

    def last_path(self, entry: StoredChange) -> Path | None:
        rows = self._query("SELECT path FROM steps WHERE change = ? ORDER BY rowid DESC LIMIT 1", [entry.number])
        return _path(rows[0][0]) if rows else None

    def problems(self) -> list[str]:
        """Describe any damage, past or present. This changes nothing, and reads little of the database."""
        found = [
            f"The undo history was damaged, so it was set aside in {folder}, and the changes before that cannot be "
            "undone. Take any deleted files that you want from there, and then remove that folder."
            for folder in sorted(self._folder.glob("damaged-*"))
        ]
        try:
            with closing(sqlite3.connect(f"{self._file.absolute().as_uri()}?mode=rw", uri=True, timeout=0)) as db:
                if db.execute("PRAGMA user_version").fetchone()[0] == VERSION:
                    db.execute("SELECT max(time), (SELECT max(kind) FROM steps) FROM changes").fetchall()
        except sqlite3.Error as error:
            if _is_damage(error):
                found.append(f"The undo history {self._file} is damaged: {error}. The next change will set it aside.")
        return found

    def _query(self, query: str, values: Any = ()) -> list[Any]:
        def execute(db: sqlite3.Connection) -> list[Any]:
            with db:
                return db.execute(query, values).fetchall()

        return self._run(execute)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._mutex:
            try:
                try:
                    return work(self._connection())
                except sqlite3.Error as error:
                    if not _is_damage(error):
                        raise
                    self._set_aside()
                    return work(self._connection())
            except (sqlite3.Error, OSError) as error:
                raise HistoryUnusable(self._folder, error) from None

    def _connection(self) -> sqlite3.Connection:
        if self._db and self._inode == self._current_inode():
            return self._db
        self._open()
        self._clear_up()
        with suppress(HistoryUnusable):
            self._prune()
        return self._connection()

    def _open(self) -> None:
        self._close()
        make_private_folder(self._folder)
        with claim(self._folder, "database", LOCK_TIMEOUT):
            self._file.touch(0o600)
            self._inode = self._current_inode()
            db = sqlite3.connect(self._file, timeout=LOCK_TIMEOUT, check_same_thread=False)
            try:
                version = db.execute("PRAGMA user_version").fetchone()[0]
                if version > VERSION:
                    raise PackhostError(
                        f"The undo history in {self._folder} is from a newer packhost. Upgrade this one."
                    )
                if version == 0:
                    db.executescript(_SCHEMA)
                db.executescript(f"{_EXCERPTS} PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = {8 << 20}")
            except BaseException:
                db.close()
                raise
        weakref.finalize(self, db.close)
        self._db = db

    def _close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _current_inode(self) -> int | None:
        with suppress(FileNotFoundError):
            return self._file.stat().st_ino
        return None

    def _set_aside(self) -> None:
        """Move the database, and the trash that it describes, to where the user can look through them."""
        self._close()
        with claim(self._folder, "database", LOCK_TIMEOUT):
            if self._inode != self._current_inode():
                return  # Another host was first.
            aside = self._folder / f"damaged-{time.strftime('%Y-%m-%d')}-{os.urandom(2).hex()}"
            (aside / "trash").mkdir(parents=True)
            for file in sorted(self._folder.glob("history.db*"), reverse=True):
                file.rename(aside / file.name)
            for kept in list(self.trash.glob("*")):
                with self.claim(kept.name) as is_idle:
                    if is_idle:
                        kept.rename(aside / "trash" / kept.name)

    def _clear_up(self) -> None:
        """Remove the drafts of changes that are unfinished and unclaimed, since their processes were killed."""
        query = "SELECT number, id, namespace, time FROM changes WHERE state = 'begun'"
        for number, id, namespace, started in self._query(query):
            prefix = draft_prefix(id) if namespace.endswith(_DIALECT) else ""
            with self.claim(id) as is_idle:
                if is_idle and (prefix or started < time.time() - _UNCLAIMED_SECONDS):
                    rows = self._query("SELECT kind, path, other FROM steps WHERE change = ?", [number])
                    paths = [path for _, path, _ in rows] + [other for kind, _, other in rows if kind == "moved"]
                    for folder in {self.trash / id, *(_path(path).parent for path in paths)}:
                        atomic.remove_drafts(folder, prefix)

    def _prune(self) -> None:
        limits = {"bytes": MAX_BYTES, "changes": MAX_CHANGES, "change_bytes": MAX_CHANGE_BYTES}
        ages = {"oldest": time.time() - MAX_AGE, "recent": time.time() - MIN_DELETE_AGE}
        for (id,) in self._query(_EXPIRED, limits | ages):
            with self.claim(id) as is_idle:
                if is_idle:
                    self.drop(id)


def draft_prefix(id: str) -> str:
    return f"{id}-"


def _is_damage(error: sqlite3.Error) -> bool:
    return is_damage(error) or str(error).startswith(("no such table", "unsupported file format", "Could not decode"))


def _path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))
