"""The vault's files as they are now, whoever changed them.

The system's events say which paths to look at again. Some changes raise none (on a network drive, or past the
limit on watches), so the whole vault is also swept, as often as a small share of the time allows.
"""

import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple, TypeVar

from packhost_notes.names import is_hidden, is_note, key, lineage
from packhost_notes.resolver import Resolver
from packhost_notes.watcher import Watcher

SWEEP_SHARE = 0.005
MIN_SWEEP_INTERVAL = 0.5

T = TypeVar("T")


class Stamp(NamedTuple):
    modified: float
    fingerprint: int
    """Changes whenever the content may have."""


class Snapshot:
    """Every file that Obsidian would show, at one moment. It never changes, so threads share it freely."""

    def __init__(self, files: dict[str, Stamp]) -> None:
        self.files = files

    @cached_property
    def notes(self) -> dict[str, Stamp]:
        return {path: stamp for path, stamp in self.files.items() if is_note(path)}

    def changed_within(self, days: float) -> list[str]:
        """Notes, the newest first."""
        since = time.time() - days * 86400
        recent = [path for path, stamp in self.notes.items() if stamp.modified >= since]
        return sorted(recent, key=self.notes.__getitem__, reverse=True)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.files)

    @cached_property
    def folders(self) -> dict[str, str]:
        """By their keys."""
        return {key(folder): folder for parent in set(map(dirname, self.files)) for folder in lineage(parent)}


def differences(before: Mapping[str, T], after: Mapping[str, T]) -> list[str]:
    return [*(before.keys() - after.keys()), *(path for path, stamp in after.items() if before.get(path) != stamp)]


class Listing:
    def __init__(self, root: Path, is_closed: Callable[[str], bool]) -> None:
        self._root, self._is_closed = root, is_closed
        self._lock = threading.Lock()
        self._doubts: set[str] = set()
        self._watcher = Watcher(root, self._doubts.add)
        self._snapshot = Snapshot({})
        self._polled: Snapshot | None = None
        self._sweep_due = 0.0

    def now(self) -> Snapshot:
        with self._lock:
            restarted = self._watcher.follow()
            doubts = {self._doubts.pop() for _ in range(len(self._doubts))}
            if restarted or doubts:
                files = self._scan() if restarted else self._look_again(doubts)
                if files != self._snapshot.files:
                    self._snapshot = Snapshot(files)
            self._polled = self._polled or self._snapshot
            return self._snapshot

    def doubt(self, paths: Iterable[str]) -> None:
        """Have `now` look at these again, without waiting for the system to report them."""
        self._doubts.update(paths)

    def sweep(self) -> Snapshot:
        """Like `now`, and trusting no event. Other callers are not held up by the scan."""
        self.doubt(differences(self.now().files, self._scan()))
        return self.now()

    def poll(self) -> tuple[Snapshot, Snapshot]:
        """The vault at the last poll, and now."""
        after = self.now()
        if time.monotonic() >= self._sweep_due:
            after = self.sweep()
        before, self._polled = self._polled or after, after
        return before, after

    def close(self) -> None:
        with self._lock:
            self._watcher.close()

    def _look_again(self, paths: set[str]) -> dict[str, Stamp]:
        # Where case is ignored, a file renamed in case alone is still found under its old name.
        if len(set(map(key, paths))) < len(paths):
            return self._scan()
        files = dict(self._snapshot.files)
        for path in paths:
            was_file = files.pop(path, None)
            if stamp := self._stamp(path):
                files[path] = stamp
            if not was_file and (os.path.isdir(self._root / path) or key(path) in self._snapshot.folders):  # noqa: PTH112
                return self._scan()
        return files

    def _scan(self) -> dict[str, Stamp]:
        start = time.monotonic()
        files = {path: stamp for path in self._walk() if (stamp := self._stamp(path))}
        self._sweep_due = start + max(MIN_SWEEP_INTERVAL, (time.monotonic() - start) / SWEEP_SHARE)
        return files

    def _walk(self) -> Iterator[str]:
        prefixes = [""]
        while prefixes:
            prefix = prefixes.pop()
            with suppress(OSError), os.scandir(self._root / prefix) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        yield prefix + entry.name
                    elif not is_hidden(entry.name):
                        prefixes.append(f"{prefix}{entry.name}/")

    def _stamp(self, path: str) -> Stamp | None:
        """None for all but a regular file. A symlink leads out of the vault, or to what is listed already."""
        file = f"{self._root}{os.sep}{path}"
        try:
            path.encode()  # A name that is not Unicode could be neither shown nor asked for.
            status = os.lstat(file)
        except (OSError, UnicodeError):
            return None
        if not stat.S_ISREG(status.st_mode) or is_hidden(path) or self._is_closed(file):
            return None
        return Stamp(status.st_mtime, hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)))
