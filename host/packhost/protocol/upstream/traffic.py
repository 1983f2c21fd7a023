"""The calls that a server is working on, and which of them its messages belong to.

Progress names its call. On stdio a log message or a question does not, so it goes to a caller only when no other
caller could be meant.
"""

import asyncio
import time
from collections import deque
from contextvars import ContextVar
from itertools import count

from packhost import Caller, Json, PackhostError
from packhost.protocol.streams import pause_in_a_flood

MAX_BACKLOG = 10_000
_SAME_MOMENT = 0.05

_tokens = count(1)
# The SDK's HTTP client hands on what arrives in a call's response in that call's context.
_own_exchange: ContextVar["Exchange | None"] = ContextVar("exchange", default=None)


class Outbox:
    """Notifications for one caller, sent in order without holding up the server's other messages."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Caller, str, Json]] = deque(maxlen=MAX_BACKLOG)
        self._sending: asyncio.Task[None] | None = None

    def post(self, caller: Caller, method: str, params: Json) -> None:
        self._waiting.append((caller, method, params))
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def flush(self) -> None:
        if self._sending:
            await self._sending

    async def _send(self) -> None:
        while self._waiting:
            caller, method, params = self._waiting.popleft()
            await caller.notify(method, params)
            await pause_in_a_flood()


class Exchange:
    """One request in flight."""

    def __init__(self, caller: Caller, name: str | None, progress_token: object) -> None:
        self.caller, self.name = caller, name
        self.progress_token = progress_token
        """The caller's own. Another caller may have chosen the same, so the server gets `token`."""
        self.token = next(_tokens)
        self.began = time.monotonic()
        self.open_questions = 0
        self.outbox = Outbox()


class Traffic:
    def __init__(self) -> None:
        self.exchanges: dict[object, Exchange] = {}
        self._askers: set[str | None] = set()
        """Tools and prompts that have been seen to ask."""
        self._take_turns = False
        """Set once the server has asked a question that did not say whose it was. Callers then never overlap."""
        self._changed = asyncio.Event()
        self._queue = asyncio.Lock()

    async def enter(self, exchange: Exchange) -> None:
        if self._take_turns:
            async with self._queue:
                while any(other.caller.id != exchange.caller.id for other in self.exchanges.values()):
                    await self.change()
        self.exchanges[exchange.token] = exchange
        _own_exchange.set(exchange)
        self._changed.set()

    def leave(self, exchange: Exchange) -> None:
        del self.exchanges[exchange.token]
        _own_exchange.set(None)
        self._changed.set()

    async def change(self) -> None:
        """Wait until a call begins or ends."""
        self._changed.clear()
        await self._changed.wait()

    def note_question(self) -> None:
        self._take_turns = True
        if len(names := {exchange.name for exchange in self.exchanges.values()}) == 1:
            self._askers |= names

    def named_by_transport(self) -> Exchange | None:
        exchange = _own_exchange.get()
        return exchange if exchange and exchange.token in self.exchanges else None

    def guess_exchange(self) -> Exchange | None:
        """Return the call that an unlabelled message most likely belongs to. Raise if callers overlap."""
        exchanges = list(self.exchanges.values())
        if len({exchange.caller.id for exchange in exchanges}) > 1:
            raise PackhostError("Several clients are calling at once, so it is not known whom to ask. Call again.")
        candidates = [exchange for exchange in exchanges if not exchange.open_questions] or exchanges
        candidates = [exchange for exchange in candidates if exchange.name in self._askers] or candidates
        # A question tends to come soon after its call, and calls that came together ask in order.
        return next((each for each in candidates if candidates[-1].began - each.began < _SAME_MOMENT), None)
