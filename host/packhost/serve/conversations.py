"""Lets a pack ask a 2026-07-28 client something in the middle of a call.

That protocol has no requests from the server. So the call keeps running, the question goes out as an
`input_required` result, and the client's retry brings the answer and picks the same call up again.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count

from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS

from packhost.calls import Caller, Json
from packhost.errors import PackhostError
from packhost.serve.client import require_capability

ANSWER_PATIENCE = 600.0
MAX_WAITING = 1000

_STATE_PREFIX = "packhost:"


class Conversations:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[_Conversation, asyncio.TimerHandle]] = {}

    async def take_turn(self, handler: Callable[[Json, Caller], Awaitable[Json]], params: Json, caller: Caller) -> Json:
        state = params.get("requestState")
        if isinstance(state, str) and state.startswith(_STATE_PREFIX):
            conversation = self._resume(state, params, caller)
        else:
            conversation = _Conversation(handler, params, caller)
        try:
            questions = await conversation.next_questions()
            if questions and len(self._waiting) >= MAX_WAITING:
                raise PackhostError(f"{MAX_WAITING} calls are waiting for answers already. Try again later.")
        except BaseException:
            conversation.abandon()
            raise
        if not questions:
            return conversation.result()
        state = _STATE_PREFIX + secrets.token_urlsafe(16)
        self._waiting[state] = conversation, asyncio.get_running_loop().call_later(ANSWER_PATIENCE, self._expire, state)
        return {"resultType": "input_required", "inputRequests": questions, "requestState": state}

    def _resume(self, state: str, params: Json, caller: Caller) -> "_Conversation":
        if state not in self._waiting or self._waiting[state][0].subject != _subject(params, caller):
            raise MCPError(INVALID_PARAMS, "This requestState has expired, or belongs to another call.")
        conversation, expiry = self._waiting.pop(state)
        expiry.cancel()
        conversation.resume(params, caller)
        return conversation

    def _expire(self, state: str) -> None:
        self._waiting.pop(state)[0].abandon()


class _Conversation:
    """One call, across all the requests that carry it."""

    def __init__(self, handler: Callable[[Json, Caller], Awaitable[Json]], params: Json, caller: Caller) -> None:
        self.subject = _subject(params, caller)
        self._params, self._caller = params, caller
        self._questions: dict[str, tuple[Json, asyncio.Future[Json]]] = {}
        self._keys = count(1)
        self._news = asyncio.Event()
        self._closed = False
        self._work = asyncio.ensure_future(handler(params, replace(caller, notify=self._notify, ask=self._ask)))
        self._work.add_done_callback(lambda _: self._news.set())

    async def next_questions(self) -> Json:
        """Those that are still open; none once the call has its result."""
        while not self._questions and not self._work.done():
            self._news.clear()
            await self._news.wait()
        return {key: question for key, (question, _) in self._questions.items()}

    def resume(self, params: Json, caller: Caller) -> None:
        self._params, self._caller = params, caller
        for key, answer in (params.get("inputResponses") or {}).items():
            if key in self._questions:
                self._questions.pop(key)[1].set_result(answer)

    def result(self) -> Json:
        self._closed = True
        return self._work.result()

    def abandon(self) -> None:
        self._closed = True
        self._work.cancel()
        while self._questions:
            self._questions.popitem()[1][1].set_exception(PackhostError("The client gave no answer."))

    async def _ask(self, method: str, params: Json | None) -> Json:
        require_capability(self._caller.client_capabilities, method)
        if self._closed:
            raise PackhostError("The call has ended, so the client can no longer be asked.")
        key, answer = str(next(self._keys)), asyncio.get_running_loop().create_future()
        self._questions[key] = {"method": method} | ({"params": params} if params else {}), answer
        self._news.set()
        try:
            result: Json = await answer
        finally:
            self._questions.pop(key, None)
        return result

    async def _notify(self, method: str, params: Json | None) -> None:
        if method == "notifications/progress":
            # Each request has a token of its own, or none.
            if (token := self._params["_meta"].get("progressToken")) is None:
                return
            params = (params or {}) | {"progressToken": token}
        await self._caller.notify(method, params)


def _subject(params: Json, caller: Caller) -> object:
    return caller.id, params.get("name"), params.get("uri"), params.get("arguments") or {}
