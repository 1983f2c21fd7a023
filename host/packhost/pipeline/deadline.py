"""The stage that enforces a pack's timeout. Time spent waiting for the user does not count."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from packhost import Call, Caller, Json, PackhostError, Proceed
from packhost.packs.pack import FindPack


class _Clock:
    """A clock that is paused while a question to the client is unanswered."""

    def __init__(self) -> None:
        self._reading, self._as_of = 0.0, time.monotonic()
        self._open_questions = 0

    def read(self) -> float:
        now = time.monotonic()
        if not self._open_questions:
            self._reading += now - self._as_of
        self._as_of = now
        return self._reading

    async def ask(self, caller: Caller, method: str, params: Json | None) -> Json:
        self.read()
        self._open_questions += 1
        try:
            return await caller.ask(method, params)
        finally:
            self.read()
            self._open_questions -= 1


# One for all of a caller's calls to a pack, since an old server does not say which of them its question is for.
_clocks = WeakValueDictionary[tuple[str, str], _Clock]()


async def enforce_deadline(find_pack: FindPack, call: Call, proceed: Proceed) -> Json:
    await find_pack(call.namespace).recovered()  # An earlier call's hang is not counted against this one.
    now = time.monotonic
    if (caller := call.caller).can_be_asked:
        clock = _clocks.setdefault((caller.id, call.namespace), _Clock())
        now, call = clock.read, replace(call, caller=replace(caller, ask=partial(clock.ask, caller)))
    deadline = now() + call.timeout
    loop, wake = asyncio.get_running_loop(), asyncio.Event()

    async def run() -> Json:
        try:
            return await proceed(call)
        finally:
            wake.set()  # A turn of the event loop sooner than a wait for the task would end.

    # In a task of its own, so that a pack which ignores cancellation is left behind and not waited for.
    work = loop.create_task(run())
    try:
        while not work.done() and (left := deadline - now()) > 0:
            timer = loop.call_later(max(left, 0.01), wake.set)
            try:
                await wake.wait()
            finally:
                timer.cancel()
            wake.clear()
    finally:
        unfinished = work.cancel()
    if unfinished:
        raise PackhostError(
            f'The pack "{call.namespace}" timed out after {call.timeout:g} s. Part of the work may have been done, '
            f"so check before you retry. To allow longer, raise timeout under [packs.{call.namespace}]."
        )
    return work.result()
