"""Threads for sync tools: one for each that is running, so that no number of blocked tools stalls another.

The SDK uses anyio's pool, which has 40 threads and takes four turns of the event loop for each call.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

import anyio
import anyio.lowlevel
from anyio._core._eventloop import threadlocals

MAX_IDLE = 8

_idle: list[SimpleQueue[Callable[[], Callable[[], None]]]] = []


async def run_in_thread(function: Callable[..., Any], /, **arguments: Any) -> Any:
    """Cancelling this leaves the function running, though `anyio.from_thread.check_cancelled` tells it."""
    loop, token, scope = asyncio.get_running_loop(), anyio.lowlevel.current_token(), anyio.CancelScope()
    outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()
    context = contextvars.copy_context()

    def settle(value: Any, error: BaseException | None) -> None:
        if not outcome.cancelled():
            outcome.set_result((value, error))

    def job() -> Callable[[], Any]:
        # What `anyio.from_thread` looks for, and with it a sync tool reports progress.
        threadlocals.current_token, threadlocals.current_cancel_scope = token, scope
        try:
            return partial(loop.call_soon_threadsafe, settle, context.run(function, **arguments), None)
        except BaseException as error:
            return partial(loop.call_soon_threadsafe, settle, None, error)

    _free_worker().put(job)
    try:
        value, error = await outcome
    except asyncio.CancelledError:
        scope.cancel()
        raise
    if error is not None:
        raise error
    return value


def _free_worker() -> SimpleQueue[Any]:
    with suppress(IndexError):
        return _idle.pop()
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_work, args=[jobs], name="packhost tool", daemon=True).start()
    return jobs


def _work(jobs: SimpleQueue[Any]) -> None:
    staying = True
    while staying:
        report = jobs.get()()
        # Idle before reporting, so that the caller's next call finds this thread.
        if staying := len(_idle) < MAX_IDLE:
            _idle.append(jobs)
        with suppress(RuntimeError):  # The loop has closed.
            report()
        del report
