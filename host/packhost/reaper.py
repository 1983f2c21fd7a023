"""Ends process trees, even after the host itself is killed.

A mounted server leads a process group and carries a mark in its environment. A descendant can shed its parent, its
group or its environment, but it is found as long as it keeps one of the three. On Windows a job object holds every
descendant. Elsewhere a small shell waits on a pipe from the host, and runs this module when the pipe closes.
"""

import math
import os
import secrets
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import ClassVar

import psutil

MARK = "PACKHOST_TREE"
PATIENCE = 0.7
"""Seconds between the request to end and the kill."""

_WATCHDOG = 'while read -r line; do trees=$line; done; [ -z "$trees" ] || exec "$0" -P -m packhost.reaper $trees'
_trees: dict[str, int] = {}
_environment = {name: value for name, value in os.environ.items() if name != MARK}


class Tree:
    """A process that is to be started with `environment`, in a session of its own, and all that it starts."""

    def __init__(self) -> None:
        self._mark = secrets.token_hex(8)
        self.environment = {MARK: self._mark}
        self.set_leader(0)

    def set_leader(self, pid: int) -> None:
        _trees[self._mark] = pid
        _tell_watchdog()

    def members(self, as_of: float = math.inf) -> list[psutil.Process]:
        """This blocks. Trees that end together give a `time.monotonic()`, and share one look at the system."""
        return _Census.since(as_of).members(self._mark, _trees[self._mark])

    def forget(self) -> None:
        del _trees[self._mark]
        _tell_watchdog()


@contextmanager
def adopting_children() -> Iterator[None]:
    """On leaving, end whatever this process started meanwhile, as installed packs do. This blocks."""
    tree = Tree()
    os.environ |= tree.environment
    try:
        yield
    finally:
        me = psutil.Process()
        end({*me.children(recursive=True), *tree.members()} - {me})
        tree.forget()


def end(processes: Iterable[psutil.Process]) -> None:
    """This blocks."""
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        processes = [process for process in processes if _is_alive(process)]
        for process in processes:
            with suppress(psutil.Error):
                stop(process)
        deadline = time.monotonic() + PATIENCE
        # Not psutil's wait, which would take the exit status that the event loop is waiting for.
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class _Census:
    """Every process, by its mark and by its group."""

    _latest: ClassVar["_Census | None"] = None
    _taking = threading.Lock()

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._processes = defaultdict[object, list[psutil.Process]](list)
        # Not `process_iter`, whose cache would pass off a process that has ended for a new one with the same id.
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if sys.platform != "win32" and (group := os.getpgid(pid)):
                    self._processes[group].append(process)
                self._processes[process.environ().get(MARK)].append(process)

    @classmethod
    def since(cls, moment: float) -> "_Census":
        with cls._taking:
            if not cls._latest or cls._latest._began <= moment:
                cls._latest = cls()
            return cls._latest

    def members(self, mark: str, leader: int) -> list[psutil.Process]:
        found = set()
        for process in (*self._processes[mark], *self._processes[leader]):
            with suppress(psutil.Error):
                if process not in found:
                    found |= {process, *process.children(recursive=True)}
        return list(found)


def _tell_watchdog() -> None:
    if (pipe := _guard()) is not None:
        with suppress(OSError):
            os.write(pipe, f"{' '.join(f'{mark}:{leader}' for mark, leader in _trees.items())}\n".encode())


@cache
def _guard() -> int | None:
    """The pipe to the watchdog, where there is one."""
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
    subprocess.run(shell, stdin=theirs, stdout=silent, stderr=silent, env=_environment, start_new_session=True)
    os.close(theirs)
    return ours


if __name__ == "__main__":
    trees = dict(argument.split(":") for argument in sys.argv[1:])
    # Twice, for whatever a process started while it was being ended.
    for _ in range(2):
        census = _Census()
        end({process for mark, leader in trees.items() for process in census.members(mark, int(leader))})
