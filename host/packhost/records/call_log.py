"""The log of calls: one JSON object a line, appended by any number of hosts."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pydantic_core

from packhost.calls import Json
from packhost.folders import state_folder

ROTATE_BYTES = 8 * 1024 * 1024
OLD_FILES = 4


def append(records: Iterable[Json]) -> None:
    file = _file(0)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lines = b"".join(pydantic_core.to_json(record) + b"\n" for record in records)
    # One write in append mode, so that the lines of several hosts never mix.
    with open(file, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        stream.write(lines)
        full = stream.tell() > ROTATE_BYTES
    if full:
        _rotate()


def read(*, follow: bool = False) -> Iterator[Json | None]:
    """Every record, oldest first. With `follow` it goes on for ever, giving None each time it has caught up."""
    offsets: dict[int, int] = {}
    while True:
        known, offsets = offsets, {}
        for age in range(OLD_FILES, -1, -1):
            with suppress(FileNotFoundError), _file(age).open("rb") as stream:
                # By inode, since rotation renames a file.
                inode = os.fstat(stream.fileno()).st_ino
                offsets[inode] = stream.seek(offsets.get(inode) or known.get(inode, 0))
                for line in stream:
                    if line.endswith(b"\n"):
                        offsets[inode] += len(line)
                        with suppress(ValueError):  # A line cut short by a full disk.
                            yield pydantic_core.from_json(line)
        if not follow:
            return
        yield None
        time.sleep(0.2)


def _rotate() -> None:
    import filelock

    # If another host is rotating, or has the file open on Windows, a later write tries again.
    with suppress(OSError), filelock.FileLock(_file(0).with_name("rotation.lock"), timeout=0):
        if _file(0).stat().st_size > ROTATE_BYTES:
            for age in range(OLD_FILES, 0, -1):
                with suppress(FileNotFoundError):
                    _file(age - 1).replace(_file(age))


def _file(age: int) -> Path:
    return state_folder() / "log" / (f"calls.{age}.jsonl" if age else "calls.jsonl")
