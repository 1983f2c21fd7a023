"""What a link to a mounted server does in either protocol era. Messages pass whole."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import event_from_wire
from mcp.types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    LOG_LEVEL_META_KEY,
    METHOD_NOT_FOUND,
    PROTOCOL_VERSION_META_KEY,
)

from packhost.calls import Caller, Json
from packhost.errors import PackhostError
from packhost.packs.link import Announce, Listing, list_all
from packhost.packs.mounted.audience import Audience
from packhost.packs.mounted.connection import Connection
from packhost.packs.mounted.definitions import LISTS, usable
from packhost.packs.mounted.greeting import Greeting
from packhost.packs.mounted.traffic import Exchange, Outbox, Traffic

logger = logging.getLogger(__name__)

_ENVELOPE = {PROTOCOL_VERSION_META_KEY, CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, LOG_LEVEL_META_KEY}


@dataclass(frozen=True)
class Setting:
    """What a relay is made from."""

    connection: Connection
    greeting: Greeting
    audience: Audience
    announce: Announce
    blank_listing: Listing


class Relay(ABC):
    def __init__(self, setting: Setting) -> None:
        self.warnings: list[str] = []
        self._connection, self._greeting = setting.connection, setting.greeting
        self._audience, self._announce = setting.audience, setting.announce
        self._blank_listing = setting.blank_listing
        self._traffic = Traffic()
        self._audience_outbox = Outbox()
        self._tools: dict[str, Json] = {}
        self._connection.on_notification = self._hear

    @abstractmethod
    async def watch(self, uris: Set[str]) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Stop whatever runs in the background."""

    @abstractmethod
    async def _send(self, method: str, params: Json, caller: Caller) -> Json:
        """One request, in the server's era."""

    @abstractmethod
    async def _exchange(self, method: str, params: Json, caller: Caller) -> Json:
        """A caller's request from start to end, with the result in the caller's era."""

    async def describe(self) -> Listing:
        lists: Json = {}
        warnings: list[str] = []
        for field, (capability, method, key) in LISTS.items():
            items = []
            if self._greeting.capabilities.get(capability) is not None:
                try:
                    items = await list_all(partial(self._list_page, method), key)
                except MCPError as error:
                    if field == "tools" and error.code != METHOD_NOT_FOUND:
                        raise PackhostError(f"It could not list its tools: {error}") from None
                    if error.code != METHOD_NOT_FOUND:
                        warnings.append(f"It could not list its {field}: {error}")
            lists[field] = usable(field, items, warnings)
        self.warnings, self._tools = warnings, {tool["name"]: tool for tool in lists["tools"]}
        return replace(self._blank_listing, instructions=self._greeting.instructions, **lists)

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        meta = {key: value for key, value in (params.get("_meta") or {}).items() if key not in _ENVELOPE}
        exchange = Exchange(caller, meta.get("progressToken"))
        if exchange.progress_token is not None:
            meta["progressToken"] = exchange.token
        await self._traffic.enter(exchange)
        try:
            return await self._exchange(method, params | {"_meta": meta}, caller)
        finally:
            self._traffic.leave(exchange)
            await exchange.outbox.flush()

    async def _list_page(self, method: str, params: Json) -> Json:
        return await self._send(method, params, self._audience.caller)

    def _offers(self, capability: str, feature: str) -> bool:
        declared = self._greeting.capabilities.get(capability)
        return isinstance(declared, dict) and bool(declared.get(feature))

    def _hear(self, method: str, params: Json) -> None:
        if event := event_from_wire(method, params):
            self._announce(event)
        elif method == "notifications/progress":
            token = params.get("progressToken")
            exchange = self._traffic.exchanges.get(token) if isinstance(token, int) else None
            if exchange and exchange.progress_token is not None:
                exchange.outbox.post(exchange.caller, method, params | {"progressToken": exchange.progress_token})
        else:
            try:
                exchange = self._traffic.named_by_transport() or self._traffic.likeliest()
            except PackhostError:
                logger.info("%s: %s", method, params)
                return
            if exchange:
                exchange.outbox.post(exchange.caller, method, params)
            else:
                self._audience_outbox.post(self._audience.caller, method, params)
