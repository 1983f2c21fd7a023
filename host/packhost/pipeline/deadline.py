"""The stage that gives each pack its time, and no more. Time spent waiting for the user does not count."""

import asyncio
import time
from dataclasses import replace

from packhost.calls import Call, Caller, Json, Proceed, Stage
from packhost.errors import PackhostError
from packhost.hooks import hookimpl


@hookimpl
def packhost_stage() -> Stage:
    return enforce_deadline


async def enforce_deadline(call: Call, proceed: Proceed) -> Json:
    clock = _Clock(call.caller, call.timeout)
    if call.caller.can_be_asked:
        call = replace(call, caller=replace(call.caller, ask=clock.ask))
    # In a task of its own, so that a pack which ignores cancellation is left behind and not waited for.
    work = asyncio.ensure_future(proceed(call))
    try:
        while not work.done() and (left := clock.left()) > 0:
            await asyncio.wait([work], timeout=max(left, 0.01))
    finally:
        unfinished = work.cancel()
    if unfinished:
        raise PackhostError(
            f'The pack "{call.namespace}" timed out after {call.timeout:g} s. Part of the work may have been done, '
            f"so check before you retry. To allow longer, raise timeout under [packs.{call.namespace}]."
        )
    return work.result()


class _Clock:
    """Counts down, except while the caller has a question to answer."""

    def __init__(self, caller: Caller, seconds: float) -> None:
        self._caller = caller
        self._left, self._as_of = seconds, time.monotonic()
        self._open_questions = 0

    def left(self) -> float:
        now = time.monotonic()
        if not self._open_questions:
            self._left -= now - self._as_of
        self._as_of = now
        return self._left

    async def ask(self, method: str, params: Json | None) -> Json:
        self.left()
        self._open_questions += 1
        try:
            return await self._caller.ask(method, params)
        finally:
            self.left()
            self._open_questions -= 1
