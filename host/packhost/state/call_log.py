"""The log of calls: one JSON object a line, appended by any number of hosts. See docs/reference/records.md."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import pydantic_core

from packhost.calls import Json
from packhost.folders import state_folder

ROTATE_BYTES = 8 * 1024 * 1024
OLD_FILES = 4
FOLLOW_INTERVAL = 0.2


def append(records: Iterable[Json]) -> None:
    file = _current_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lines = b"".join(pydantic_core.to_json(record) + b"\n" for record in records)
    with (
        _turn_to_append(file),
        open(file, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as stream,
    ):
        # One write in append mode, so that the lines of several hosts never mix.
        written = stream.write(lines)
        full = (end := stream.tell()) > ROTATE_BYTES
        # A kill or a full disk may have left half a line, which has now spoilt the first of these.
        if end > written and stream.seek(end - written - 1) and stream.read(1) != b"\n":
            stream.write(lines[: lines.index(b"\n") + 1])
    if full:
        _rotate()


def _turn_to_append(file: Path) -> AbstractContextManager[object]:
    """Make hosts take turns on Windows, where an append is a seek and a write, between which another could come."""
    if sys.platform == "win32":
        import filelock

        return filelock.FileLock(file.with_name("append.lock"), timeout=10)
    return nullcontext()


def read(*, follow: bool = False) -> Iterator[Json | None]:
    """Yield every record, oldest first. With `follow`, wait for more, and yield None each time the end is reached."""
    offsets: dict[bytes, int] = {}
    while True:
        with ExitStack() as closing:
            streams = _open_all(closing)
            offsets = {identity: offsets.get(identity, 0) for identity in streams}
            for identity, stream in streams.items():
                stream.seek(offsets[identity])
                for line in stream:
                    if not line.endswith(b"\n"):
                        break
                    offsets[identity] += len(line)
                    try:
                        record = pydantic_core.from_json(line)
                    except ValueError:
                        continue
                    yield record
        if not follow:
            return
        yield None
        time.sleep(FOLLOW_INTERVAL)


def _open_all(closing: ExitStack) -> dict[bytes, BinaryIO]:
    """Open the log files, oldest first. Each is keyed by its first line, since names change and inodes are reused."""

    def opened(files: Iterable[Path]) -> Iterator[BinaryIO]:
        for file in files:
            with suppress(FileNotFoundError):
                yield closing.enter_context(file.open("rb"))

    # The current one first, so that it is not missed if it is rotated meanwhile.
    current = list(opened([_current_file()]))
    return {stream.readline(): stream for stream in [*opened(_old_files()), *current]}


def _rotate() -> None:
    import filelock

    file = _current_file()
    # If another host is rotating, or has the file open on Windows, a later write tries again.
    with suppress(OSError), filelock.FileLock(file.with_name("rotation.lock"), timeout=0):
        if file.stat().st_size > ROTATE_BYTES:
            old = _old_files()
            number = int(old[-1].name.split(".")[1]) + 1 if old else 1
            old.append(file.rename(file.with_name(f"calls.{number:08}.jsonl")))
            for oldest in old[:-OLD_FILES]:
                oldest.unlink()


def _old_files() -> list[Path]:
    return sorted(_current_file().parent.glob(f"calls.{'[0-9]' * 8}.jsonl"))


def _current_file() -> Path:
    return state_folder() / "log" / "calls.jsonl"
