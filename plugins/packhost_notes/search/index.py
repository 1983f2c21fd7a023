"""The index file. It holds nothing that the notes do not, so on any sign of damage it is made again.

Several hosts may share it. Each brings it into line with its own view of the vault before it asks anything.
"""

import json
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from packhost_notes.listing import Stamp, VaultSnapshot, differences
from packhost_notes.names import id_of
from packhost_notes.search.records import SCHEMA, Record, replace_records
from packhost_notes.text import NoteText

logger = logging.getLogger(__name__)

BATCH = 250
BATCH_LENGTH = 2_000_000
"""A batch ends at this many characters, so that memory stays bounded however long the notes are."""
MAX_DOUBTS = 10
TIMEOUT = 30.0
"""Seconds to wait for another host's write."""

_AMONG = "AND path IN (SELECT value FROM json_each(?))"
_NOT_DAMAGE = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM}

T = TypeVar("T")
Progress = Callable[[int, int], None]


class Index:
    def __init__(self, file: Path, read: Callable[[str, Stamp], NoteText]) -> None:
        self._file, self._read = file, read
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._snapshot = VaultSnapshot()
        self._stale: set[str] = set()
        """The paths where the file differs from the snapshot. This holds while its data version is `_version`."""
        self._version: int | None = None

    @property
    def size(self) -> int:
        return len(self._snapshot.documents)

    def update(self, news: Callable[[object], tuple[VaultSnapshot, set[str]]], progress: Progress) -> None:
        """Index what has changed. If `progress` raises, the work so far is kept."""
        with self._lock:
            self._snapshot, changed = news(self)
            self._stale |= changed
            self._rebuilding_if_damaged(lambda db: self._catch_up(db, progress))

    def select(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._rebuilding_if_damaged(lambda db: db.execute(sql, parameters).fetchall())

    def doubts(self, paths: Iterable[str] | None = None) -> list[str]:
        """Return remarks on those of these notes, or of all, whose text is missing or may be wrong."""
        among, parameters = ("", []) if paths is None else (_AMONG, [json.dumps(list(paths))])
        rows = self.select(f"SELECT path, doubt FROM notes WHERE doubt NOT NULL {among} ORDER BY path", *parameters)
        more = [f"[And {len(rows) - MAX_DOUBTS:,} more such notes.]"] if len(rows) > MAX_DOUBTS else []
        return [*(f"[{id_of(path)}: {doubt}]" for path, doubt in rows[:MAX_DOUBTS]), *more]

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _rebuilding_if_damaged(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return work(self._db or self._connect())
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
                raise
            logger.warning("The index is being made again: %s", error)
        self._disconnect()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._file}{suffix}").unlink(missing_ok=True)
        db = self._connect()
        self._catch_up(db, lambda done, total: None)
        return work(db)

    def _connect(self) -> sqlite3.Connection:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = db = sqlite3.connect(
            self._file, timeout=TIMEOUT, isolation_level="IMMEDIATE", check_same_thread=False
        )
        # This one statement does not wait for a lock. It fails only while another host is doing the same.
        with suppress(sqlite3.OperationalError):
            db.execute("PRAGMA journal_mode = WAL")
        db.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -64000; BEGIN IMMEDIATE; {SCHEMA} COMMIT;")
        return db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._version = None

    def _catch_up(self, db: sqlite3.Connection, progress: Progress) -> None:
        [version] = db.execute("PRAGMA data_version").fetchone()
        notes = self._snapshot.documents
        if version != self._version:
            stamps = {row[0]: row[1:] for row in db.execute("SELECT path, modified, fingerprint FROM notes")}
            self._stale, self._version = set(differences(stamps, notes)), version
        if not self._stale:
            return
        # Oldest first, so that row numbers follow the order in which notes were changed.
        stale = sorted(self._stale, key=lambda path: notes.get(path, ()))
        # SQLite stores one batch on another core while the next is parsed.
        with ThreadPoolExecutor(1) as storer:
            stored = storer.submit(lambda: None)
            for paths, records in self._batches(stale, progress):
                stored.result()
                stored = storer.submit(self._store, db, paths, records)
            stored.result()

    def _batches(self, stale: Sequence[str], progress: Progress) -> Iterator[tuple[list[str], list[Record]]]:
        """Yield these paths a batch at a time, with the records of those that still exist."""
        notes, paths, records, length = self._snapshot.documents, list[str](), list[Record](), 0
        for done, path in enumerate(stale):
            if not paths and (done or len(stale) > BATCH):
                progress(done, len(stale))
            paths.append(path)
            if path in notes:
                records.append(Record.of(path, notes[path], self._read))
                length += records[-1].size
            if len(paths) == BATCH or length >= BATCH_LENGTH or done + 1 == len(stale):
                yield paths, records
                paths, records, length = [], [], 0

    def _store(self, db: sqlite3.Connection, paths: Sequence[str], records: Sequence[Record]) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            replace_records(db, paths, records)
        self._stale.difference_update(paths)
