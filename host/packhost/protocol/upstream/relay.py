"""The base of the two relays, which carry a caller's messages to a server and back, whole and in either era."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ServerEvent, event_from_wire
from mcp.types import LOG_LEVEL_META_KEY

from packhost import Caller, Json, PackhostError
from packhost.bulk import has_long_list
from packhost.protocol.eras import ENVELOPE_KEYS, structured_result_for
from packhost.protocol.upstream.connection import Connection, HttpRefusal
from packhost.protocol.upstream.greeting import Greeting, initialize
from packhost.protocol.upstream.sessions import check_session
from packhost.protocol.upstream.traffic import Exchange, Outbox, Traffic
from packhost.threads import run_in_thread_if

logger = logging.getLogger(__name__)

_ENVELOPE = {*ENVELOPE_KEYS, LOG_LEVEL_META_KEY}


@dataclass
class Relay(ABC):
    connection: Connection
    greeting: Greeting
    client: Callable[[], Caller]
    """A function that gives the client who hears what the server says or asks outside any call."""
    announce: Callable[[ServerEvent], None]

    def __post_init__(self) -> None:
        self.tools: dict[str, Json] = {}
        self.listed = asyncio.Event()
        self._traffic, self._client_outbox = Traffic(), Outbox()
        self.connection.on_notification = self._on_notification
        self.connection.on_refusal = self._on_refusal

    @abstractmethod
    async def watch(self, uris: Set[str]) -> None: ...

    @abstractmethod
    async def send(self, method: str, params: Json, caller: Caller) -> Json:
        """Send one request, in the server's era."""

    @abstractmethod
    async def _exchange(self, method: str, params: Json, caller: Caller) -> Json:
        """Carry a caller's request from start to end, however many requests that takes."""

    async def before_listing(self) -> None:
        """Make sure that no change to the server's lists can be missed from now on."""

    def roots_changed(self) -> None:
        """Tell the server that the client's roots have changed, if its era has such a notification."""

    def close(self) -> None:
        """Stop whatever runs in the background."""

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        meta = {key: value for key, value in (params.get("_meta") or {}).items() if key not in _ENVELOPE}
        exchange = Exchange(caller, params.get("name"), meta.get("progressToken"))
        if exchange.progress_token is not None:
            meta["progressToken"] = exchange.token
        await self._traffic.enter(exchange)
        try:
            result = await self._exchange(method, params | {"_meta": meta}, caller)
        finally:
            self._traffic.leave(exchange)
            await exchange.outbox.flush()
        if method != "tools/call":
            return result
        result = await run_in_thread_if(has_long_list(result), _without_unset, result)
        return structured_result_for(caller, self.tools.get(params["name"], {}), result)

    async def answer_probe(self) -> None:
        """Return once the server has answered something, even with an error."""

        async def ask(method: str) -> None:
            with suppress(MCPError, PackhostError):
                await self.send(method, {}, self.client())

        # Two, since some servers ignore a ping, and some are slow to list.
        lightest = "ping" if self.greeting.is_handshake else "server/discover"
        asks = [asyncio.create_task(ask(method)) for method in (lightest, "tools/list")]
        try:
            await asyncio.wait(asks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in asks:
                each.cancel()

    async def _on_refusal(self, refusal: HttpRefusal) -> None:
        # A modern server has no session to lose, but it may have been replaced by one that wants a handshake.
        if self.greeting.is_handshake or (refusal.status == 400 and not refusal.names_request):
            # Not a ping, which servers answer without a handshake.
            probe = partial(self.send, "tools/list", {}, self.client())
            await check_session(self.connection, probe, partial(initialize, self.connection, self.client()), refusal)

    def _offers(self, capability: str, feature: str) -> bool:
        declared = self.greeting.capabilities.get(capability)
        return isinstance(declared, dict) and bool(declared.get(feature))

    def _on_notification(self, method: str, params: Json) -> None:
        if event := event_from_wire(method, params):
            self.announce(event)
        elif method == "notifications/progress":
            token = params.get("progressToken")
            exchange = self._traffic.exchanges.get(token) if isinstance(token, int) else None
            if exchange and exchange.progress_token is not None:
                exchange.outbox.post(exchange.caller, method, params | {"progressToken": exchange.progress_token})
        else:
            try:
                exchange = self._traffic.named_by_transport() or self._traffic.guess_exchange()
            except PackhostError:
                logger.info("%s: %s", method, params)
                return
            if exchange:
                exchange.outbox.post(exchange.caller, method, params)
            else:
                self._client_outbox.post(self.client(), method, params)


def _without_unset(result: Json) -> Json:
    """Leave out the fields that a server has written as null for want of a value. Clients refuse such a result."""
    kept = {key: value for key, value in result.items() if value is not None or key not in ("isError", "_meta")}
    if "content" in kept and isinstance(blocks := kept["content"] or [], list):
        kept["content"] = [
            {key: value for key, value in block.items() if value is not None} if isinstance(block, dict) else block
            for block in blocks
        ]
    return kept
