"""Tells the user's own programs from those that a tool has started, which must not approve or manage anything."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePath

import psutil

from packhost.errors import PackhostError
from packhost.processes import INSPECTION_ERRORS
from packhost.state.hosts import running_hosts


def refuse_if_run_by_a_tool() -> None:
    if _hosts_among(psutil.Process().parents()):
        raise PackhostError("A tool ran this command, but only the user may, from a terminal of their own.")


def is_a_tools_connection(port: int, users_own: Collection[int] = ()) -> bool:
    """Whether a host, or a program under one, holds the TCP connection that comes from a local port. This blocks.

    The processes in `users_own`, with all that they have started, count as the user's although a host started them.
    """
    processes = list(psutil.process_iter())
    suspects = _families(_hosts_among(processes)) - _families(each for each in processes if each.pid in users_own)
    return any(_holds(process, port) for process in suspects)


def _families(tops: Iterable[psutil.Process]) -> set[psutil.Process]:
    found = set()
    for top in tops:
        with suppress(*INSPECTION_ERRORS):
            found |= {top, *top.children(recursive=True)}
    return found


def _holds(process: psutil.Process, port: int) -> bool:
    with suppress(*INSPECTION_ERRORS):
        return any(each.raddr and each.laddr.port == port for each in process.net_connections("tcp"))
    return False


def _hosts_among(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    recorded = {host.record["pid"] for host in running_hosts()}
    return [process for process in processes if process.pid in recorded or _has_a_hosts_command(process)]


def _has_a_hosts_command(process: psutil.Process) -> bool:
    # Not `ui`, which has a record: that command checks its own launchers, and those have its very words.
    try:
        words = process.cmdline()
    except INSPECTION_ERRORS:
        return False
    return any(PurePath(word).stem == "packhost" and after in ("serve", "call") for word, after in pairwise(words))
