"""What a link to a mounted server does in either protocol era. Messages pass whole."""

import asyncio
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
from packhost.packs.mounted.connection import Connection, Failure
from packhost.packs.mounted.definitions import LISTS, usable
from packhost.packs.mounted.greeting import Greeting
from packhost.packs.mounted.traffic import Exchange, Outbox, Traffic

logger = logging.getLogger(__name__)

SIDE_LIST_PATIENCE = 2.0
_ENVELOPE = {PROTOCOL_VERSION_META_KEY, CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, LOG_LEVEL_META_KEY}


@dataclass(frozen=True)
class Setting:
    """What a relay is made from."""

    connection: Connection
    greeting: Greeting
    audience: Audience
    announce: Announce
    last: Listing
    """What it listed before, with all that is known of this start."""


class Relay(ABC):
    def __init__(self, setting: Setting) -> None:
        self.warnings: list[str] = []
        self._connection, self._greeting = setting.connection, setting.greeting
        self._audience, self._announce = setting.audience, setting.announce
        self._last = setting.last
        self._traffic = Traffic()
        self._audience_outbox = Outbox()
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
        """Only the tools must answer. A call waits for this, so the other lists get little time."""
        warnings: list[str] = []
        fields = [field for field in LISTS if getattr(self._last, field) is not None]
        found = await asyncio.gather(*(self._list(field, warnings) for field in fields), return_exceptions=True)
        if failure := next((each for each in found if isinstance(each, BaseException)), None):
            raise failure
        lists: Json = dict(zip(fields, found, strict=True))
        self._last = replace(self._last, instructions=self._greeting.instructions, **lists)
        self.warnings = warnings
        return self._last

    async def _list(self, field: str, warnings: list[str]) -> list[Json] | None:
        capability, method, key = LISTS[field]
        if self._greeting.capabilities.get(capability) is None:
            return []
        try:
            async with asyncio.timeout(None if field == "tools" else SIDE_LIST_PATIENCE):
                return usable(field, await list_all(partial(self._list_page, method), key), warnings)
        except (MCPError, PackhostError, TimeoutError) as error:
            if isinstance(error, MCPError) and error.code == METHOD_NOT_FOUND:
                return []
            if field == "tools":
                if isinstance(error, MCPError):
                    raise PackhostError(f"It could not list its tools: {error}") from None
                raise
            if field == "resources" and not isinstance(error, MCPError | Failure):
                return None  # Too many or too slow to hold, so clients page through them at the server.
            warnings.append(f"It could not list its {field}: {str(error) or 'that took too long'}")
            return getattr(self._last, field)  # type: ignore[no-any-return]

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
        if method == "resources/list":
            result["resources"] = usable("resources", result.get("resources") or [], [])
        return result if caller.is_modern else self._for_handshake_era(method, params, result)

    def _for_handshake_era(self, method: str, params: Json, result: Json) -> Json:
        """Structured content that is not an object goes under `result`, as its published schema says."""
        if method != "tools/call" or "structuredContent" not in result:
            return result
        value, schema = (
            result["structuredContent"],
            self._last.tools_by_name.get(params["name"], {}).get("outputSchema"),
        )
        is_object = isinstance(value, dict) and (schema is None or schema.get("type") == "object")
        return result if is_object else result | {"structuredContent": {"result": value}}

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
