"""Tells the user's own programs from those that a tool has started, which must not approve or manage anything."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePath

import psutil

from packhost.errors import PackhostError
from packhost.processes import INSPECTION_ERRORS, end

SERVING = ("serve", "call")
HOSTING = (*SERVING, "ui")
"""The commands that run tools."""


def refuse_if_run_by_a_tool(hosts: Collection[str] = HOSTING) -> None:
    if any(_runs(parent, hosts) for parent in psutil.Process().parents()):
        raise PackhostError("A tool ran this command, but only the user may, from a terminal of their own.")


def is_a_tools_connection(ports: tuple[int, int], users_own: Collection[int] = ()) -> bool:
    """Whether a host, or a program under one, holds the TCP connection from one local port to another. This blocks.

    Both ports count, since the system gives one source port to connections that go to different places.
    The processes in `users_own`, with all that they have started, count as the user's although a host started them.
    """
    # What launched this command has its words too, and may be the terminal that the browser was started from.
    processes = set(psutil.process_iter()) - set(psutil.Process().parents())
    hosts = _families(process for process in processes if _runs(process, HOSTING))
    suspects = hosts - _families(process for process in processes if process.pid in users_own)
    return any(_holds(process, ports) for process in suspects)


def stop_descendants(users_own: Collection[int]) -> None:
    """End the programs under this process, other than those in `users_own` and all that they have started."""
    end(lambda: _families(child for child in psutil.Process().children() if child.pid not in users_own))


def _families(tops: Iterable[psutil.Process]) -> set[psutil.Process]:
    found = set()
    for top in tops:
        with suppress(*INSPECTION_ERRORS):
            found |= {top, *top.children(recursive=True)}
    return found


def _holds(process: psutil.Process, ports: tuple[int, int]) -> bool:
    with suppress(*INSPECTION_ERRORS):
        return any(
            each.raddr and (each.laddr.port, each.raddr.port) == ports for each in process.net_connections("tcp")
        )
    return False


def _runs(process: psutil.Process, commands: Collection[str]) -> bool:
    try:
        words = process.cmdline()
    except INSPECTION_ERRORS:
        return False
    return any(PurePath(word).stem == "packhost" and after in commands for word, after in pairwise(words))
