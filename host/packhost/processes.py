"""Child processes: starting them, and ending them with all their descendants, even after the host is killed.

A child leads a process group and carries a mark in its environment. A descendant can shed its parent, its group or
its environment, but it is found as long as it keeps one of the three. On Windows a job object holds every descendant.
Elsewhere a small shell waits on a pipe from the host, and runs this module when the pipe closes.
"""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import IO, ClassVar

import psutil

from packhost.batch import command_line
from packhost.programs import NO_WINDOW, find_program, find_programs, program_files, program_names, why_passed_over

__all__ = [
    "INSPECTION_ERRORS",
    "NO_WINDOW",
    "find_program",
    "find_programs",
    "modules_among",
    "program_files",
    "program_names",
    "running",
    "scripts_among",
    "why_passed_over",
]

MARK = "PACKHOST_TREE"
KILL_DELAY = 0.7
"""Seconds between the request to end and the kill."""
INSPECTION_ERRORS = (psutil.Error, OSError, SystemError)
"""What psutil raises for a process that has gone or is not ours. The last comes only on macOS."""

_WATCHDOG = 'while read -r line; do trees=$line; done; [ -z "$trees" ] || exec "$0" -P -m packhost.processes $trees'
_SCRIPT_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".ps1", ".jar", ".php"}
_guarded: set["Tree"] = set()


def scripts_among(words: Iterable[str]) -> list[str]:
    """Return the words of a command line that seem to name a script."""
    return [word for word in words if Path(word).suffix in _SCRIPT_SUFFIXES]


def modules_among(words: Iterable[str]) -> list[str]:
    """Return the modules that a command line names with Python's `-m`."""
    return [name for option, name in pairwise(words) if option == "-m" and re.fullmatch(r"\w+(\.\w+)*", name)]


@contextmanager
def running(
    words: Sequence[str],
    cwd: Path,
    environment: Mapping[str, str],
    *,
    input: bytes = b"",
    stderr: int | IO[bytes] = subprocess.PIPE,
    keep_descendants: bool = False,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a program with no shell and no terminal for the length of the block, then end it and all that it started.

    The caller reads and closes its pipes. With `keep_descendants`, the tree is ended only if the block raises.
    """
    words, environment = command_line(words, environment)
    tree = Tree(older=frozenset() if keep_descendants else frozenset(psutil.pids()))
    # The input is a file, so that a program which never reads it blocks nobody.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(input)
        stdin.seek(0)
        process = subprocess.Popen(
            words,
            cwd=cwd,
            env={**environment, **tree.environment},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            creationflags=NO_WINDOW,
            pass_fds=pass_fds,
        )
    tree.leader, must_end = process.pid, True
    try:
        yield process
        must_end = not keep_descendants
    finally:
        if must_end:
            end(tree.members)
        process.poll()


class Tree:
    """A child process and all its descendants. The child must be started with `environment`, in a new session."""

    def __init__(self, mark: str = "", leader: int = 0, older: Set[int] = frozenset()) -> None:
        """Make a tree. `older` holds process ids to skip, which suits only a short run, since ids are reused."""
        self.mark, self.leader, self._older = mark or secrets.token_hex(8), leader, older
        # A tree lies inside the host's own, and so has both marks.
        self.environment = {MARK: f"{os.environ.get(MARK, '')} {self.mark}".strip()}

    def members(self) -> set[psutil.Process]:
        """Find the tree's processes. This blocks, and trees that ask together share one look at the system."""
        snapshot = _Snapshot(self._older) if self._older else _Snapshot.since(time.monotonic())
        return snapshot.members(self)

    def guard(self) -> None:
        """Have the tree ended even if the host is killed. Call this again once its leader is known."""
        _guarded.add(self)
        _tell_watchdog()

    def forget(self) -> None:
        _guarded.discard(self)
        _tell_watchdog()


@contextmanager
def adopting_children() -> Iterator[None]:
    """On leaving the block, end every process that was started in it, as by an installed pack. This blocks."""
    (tree := Tree()).guard()
    os.environ |= tree.environment
    try:
        yield
    finally:
        me = psutil.Process()
        end(lambda: {*me.children(recursive=True), *tree.members()} - {me})
        tree.forget()


def end(find: Callable[[], set[psutil.Process]]) -> None:
    """Ask processes to end, and kill those that do not. `find` is asked again for any that were started meanwhile."""
    processes = set[psutil.Process]()
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        if not (processes := set(filter(_is_alive, processes | find()))):
            return
        for process in processes:
            with suppress(psutil.Error):
                stop(process)
        deadline = time.monotonic() + KILL_DELAY
        # Not psutil's wait, which would take the exit status that the event loop is waiting for.
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class _Snapshot:
    """A snapshot of the system's processes, indexed by mark and by process group."""

    _latest: ClassVar["_Snapshot | None"] = None
    _taking = threading.Lock()

    def __init__(self, skipped: Set[int] = frozenset()) -> None:
        self.began = time.monotonic()
        self._processes = defaultdict[object, list[psutil.Process]](list)
        # Not `process_iter`, whose cache would pass off a process that has ended for a new one with the same id.
        for pid in set(psutil.pids()) - skipped:
            with suppress(*INSPECTION_ERRORS):
                process = psutil.Process(pid)
                if sys.platform != "win32" and (group := os.getpgid(pid)):
                    self._processes[group].append(process)
                for mark in process.environ().get(MARK, "").split():
                    self._processes[mark].append(process)

    @classmethod
    def since(cls, moment: float) -> "_Snapshot":
        with cls._taking:
            if not cls._latest or cls._latest.began <= moment:
                cls._latest = cls()
            return cls._latest

    def members(self, tree: Tree) -> set[psutil.Process]:
        found = set()
        for process in (*self._processes[tree.mark], *self._processes[tree.leader]):
            with suppress(psutil.Error):
                if process not in found:
                    found |= {process, *process.children(recursive=True)}
        return found


def _tell_watchdog() -> None:
    if (pipe := _watchdog_pipe()) is not None:
        with suppress(OSError):
            os.write(pipe, f"{' '.join(f'{tree.mark}:{tree.leader}' for tree in _guarded)}\n".encode())


@cache
def _watchdog_pipe() -> int | None:
    if sys.platform == "win32":
        import win32api
        import win32job

        job = win32job.CreateJobObject(None, "")
        limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
        job.Detach()  # The handle must stay open until this process ends.
        return None
    # In the background and in its own session, so that killing the host's tree or group spares it.
    theirs, ours = os.pipe()
    silent = subprocess.DEVNULL
    shell = ["/bin/sh", "-c", f"exec 3<&0; ({_WATCHDOG}) <&3 &", sys.executable]
    unmarked = {name: value for name, value in os.environ.items() if name != MARK}
    subprocess.run(shell, stdin=theirs, stdout=silent, stderr=silent, env=unmarked, start_new_session=True)
    os.close(theirs)
    return ours


if __name__ == "__main__":
    trees = [Tree(mark, int(leader)) for mark, leader in (argument.split(":") for argument in sys.argv[1:])]
    end(lambda: set().union(*map(_Snapshot().members, trees)))
