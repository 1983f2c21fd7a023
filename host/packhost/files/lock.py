"""The locks of the undo history. A crash releases them all.

The write lock makes packs and hosts take turns to read a file and rewrite it. Nothing is lost without it, since each
step checks for other writers, so a change lets go of it before slow work. Large files have a write lock of their own,
so that no small change waits for one. A claim marks one change as in use.
"""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import anyio
import anyio.from_thread
from filelock import lock_descriptor, unlock_descriptor

from packhost.errors import PackhostError

LOCK_TIMEOUT = 30
LARGE_BYTES = 2 << 20
_POLL = 0.005


class HistoryUnusable(PackhostError):
    """The history cannot be written, as on a full disk."""

    def __init__(self, folder: Path, error: Exception) -> None:
        super().__init__(
            f"The undo history in {folder} cannot be used: {error}. "
            "If the disk is full, a delete with permanent=true needs no free space."
        )


class WriteLocks:
    """The two write locks that all of a user's packs and hosts share. A thread holds at most one."""

    def __init__(self, folder: Path) -> None:
        self._usual, self._large = _WriteLock(folder / "lock.db"), _WriteLock(folder / "large.db")

    @property
    def is_held(self) -> bool:
        """Whether this thread has one of them."""
        return self._usual.is_held or self._large.is_held

    def acquire(self, size: int = 0) -> None:
        """Take the lock for a file of this size. A call that is cancelled meanwhile raises, and never gets it."""
        wanted, other = (self._large, self._usual) if size > LARGE_BYTES else (self._usual, self._large)
        other.release()
        wanted.acquire()

    def release(self, if_held_for: float = 0) -> None:
        """Let go of the lock, if this thread has had one for at least so many seconds."""
        self._usual.release(if_held_for)
        self._large.release(if_held_for)


class _WriteLock:
    """A lock for threads and processes: a write transaction on an empty SQLite database."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._db: sqlite3.Connection | None = None
        # Threads queue here, so that only other processes have to poll.
        self._queue = threading.Lock()
        self._holder: int | None = None
        self._since = 0.0

    @property
    def is_held(self) -> bool:
        return self._holder == threading.get_ident()

    def acquire(self) -> None:
        if self.is_held:
            return
        deadline = time.monotonic() + LOCK_TIMEOUT
        while not self._queue.acquire(timeout=10 * _POLL):
            _check_still_waiting(deadline)
        self._holder = threading.get_ident()
        try:
            while not self._begin():
                _check_still_waiting(deadline)
                time.sleep(_POLL)
            check_cancelled()
        except BaseException:
            self.release()
            raise
        self._since = time.monotonic()

    def release(self, if_held_for: float = 0) -> None:
        if self.is_held and time.monotonic() - self._since >= if_held_for:
            if self._db:
                self._db.rollback()
            self._holder = None
            self._queue.release()

    def _begin(self) -> bool:
        try:
            if not self._db or not self._file.exists():
                make_private_folder(self._file.parent)
                self._db = sqlite3.connect(self._file, timeout=0, check_same_thread=False)
                weakref.finalize(self, self._db.close)
            self._db.execute("PRAGMA journal_mode = MEMORY")
            self._db.execute("BEGIN IMMEDIATE")
        except (sqlite3.Error, OSError) as error:
            if is_damage(error):
                os.truncate(self._file, 0)
            elif not error_name(error).startswith("SQLITE_BUSY"):
                raise HistoryUnusable(self._file.parent, error) from None
            return False
        return True


current_lock: ContextVar[WriteLocks | None] = ContextVar("lock", default=None)


def release_lock() -> None:
    """Let other changes go ahead of the open one, if there is one. Call this before slow work or a question.

    The next write takes the lock again, and is refused if its file has changed since it was read.
    """
    if lock := current_lock.get():
        lock.release()


@contextmanager
def claim(folder: Path, name: str, timeout: float = 0) -> Iterator[bool]:
    """Mark a name as in use for the block. Yields False if a live thread or process has claimed it already."""
    file, deadline = folder / f"claims/{name}", time.monotonic() + timeout
    descriptor, is_ours = None, True
    with suppress(OSError):  # On a full disk nobody can make a claim, and a permanent delete must still go ahead.
        while (descriptor := _open_locked(file)) is None and time.monotonic() < deadline:
            time.sleep(_POLL)
        is_ours = descriptor is not None
    try:
        yield is_ours
    finally:
        if descriptor is not None:
            with suppress(OSError):
                unlock_descriptor(descriptor)
            os.close(descriptor)
            if not timeout:  # A file that others may be waiting on has to stay.
                with suppress(OSError):
                    file.unlink()


def _open_locked(file: Path) -> int | None:
    """Return a locked descriptor, or None if the file is locked already. A `FileLock` costs a fifth of a small edit."""
    try:
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        make_private_folder(file.parent.parent)
        file.parent.mkdir(exist_ok=True)
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
    is_locked = False
    try:
        # The last holder may have removed the file between its opening and its locking here.
        is_locked = lock_descriptor(descriptor, blocking=False) and os.fstat(descriptor).st_nlink > 0
    finally:
        if not is_locked:
            os.close(descriptor)
    return descriptor if is_locked else None


def check_cancelled() -> None:
    """Raise if the call that this thread serves has been cancelled or has timed out."""
    with suppress(anyio.NoEventLoopError):
        anyio.from_thread.check_cancelled()


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)


def error_name(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")


def is_damage(error: Exception) -> bool:
    return error_name(error).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _check_still_waiting(deadline: float) -> None:
    check_cancelled()
    if time.monotonic() > deadline:
        raise PackhostError("Another change to files is taking a long time. Try again.")
