"""Asks a client for its roots, in the way of its era. A client that fails to answer never holds up a call for long."""

import asyncio
import json
import math
import time
from contextlib import suppress

from mcp.shared.exceptions import MCPError

from packhost import Caller, Json, PackhostError
from packhost.protocol.eras import RETRY_KEYS, is_modern, is_retry

CALL_TIMEOUT = 5.0
"""Seconds after the question for which calls wait on the answer."""
LIST_TIMEOUT = 1.5
"""The same for lists, which some clients give up on sooner. A list that changes later is announced."""
SLOW_ANSWER = 2.0
"""Seconds past which an answer has probably needed the user's approval."""
QUIET_PERIOD = 600.0
"""Seconds for which a modern client is left alone after a slow answer, or none."""

_KEY = "packhost-roots"


def declares_roots(caller: Caller) -> bool:
    return caller.client_capabilities is not None and caller.client_capabilities.roots is not None


class ClientRoots:
    """What one client has said of its roots."""

    def __init__(self) -> None:
        self.answer: object = None
        """Its last answer to `roots/list`, unchecked: the SDK's model refuses the bare paths that Cursor sends."""
        self._outdated = True
        self._asked_at = self._quiet_until = -math.inf
        self._waiting = False
        self._answered = asyncio.Event()
        self._request: asyncio.Task[None] | None = None

    def changed(self) -> None:
        self._outdated = True

    def request(self, caller: Caller) -> asyncio.Task[None] | None:
        """Ask a client of the handshake era, unless its last answer still holds. Return the request if one is made."""
        if not self._outdated or is_modern(caller):
            return None
        self._outdated = False
        self._note_question()
        self._request = asyncio.create_task(self._ask(caller))
        return self._request

    async def wait(self, timeout: float) -> None:
        """Wait for the answer to an open question, until `timeout` seconds after it was asked."""
        if self._waiting and (left := self._asked_at + timeout - time.monotonic()) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), left)

    async def take_turn(self, params: Json, *, stateless: bool) -> Json | None:
        """Return the result that asks a modern client for its roots, or None if its call can now go on.

        That era has no notice of a change, so each call asks. The answer is taken out of the retry's `params`.
        A `stateless` client is not known from one request to the next, so its other retries are asked as well.
        """
        if _KEY in (params.get("inputResponses") or ()) or str(params.get("requestState")).startswith(_KEY):
            if self._waiting and time.monotonic() - self._asked_at > SLOW_ANSWER:
                self._quiet_until = time.monotonic() + QUIET_PERIOD
            self._note_answer(_take_answer(params))
            return None
        if (is_retry(params) and not stateless) or time.monotonic() < self._quiet_until:
            return None
        if self._waiting and self.answer is None:
            # This call either runs beside the first, or follows one that the client could not retry.
            await self.wait(CALL_TIMEOUT)
            if self._waiting:
                self._waiting, self._quiet_until = False, time.monotonic() + QUIET_PERIOD
            return None
        self._note_question()
        held = json.dumps({key: params[key] for key in RETRY_KEYS if key in params})
        question = {_KEY: {"method": "roots/list"}}
        return {"resultType": "input_required", "inputRequests": question, "requestState": _KEY + held}

    async def _ask(self, caller: Caller) -> None:
        answer = self.answer  # A failure says nothing new, so the project stays as it is.
        with suppress(MCPError, PackhostError, ValueError):
            answer = await caller.ask("roots/list", None)
        if self._request is asyncio.current_task():  # Otherwise the roots have changed again since.
            self._note_answer(answer)

    def _note_question(self) -> None:
        self._asked_at, self._waiting = time.monotonic(), True
        self._answered.clear()

    def _note_answer(self, answer: object) -> None:
        self.answer, self._waiting = answer, False
        self._answered.set()


def _take_answer(params: Json) -> object:
    """Take the roots out of a retry, and put back what the call carried before it was asked for them."""
    responses, state = (params.pop(key, None) for key in RETRY_KEYS)
    with suppress(ValueError, TypeError, RecursionError):
        held = json.loads(str(state).removeprefix(_KEY))
        params.update({key: held[key] for key in RETRY_KEYS if key in held})
    return (responses or {}).get(_KEY) or {}
