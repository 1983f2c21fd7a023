"""Runs a program for no longer than the call that wants it, keeping a bounded part of its output.

In threads, with real pipes: uvloop gives a child sockets, on which a script's `> /dev/stderr` fails.
"""

import errno
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio.from_thread
import psutil

from packhost import PackhostError, page_size

STDOUT_BYTES = 22_000
STDERR_BYTES = 8_000
PATIENCE = 1.0
"""Seconds between the request to end and the kill."""

_POLL = 0.02
_LAST_WORDS = 0.25
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MARK = "PACKHOST_COMMAND"


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int | None
    """None when the time ran out."""
    stdout: str
    stderr: str


def run(words: Sequence[str], cwd: Path, environment: Mapping[str, str], stdin: str, seconds: float | None) -> Outcome:
    anyio.from_thread.check_cancelled()
    mark, older = os.urandom(8).hex(), set(psutil.pids())
    process = _start(words, cwd, {**environment, _MARK: mark}, stdin)
    assert process.stdout and process.stderr  # noqa: PT018
    stdout, stderr = _Capture(process.stdout, page_size(STDOUT_BYTES)), _Capture(process.stderr, STDERR_BYTES)
    deadline = time.monotonic() + (seconds or math.inf)
    try:
        while (status := process.poll()) is None and time.monotonic() < deadline:
            anyio.from_thread.check_cancelled()
            if stdout.is_alive():
                stdout.join(_POLL)  # Wakes at once in the usual case, where the output closes as the program exits.
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL)
        stdout.join(_LAST_WORDS)  # For a helper such as `tee`, which ends just after the program.
    finally:
        _end_tree(process, mark, older)
    return Outcome(status, stdout.text(), stderr.text())


def _start(words: Sequence[str], cwd: Path, environment: Mapping[str, str], stdin: str) -> subprocess.Popen[bytes]:
    # A file, so that a program which never reads it blocks nobody.
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode())
        source.seek(0)
        try:
            return subprocess.Popen(
                words,
                bufsize=0,
                cwd=cwd,
                env=environment,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise PackhostError("The arguments are too long for a command line. Give less in one call.") from None
            raise


def _end_tree(process: subprocess.Popen[bytes], mark: str, older: Set[int]) -> None:
    family = set[psutil.Process]()
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        # Each time, for what was started in between.
        if not (family := set(filter(_is_alive, family | _family(process.pid, mark, older)))):
            break
        for member in family:
            with suppress(psutil.Error):
                stop(member)
        deadline = time.monotonic() + PATIENCE
        while any(map(_is_alive, family)) and time.monotonic() < deadline:
            time.sleep(_POLL)
    process.poll()


def _family(leader: int, mark: str, older: Set[int]) -> set[psutil.Process]:
    """A descendant is found as long as it keeps its parent, its process group or its environment."""
    found = set()
    for pid in set(psutil.pids()) - older:
        with suppress(psutil.Error, OSError):
            process, in_group = psutil.Process(pid), sys.platform != "win32" and os.getpgid(pid) == leader
            if process not in found and (in_group or process.environ().get(_MARK) == mark):
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class _Capture(threading.Thread):
    """Drains a pipe and keeps its start and its end, where programs put what matters."""

    def __init__(self, pipe: IO[bytes], limit: int) -> None:
        super().__init__(name="command output", daemon=True)
        self._pipe, self._half = pipe, limit // 2
        self._kept, self._dropped = bytearray(), 0
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(1 << 16):
                self._kept += chunk
                if len(self._kept) > 4 * self._half:  # Not for each chunk, since it moves the whole end.
                    self._dropped += len(self._kept) - 2 * self._half
                    del self._kept[self._half : -self._half]

    def text(self) -> str:
        self.join(_LAST_WORDS)  # No longer, since a daemon that the program started may hold the pipe for good.
        data = bytes(self._kept)
        if (dropped := self._dropped + len(data) - 2 * self._half) > 0:
            gap = f"\n[{dropped:,} bytes are left out here. To see them, call with narrower arguments.]\n"
            data = data[: self._half] + gap.encode() + data[-self._half :]
        return _TERMINAL_CODE.sub("", data.decode(errors="replace")).replace("\r\n", "\n").rstrip("\n")
