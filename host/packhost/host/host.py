"""Answers requests in published names, by sending them down the pipeline in a pack's own."""

import asyncio
import base64
import json
import logging
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from operator import attrgetter

import anyio.to_thread
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND
from pydantic import TypeAdapter

from packhost.calls import Call, Caller, Json
from packhost.catalogue import Catalogue, Entry, Names, could_own
from packhost.config import Config, ConfigWatcher
from packhost.errors import NotFound, PackhostError, did_you_mean, explain
from packhost.host.own_tools import build_own_tools
from packhost.host.roster import Roster
from packhost.packs import LIST_PATIENCE, BuiltinSource, Pack
from packhost.pipeline import Pipeline, load_pipeline
from packhost.plugins import Plugins

logger = logging.getLogger(__name__)

RELIST_PATIENCE = 0.5
WATCH_INTERVAL = 0.4
STOP_PATIENCE = 3.0

_TOOLS, _PROMPTS = attrgetter("tools"), attrgetter("prompts")
_CURSORS = TypeAdapter(dict[str, str])


class Host:
    """What does not exist is raised as `NotFound`, and any other protocol error as `MCPError`."""

    def __init__(self, config: Config) -> None:
        self._plugins = Plugins()
        self.roster = Roster(config, self._plugins, BuiltinSource(partial(build_own_tools, self.problems, self._packs)))
        self.pipeline = self._load_pipeline()
        self._broken_save: str | None = None

    @property
    def config(self) -> Config:
        return self.roster.config

    def problems(self) -> list[str]:
        """What is wrong, other than with one pack."""
        refusal = self.pipeline.result().problem if self.pipeline.done() else None
        return [
            *filter(None, [self.config.notice, self._broken_save, refusal]),
            *self.roster.mistakes.values(),
            *self.roster.catalogue.clashes,
        ]

    def instructions(self) -> str | None:
        # The first line only: the rest is what a server wrote to stderr.
        failures = [str(pack.unavailable()).partition("\n")[0] for pack in self._packs() if pack.problem]
        sections = [self.config.notice, *failures, *self.roster.catalogue.instructions()]
        return "\n\n".join(filter(None, sections)) or None

    async def follow(self, watcher: ConfigWatcher) -> None:
        """Apply each save of the config or of a script, until cancelled."""
        scripts = await asyncio.to_thread(self.roster.script_times)
        while True:
            await asyncio.sleep(WATCH_INTERVAL)
            try:
                if config := await asyncio.to_thread(watcher.saved):
                    self._broken_save, hooks = None, self.config.host.hooks
                    await self.roster.apply(config)
                    if config.host.hooks != hooks or (self.pipeline.done() and self.pipeline.result().problem):
                        self.pipeline = self._load_pipeline()
            except Exception as error:
                self._broken_save = f"The last good config stays in use. {explain(error)}"
                logger.error("%s", self._broken_save)
            before, scripts = scripts, await asyncio.to_thread(self.roster.script_times)
            if edited := [name for name, time in scripts.items() if before.get(name, time) != time]:
                await self.roster.apply(self.config, edited)

    async def catalogue(self) -> Catalogue:
        """The catalogue, once packs with no cached listing have had their time to start."""
        await asyncio.gather(*(pack.start_for_listing() for pack in self.roster.unlisted()))
        return self.roster.catalogue

    async def find_tool(self, name: str) -> Entry:
        return await self._find(_TOOLS, name)

    async def call_tool(self, params: Json, caller: Caller) -> Json:
        entry = await self._find(_TOOLS, params["name"])
        return await self._send("tools/call", entry.namespace, params | {"name": entry.name}, caller)

    async def get_prompt(self, params: Json, caller: Caller) -> Json:
        entry = await self._find(_PROMPTS, params["name"])
        return await self._send("prompts/get", entry.namespace, params | {"name": entry.name}, caller)

    async def read_resource(self, params: Json, caller: Caller) -> Json:
        pack, uri = await self.find_resource(params["uri"])
        return await self._send("resources/read", pack.namespace, params | {"uri": uri}, caller)

    async def find_resource(self, uri: str) -> tuple[Pack, str]:
        """The pack behind a published URI, and its own form of it."""
        catalogue = self.roster.catalogue
        namespace, own = catalogue.uris.marked(uri) or (await self.catalogue()).uris.route(uri)
        return self.roster.packs[namespace], own

    async def complete(self, params: Json, caller: Caller) -> Json:
        ref = params["ref"]
        if ref["type"] == "ref/prompt":
            entry = await self._find(_PROMPTS, ref["name"])
            namespace, ref = entry.namespace, ref | {"name": entry.name}
        else:
            pack, uri = await self.find_resource(ref["uri"])
            namespace, ref = pack.namespace, ref | {"uri": uri}
        try:
            return await self._send("completion/complete", namespace, params | {"ref": ref}, caller)
        except MCPError as error:
            # The host offers completion for all packs, so one without it has no suggestions.
            if error.code != METHOD_NOT_FOUND:
                raise
            return {"completion": {"values": []}}

    async def list_resources(self, params: Json, caller: Caller) -> Json:
        """A page from every pack. The cursor holds the cursors of those that have more."""
        await self.catalogue()
        cursors = _unpack_cursors(params["cursor"]) if params.get("cursor") else None
        packs = [pack for pack in self._packs() if cursors is None or pack.namespace in cursors]
        own_params = [params | {"cursor": cursors[pack.namespace]} if cursors else params for pack in packs]
        pages = await asyncio.gather(*map(partial(self._resource_page, caller), packs, own_params))
        result: Json = {"resources": [resource for page in pages for resource in page.get("resources", ())]}
        if more := {
            p.namespace: page["nextCursor"] for p, page in zip(packs, pages, strict=True) if page.get("nextCursor")
        }:
            result["nextCursor"] = base64.urlsafe_b64encode(json.dumps(more).encode()).decode()
        return result

    async def _resource_page(self, caller: Caller, pack: Pack, params: Json) -> Json:
        if pack.listing is None:
            return {}
        if pack.listing.resources is not None:
            if pack.link:  # Not every server announces its changes.
                await asyncio.wait([pack.list_again()], timeout=RELIST_PATIENCE)
            return self.roster.catalogue.publish(pack.namespace, {"resources": pack.listing.resources or []})
        try:
            return await self._send("resources/list", pack.namespace, params, caller, LIST_PATIENCE)
        except MCPError as error:
            logger.error('The resources of the pack "%s" are left out: %s', pack.namespace, error)
            return {}

    async def _find(self, kind: Callable[[Catalogue], Names], name: str) -> Entry:
        if entry := kind(self.roster.catalogue).entries.get(name):
            return entry
        # Its pack may not be listed yet, or its cached listing may be out of date.
        packs = self._packs()
        owners = [pack for pack in packs if pack.table.prefix and could_own(pack.namespace, name)]
        suspects = sorted(owners, key=lambda pack: -len(pack.namespace))[:1]
        suspects += [pack for pack in packs if not pack.table.prefix and pack.listing is None]
        starts = [asyncio.create_task(pack.start()) for pack in suspects]
        for start in asyncio.as_completed(starts):
            await start
            if name in kind(self.roster.catalogue).entries:
                break
        names = kind(self.roster.catalogue)
        if entry := names.entries.get(name):
            return entry
        if clash := names.clashes.get(name):
            raise NotFound(clash)
        for pack in suspects:
            if pack.problem:
                raise pack.unavailable()
        raise NotFound(f'Unknown {names.kind} "{name[:200]}".{did_you_mean(name, names.entries)}')

    async def _send(self, method: str, namespace: str, params: Json, caller: Caller, limit: float = math.inf) -> Json:
        timeout = min(self.roster.packs[namespace].table.timeout, limit)
        pipeline = self.pipeline.result() if self.pipeline.done() else await asyncio.shield(self.pipeline)
        result = await pipeline.send(Call(method, namespace, params, caller, timeout))
        return self.roster.catalogue.publish(namespace, result)

    async def _deliver(self, call: Call) -> Json:
        if not (pack := self.roster.packs.get(call.namespace)):
            raise PackhostError(f'The pack "{call.namespace}" has been removed from the config.')
        return await pack.request(call.method, call.params, call.caller)

    def _load_pipeline(self) -> asyncio.Task[Pipeline]:
        settings = self.config.host
        return asyncio.create_task(load_pipeline(self._plugins, settings.hooks, self._deliver, settings.timeout))

    def _packs(self) -> list[Pack]:
        return list(self.roster.packs.values())


@asynccontextmanager
async def open_host(config: Config) -> AsyncIterator[Host]:
    # The SDK runs sync resources and prompts in anyio's threads, where by default 40 blocked ones stall the rest.
    anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
    host = Host(config)
    announcer = asyncio.create_task(host.roster.announce_changes())
    try:
        yield host
    finally:
        host.pipeline.cancel()
        announcer.cancel()
        await asyncio.wait([host.pipeline, announcer, asyncio.create_task(host.roster.stop())], timeout=STOP_PATIENCE)


def _unpack_cursors(cursor: str) -> dict[str, str]:
    try:
        return _CURSORS.validate_json(base64.urlsafe_b64decode(cursor))
    except ValueError:
        raise MCPError(INVALID_PARAMS, "This cursor did not come from this host.") from None
