"""The host's own process: its standard streams, its event loop and its end."""

import os
import signal
import sys
import threading
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from packhost import reaper

EXIT_PATIENCE = 1.0


@dataclass(frozen=True)
class Stdio:
    """Private descriptors for what were standard input and output."""

    input: int
    output: int


def claim_stdio() -> Stdio:
    """Take the standard streams for good, before any pack is imported.

    From here on, whatever a pack or its children print goes to stderr, and whatever they read is empty.
    """
    claimed = Stdio(os.dup(0), os.dup(1))
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform == "win32":
        from mcp.os.win32.utilities import rebind_std_handle_to_fd

        rebind_std_handle_to_fd(0)
        rebind_std_handle_to_fd(1)
    return claimed


def run_to_exit(main: Coroutine[Any, Any, int]) -> int:
    """Run `main` until it ends or a signal cancels it, and see that nothing outlasts it. Return the exit status."""
    import asyncio

    async def supervise() -> int:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(main)
        status = 1

        def interrupt(number: int, _: object) -> None:
            nonlocal status
            status = 128 + number
            if not task.cancelling():
                loop.call_soon_threadsafe(task.cancel)

        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), interrupt)
        try:
            status = await task
        except asyncio.CancelledError:
            pass
        finally:
            reaper.end_descendants()
            # A pack's thread or task could keep Python from exiting.
            deadline = threading.Timer(EXIT_PATIENCE, os._exit, [status])
            deadline.daemon = True
            deadline.start()
        return status

    if sys.platform == "win32":
        return asyncio.run(supervise())
    import uvloop

    return uvloop.run(supervise())
