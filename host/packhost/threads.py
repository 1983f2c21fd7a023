"""Threads for blocking work. There is no pool to use up, so no amount of blocked work can delay other work."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import Any, ParamSpec, TypeVar

import anyio.from_thread
import anyio.to_thread

__all__ = ["run_in_thread", "run_in_thread_if", "start_thread", "wait_for"]

P = ParamSpec("P")
T = TypeVar("T")

_CANCELLATION_POLL = 0.02


async def run_in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Await a blocking function. If this is cancelled, `anyio.from_thread.check_cancelled` tells the function so."""
    scope, no_limit = anyio.CancelScope(), anyio.CapacityLimiter(math.inf)
    try:
        with scope:
            work = partial(function, *args, **kwargs)
            result = await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=no_limit)
    except asyncio.CancelledError:
        scope.cancel()  # anyio does not pass asyncio's own cancellation on to the thread.
        raise
    return result


async def run_in_thread_if(is_slow: bool, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Await a function whose time depends on its input. For a small input, a thread would cost more than the work."""
    return await run_in_thread(function, *args, **kwargs) if is_slow else function(*args, **kwargs)


def start_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> futures.Future[T]:
    """Start a blocking function from sync code. The process does not wait for it when it exits."""
    future = futures.Future[T]()

    def run() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="packhost worker", daemon=True).start()
    return future


def wait_for(future: futures.Future[Any], timeout: float | None = None) -> bool:
    """Block a sync tool until a thread has ended, and say whether it did in time. A cancelled call raises."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while not futures.wait([future], min(_CANCELLATION_POLL, deadline - time.monotonic())).done:
        anyio.from_thread.check_cancelled()
        if time.monotonic() >= deadline:
            return False
    return True
