"""The link to a server from before 2026-07-28, which holds a session and sends requests of its own."""

import asyncio
from collections.abc import Set
from contextlib import suppress

from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types import INVALID_PARAMS

from packhost.calls import Caller, Json
from packhost.errors import PackhostError
from packhost.packs.link import Listing
from packhost.packs.mounted.relay import Relay, Setting
from packhost.packs.mounted.traffic import Exchange

RESOURCE_NOT_FOUND = -32002
ROOTS_PATIENCE = 2.0
ROOTS_SETTLING = 0.05


class HandshakeRelay(Relay):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._options: CallOptions = {"headers": {MCP_PROTOCOL_VERSION_HEADER: self._greeting.version}}
        self._log_level: str | None = None
        self._subscribed: set[str] = set()
        self._subscribing = asyncio.Lock()
        self._listed = asyncio.Event()
        self._roots_asked: asyncio.Future[None] | None = None
        self._roots_notice: asyncio.Task[None] | None = None
        self._connection.on_request = self._answer
        self._audience.roots_listeners.add(self._roots_changed)

    def close(self) -> None:
        self._audience.roots_listeners.discard(self._roots_changed)

    async def describe(self) -> Listing:
        listing = await super().describe()
        self._listed.set()
        return listing

    async def watch(self, uris: Set[str]) -> None:
        if self._offers("resources", "subscribe"):
            async with self._subscribing:
                for uri in self._subscribed - uris:
                    self._subscribed.remove(uri)
                    with suppress(MCPError):
                        await self._send("resources/unsubscribe", {"uri": uri}, self._audience.caller)
                new, self._subscribed = uris - self._subscribed, set(uris)
                asks = (self._send("resources/subscribe", {"uri": uri}, self._audience.caller) for uri in new)
                # A refusal is raised, but only once the other subscriptions are in place.
                for refusal in await asyncio.gather(*asks, return_exceptions=True):
                    if isinstance(refusal, BaseException):
                        raise refusal

    async def _send(self, method: str, params: Json, caller: Caller) -> Json:
        return await self._connection.request(method, params, self._options)

    async def _exchange(self, method: str, params: Json, caller: Caller) -> Json:
        if self._roots_asked and not self._roots_asked.done():
            await asyncio.wait([self._roots_asked], timeout=ROOTS_PATIENCE)
        if caller.log_level not in (None, self._log_level) and "logging" in self._greeting.capabilities:
            self._log_level = caller.log_level
            with suppress(MCPError):
                await self._send("logging/setLevel", {"level": caller.log_level}, caller)
        try:
            if method == "tools/call" and self._needs_task(params["name"]):
                return await self._call_as_task(params, caller)
            return await self._send(method, params, caller)
        except MCPError as error:
            if caller.is_modern and method == "resources/read" and error.code == RESOURCE_NOT_FOUND:
                raise MCPError(INVALID_PARAMS, error.message, error.data) from None
            raise

    def _needs_task(self, tool: str) -> bool:
        execution = self._last.tools_by_name.get(tool, {}).get("execution")
        return isinstance(execution, dict) and execution.get("taskSupport") == "required"

    async def _call_as_task(self, params: Json, caller: Caller) -> Json:
        """The server refuses a plain call to this tool, so the host makes the task and waits for its result."""
        created = await self._send("tools/call", params | {"task": {}}, caller)
        if "task" not in created:
            return created
        task = {"taskId": created["task"]["taskId"]}
        try:
            return await self._send("tasks/result", task, caller)
        except asyncio.CancelledError:
            with suppress(MCPError, PackhostError, TimeoutError):
                await asyncio.wait_for(self._send("tasks/cancel", task, caller), 1)
            raise

    async def _answer(self, method: str, params: Json | None) -> Json:
        if exchange := self._traffic.named_by_transport():
            return await _ask(exchange, method, params)
        if self._traffic.exchanges:
            self._traffic.note_question()
        elif method == "roots/list":
            return await self._ask_for_roots(params)
        exchange = self._traffic.likeliest()
        return await (_ask(exchange, method, params) if exchange else self._audience.caller.ask(method, params))

    async def _ask_for_roots(self, params: Json | None) -> Json:
        """Servers ask as they start. The call that started one waits, so that it runs with the roots in place."""
        loop = asyncio.get_running_loop()
        self._roots_asked = asked = loop.create_future()
        try:
            if not self._audience.caller.is_modern:
                return await self._audience.caller.ask("roots/list", params)
            # A modern client can be asked only in the course of a call, and none can come before the listing.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._listed.wait(), ROOTS_PATIENCE)
            while not (exchange := self._traffic.likeliest()):
                if not self._listed.is_set():
                    raise PackhostError("The client can be asked for its roots only during a call.")
                await self._traffic.change()
            return await _ask(exchange, "roots/list", params)
        finally:
            loop.call_later(ROOTS_SETTLING, asked.set_result, None)

    def _roots_changed(self) -> None:
        notice = self._connection.notify("notifications/roots/list_changed", self._options)
        self._roots_notice = asyncio.create_task(notice)


async def _ask(exchange: Exchange, method: str, params: Json | None) -> Json:
    exchange.open_questions += 1
    try:
        await exchange.outbox.flush()
        return await exchange.caller.ask(method, params)
    finally:
        exchange.open_questions -= 1
