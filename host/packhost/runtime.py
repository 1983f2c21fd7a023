"""The host's own process: its event loop and its end."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

from packhost.processes import adopting_children

EXIT_TIMEOUT = 1.0
SWITCH_INTERVAL = 0.0005
"""Seconds for which a busy thread may keep the interpreter lock. Another call waits that long at each system call."""
IDLE_CHECK_INTERVAL = 2.0
MAX_POSTPONEMENTS = 30
"""How many checks in a row may find the process busy before a full collection that is due is made all the same."""

# Every thread waits for a collection, so the young ones are kept short, and a full one is left for an idle moment.
_COLLECTION_THRESHOLDS = (20_000, 1, 500)
_FULL_COLLECTION_DUE = 10
_IDLE_SHARE = 0.02


def run_to_exit(main: Coroutine[Any, Any, int], *, adopt_children: bool = True) -> int:
    """Run `main` until it ends or a signal cancels it, and see that nothing outlasts it. Return the exit status."""
    if sys.platform == "win32":
        loop = asyncio.new_event_loop()
    else:
        import uvloop

        loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    # The default has a handful of threads, which one pack's `asyncio.to_thread` calls could take from all others.
    loop.set_default_executor(ThreadPoolExecutor(max_workers=10_000))
    # What has been imported stays, so no collection need visit it. Most of a call's objects die before the next.
    gc.freeze()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    _collect_when_idle(loop, used_before=0)
    sys.setswitchinterval(SWITCH_INTERVAL)
    task, status = loop.create_task(main), 1

    def interrupt(number: int, _: object) -> None:
        nonlocal status
        if status == 1 and not task.done():
            status = 128 + number
            loop.call_soon_threadsafe(task.cancel)

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), interrupt)
    with adopting_children() if adopt_children else nullcontext():
        while not task.done():
            try:
                loop.run_until_complete(asyncio.wait([task]))
            except (SystemExit, KeyboardInterrupt) as error:
                # asyncio lets these out of any task, and a pack's background task must not end the host.
                logging.getLogger(__name__).error("A task raised %r, which is ignored.", error)
    if not task.cancelled() and task.exception() is None:
        status = task.result()
    # A pack's thread could keep Python from exiting.
    deadline = threading.Timer(EXIT_TIMEOUT, os._exit, [status])
    deadline.daemon = True
    deadline.start()
    logging.getLogger("asyncio").disabled = True  # It would complain of tasks that were left behind on purpose.
    return status if task.cancelled() else task.result()


def _collect_when_idle(loop: asyncio.AbstractEventLoop, used_before: float, postponed: int = 0) -> None:
    """Keep checking whether a full garbage collection is due, and make it once the process has little else to do."""
    is_idle = time.process_time() - used_before < _IDLE_SHARE * IDLE_CHECK_INTERVAL
    is_due = gc.get_count()[2] >= _FULL_COLLECTION_DUE
    postpones = is_due and not is_idle and postponed < MAX_POSTPONEMENTS
    if is_due and not postpones:
        gc.collect()
    postponed = postponed + 1 if postpones else 0
    loop.call_later(IDLE_CHECK_INTERVAL, _collect_when_idle, loop, time.process_time(), postponed)
