"""Answers requests in published names, by sending them down the pipeline in a pack's own."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND

from packhost.calls import LOCAL, Call, Caller, Grant, Json
from packhost.catalogue import Catalogue, Entry, Names, could_own
from packhost.config import Config
from packhost.errors import NotFound, PackhostError, did_you_mean
from packhost.host.jobs import Jobs
from packhost.host.roster import Roster, learn_secrets
from packhost.packs import Pack, Source, run_in_thread, send_to_the_end
from packhost.pipeline import Pipeline
from packhost.plugins import Plugins

MOST_LISTED = 100
"""Clients cap tools at 100 or 128."""
SEARCH_TOOLS = ("search", "read", "call")
"""The host's tools that are listed only in place of the packs'."""

_TOOLS, _PROMPTS = attrgetter("tools"), attrgetter("prompts")


class Host:
    """A name that leads nowhere raises `NotFound` or `Unavailable`, and any other protocol error `MCPError`."""

    def __init__(self, config: Config, own_tools: Callable[["Host"], Source]) -> None:
        self._plugins = Plugins()
        self.roster = Roster(config, self._plugins, own_tools(self))
        self.stages = Pipeline(self.pack)
        self.jobs = Jobs()
        self.broken_save: str | None = None
        self.pipeline = asyncio.create_task(self._load_pipeline())
        """Done once calls can be made."""

    @property
    def config(self) -> Config:
        return self.roster.config

    def reload_pipeline(self) -> None:
        self.pipeline = asyncio.create_task(self._load_pipeline())

    def pack(self, namespace: str) -> Pack:
        if not (pack := self.roster.packs.get(namespace)):
            raise PackhostError(f'The pack "{namespace}" has been removed from the config.')
        return pack

    def packs(self, grant: Grant) -> list[Pack]:
        return [pack for pack in self.roster.configured() if grant.covers(pack.namespace)]

    def problems(self) -> list[str]:
        """What is wrong, other than that a pack is down."""
        single = filter(None, [self.config.notice, self.broken_save, self.stages.problem])
        return [*single, *self.roster.mistakes.values(), *self.roster.catalogue.problems]

    def is_searched(self) -> bool:
        """Whether clients are given the host's tools in place of the packs'."""
        mode, entries = self.config.host.tools, self.roster.catalogue.tools.entries
        unlisted = len(SEARCH_TOOLS) + (not self.config.host.run)
        return mode == "search" or (mode == "auto" and len(entries) - unlisted > MOST_LISTED)

    def offers_scripts(self) -> bool:
        return self.is_searched() if self.config.host.run is None else self.config.host.run

    async def catalogue(self) -> Catalogue:
        """The catalogue, once packs with no cached listing have had their time to start."""
        await asyncio.gather(*(pack.start_for_listing() for pack in self.roster.unlisted()))
        return self.roster.catalogue

    async def find_tool(self, name: str, grant: Grant = LOCAL) -> Entry:
        return await self._find(_TOOLS, name, grant)

    async def call_tool(self, params: Json, caller: Caller) -> Json:
        name = params["name"]
        try:
            entry = await self._find(_TOOLS, name, caller.grant)
        except PackhostError:
            call = Call("tools/call", "", {"name": name}, caller, 0, name, {"decision": "not found"})
            self.stages.audit.note(call, time.time(), "error")
            raise
        return await self.send("tools/call", entry.namespace, params | {"name": entry.name}, caller, name)

    async def call_tool_to_the_end(self, params: Json, caller: Caller, so_far: Json | None = None) -> Json:
        """For when no client is there to retry: a pack's questions go to `caller.ask`."""
        return await send_to_the_end(partial(self.call_tool, caller=caller), params, caller, so_far)

    async def get_prompt(self, params: Json, caller: Caller) -> Json:
        entry = await self._find(_PROMPTS, params["name"], caller.grant)
        return await self.send("prompts/get", entry.namespace, params | {"name": entry.name}, caller, params["name"])

    async def read_resource(self, params: Json, caller: Caller) -> Json:
        pack, uri = await self.find_resource(params["uri"], caller.grant)
        return await self.send("resources/read", pack.namespace, params | {"uri": uri}, caller, params["uri"])

    async def find_resource(self, uri: str, grant: Grant) -> tuple[Pack, str]:
        """The pack behind a published URI, and its own form of it."""
        namespace, own = self.roster.catalogue.uris.marked(uri) or (await self.catalogue()).uris.route(uri)
        if not grant.covers(namespace) or self.roster.catalogue.members[namespace].is_held_back:
            raise NotFound(f"Unknown resource: {uri}")
        return self.pack(namespace), own

    async def complete(self, params: Json, caller: Caller) -> Json:
        ref = params["ref"]
        if ref["type"] == "ref/prompt":
            entry = await self._find(_PROMPTS, ref["name"], caller.grant)
            namespace, ref = entry.namespace, ref | {"name": entry.name}
        else:
            pack, uri = await self.find_resource(ref["uri"], caller.grant)
            namespace, ref = pack.namespace, ref | {"uri": uri}
        try:
            return await self.send("completion/complete", namespace, params | {"ref": ref}, caller)
        except MCPError as error:
            # The host offers completion for all packs, so one without it has no suggestions.
            if error.code != METHOD_NOT_FOUND:
                raise
            return {"completion": {"values": []}}

    async def send(
        self, method: str, namespace: str, params: Json, caller: Caller, published: str = "", limit: float = math.inf
    ) -> Json:
        """Send a request in a pack's own names down the pipeline, and publish its result."""
        timeout = min(self.pack(namespace).table.timeout, limit)
        if not self.pipeline.done():
            await asyncio.shield(self.pipeline)
        result = await self.stages.send(Call(method, namespace, params, caller, timeout, published))
        return self.roster.catalogue.publish(namespace, result)

    async def _find(self, kind: Callable[[Catalogue], Names], name: str, grant: Grant) -> Entry:
        if entry := self._look_up(kind, name):
            return entry
        # Its pack may not be listed yet, or its cached listing may be out of date.
        packs = [pack for pack in self.roster.packs.values() if grant.covers(pack.namespace)]
        owners = [pack for pack in packs if pack.table.prefix and could_own(pack.namespace, name)]
        suspects = sorted(owners, key=lambda pack: -len(pack.namespace))[:1]
        suspects += [pack for pack in packs if not pack.table.prefix and pack.listing is None]
        for start in asyncio.as_completed([pack.start() for pack in suspects]):
            await start
            if entry := self._look_up(kind, name):
                return entry

        catalogue = self.roster.catalogue
        if clash := kind(catalogue).clashes.get(name):
            raise NotFound(clash)
        if down := next((pack for pack in suspects if pack.problem), None):
            raise down.unavailable()
        suggestion = did_you_mean(name, catalogue.visible(kind(catalogue), grant))
        raise NotFound(f'Unknown {kind(catalogue).kind} "{name[:200]}".{suggestion}')

    def _look_up(self, kind: Callable[[Catalogue], Names], name: str) -> Entry | None:
        catalogue = self.roster.catalogue
        return kind(catalogue).entries.get(name) or (
            catalogue.withheld_tools.entries.get(name) if kind is _TOOLS else None
        )

    async def _load_pipeline(self) -> None:
        await run_in_thread(partial(learn_secrets, self.config))
        await self.stages.load(self._plugins, self.config)
