"""The link to a mounted server. It gathers the server's lists, and leaves all else to a relay."""

import asyncio
from collections.abc import Set
from dataclasses import replace

from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND

from packhost import Call, Json, PackhostError, Stage
from packhost.bulk import is_large
from packhost.packs.interface import Link, Listing, list_all
from packhost.protocol.aliases import Aliases
from packhost.protocol.definitions import LISTS, usable
from packhost.protocol.eras import Era
from packhost.protocol.upstream.connection import Failure
from packhost.protocol.upstream.relay import Relay
from packhost.threads import run_in_thread_if

SIDE_LIST_TIMEOUT = 2.0


class MountedLink(Link):
    def __init__(self, relay: Relay, last: Listing, stage: Stage | None = None) -> None:
        """Wrap a relay. `last` is the server's previous listing, updated with what is known of this start.

        Each call passes through `stage`, if there is one.
        """
        self._relay, self._last, self._stage = relay, last, stage
        self._aliases = Aliases()
        self.era = Era.HANDSHAKE if relay.greeting.is_handshake else Era.MODERN
        self.offers_resources = relay.greeting.capabilities.get("resources") is not None

    async def describe(self) -> Listing:
        """List everything. A call waits for this, so only the tools must answer, and the rest get little time."""
        await self._relay.before_listing()
        warnings: list[str] = []
        fields = [field for field in LISTS if getattr(self._last, field) is not None]
        found = await asyncio.gather(*(self._list(field, warnings) for field in fields), return_exceptions=True)
        if failure := next((each for each in found if isinstance(each, BaseException)), None):
            raise failure
        lists: Json = dict(zip(fields, found, strict=True))
        self._last = replace(self._last, instructions=self._relay.greeting.instructions, **lists)
        self._relay.tools, self.warnings = self._last.tools_by_name, warnings
        self._relay.listed.set()
        listing, aliases = self._last, Aliases()
        tools = await run_in_thread_if(is_large(listing.tools), aliases.publish, listing.tools, warnings)
        self._aliases = aliases
        return replace(listing, tools=tools)

    async def request(self, call: Call) -> Json:
        return await (self._stage(call, self._send) if self._stage else self._send(call))

    async def _send(self, call: Call) -> Json:
        result = await self._relay.request(call.method, self._aliases.restore(call).params, call.caller)
        if call.method == "resources/list":
            items = result.get("resources") or []
            result["resources"] = await run_in_thread_if(is_large(items), usable, "resources", items, [])
        return result

    async def watch(self, uris: Set[str]) -> None:
        await self._relay.watch(uris)

    async def answer_probe(self) -> None:
        await self._relay.answer_probe()

    def roots_changed(self) -> None:
        self._relay.roots_changed()

    async def _list(self, field: str, warnings: list[str]) -> list[Json] | None:
        (capability, method, key), relay = LISTS[field], self._relay
        if relay.greeting.capabilities.get(capability) is None:
            return []
        try:
            async with asyncio.timeout(None if field == "tools" else SIDE_LIST_TIMEOUT):
                items = await list_all(lambda params: relay.send(method, params, relay.client()), key)
            return await run_in_thread_if(is_large(items), usable, field, items, warnings)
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
