"""`Host`, the facade through which servers, commands and tests reach the packs, the catalogue and the pipeline."""

import asyncio
import math
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND
from mcp.types.methods import INPUT_REQUIRED_METHODS

from packhost.apps import is_for_model
from packhost.bulk import has_long_list
from packhost.calls import HOST_NAMESPACE, LOCAL, Call, Caller, Grant, Json
from packhost.config.config import Config
from packhost.config.tables import PackTable
from packhost.core.catalogue import Catalogue
from packhost.core.clients import Clients
from packhost.core.jobs import Jobs
from packhost.core.names import PublishedItem, could_own
from packhost.core.registry import PackRegistry
from packhost.core.views import VIEW_CALL_KEY, adapt_views, find_by_own_name
from packhost.environment import ProcessVariables
from packhost.errors import NotFound, PackhostError, did_you_mean
from packhost.packs.interface import Source
from packhost.packs.pack import Pack
from packhost.packs.revalidation import Revalidator
from packhost.pipeline.consent import ask_user
from packhost.pipeline.pipeline import Pipeline
from packhost.protocol.eras import send_until_complete
from packhost.threads import run_in_thread, run_in_thread_if

STOP_TIMEOUT = 3.0
MAX_LISTED = 100
"""The most tools that are listed before search takes their place. Clients cap tools at 100 or 128."""
SEARCH_TOOLS = ("search", "read", "call")
"""The host's tools that are listed only in place of the packs'."""
PROJECT_CHANGED = "The project changed before this call could run. Send it again if it is meant for the new one."


class Host:
    """A running host. It routes each request to a pack by its published name, and sends it down the pipeline.

    A name that leads nowhere raises `NotFound` or `Unavailable`. Any other protocol error raises `MCPError`.
    """

    def __init__(self, config: Config, host_tools: Callable[["Host", PackTable], Source]) -> None:
        self._variables = ProcessVariables()
        self._variables.set(config.host.env)
        self._registry = PackRegistry(config, partial(host_tools, self))
        self._pipeline = Pipeline(self.pack, lambda: self.config, self._deliver)
        self.events, self.kept_result, self.jobs = self._registry.events, self._pipeline.bounds.kept, Jobs()
        self.clients = Clients()
        self.broken_save: str | None = None
        """Why the config on disk is not the one in use, if a save has broken it."""
        self._earlier_projects: set[Path | None] = set()
        self._loading = asyncio.create_task(self._load_pipeline())
        self._announcing = asyncio.create_task(self._registry.announce_changes())
        self._revalidator = Revalidator(self.packs)
        self._revalidating = asyncio.create_task(self._revalidator.run())

    @property
    def config(self) -> Config:
        return self._registry.config

    @property
    def catalogue(self) -> Catalogue:
        """Return the current catalogue, without waiting for any pack to start."""
        return self._registry.catalogue

    @property
    def has_stale_packs(self) -> bool:
        """Whether a pack still runs under an earlier table, because its new one has a mistake."""
        return bool(self._registry.mistakes)

    def mistake_in(self, namespace: str) -> str | None:
        """Return why a pack still runs under an earlier table, if it does."""
        return self._registry.mistakes.get(namespace)

    async def ready(self) -> None:
        """Wait until the pipeline has loaded."""
        await asyncio.shield(self._loading)

    async def reconfigure(self, config: Config, edited: Collection[str] = ()) -> None:
        """Switch to another config, and restart the packs whose code has been `edited`."""
        old = self.config
        self._earlier_projects.add(old.session.project)
        self._variables.set(config.host.env)
        await self._registry.apply(config, edited)
        self.start_unlisted()
        self._revalidator.schedule()
        if config.hooks != old.hooks or self._pipeline.problem:
            await self.ready()  # Otherwise a slow load of the old stages could finish last, and win.
            self._loading = asyncio.create_task(self._load_pipeline())

    async def close(self) -> None:
        self.jobs.cancel_all()
        for task in (tasks := [self._loading, self._announcing, self._revalidating]):
            task.cancel()
        await asyncio.wait([*tasks, asyncio.create_task(self._registry.stop())], timeout=STOP_TIMEOUT)
        self._pipeline.audit.flush()
        self._variables.set({})

    def introduce(self, client: Caller) -> None:
        """Tell mounted servers from now on that they serve this client, since they shape their tools to it."""
        self._registry.client = client
        for pack in self.packs():
            pack.introduce(client)
        self._revalidator.schedule()

    def pack(self, namespace: str) -> Pack:
        if not (pack := self._registry.packs.get(namespace)):
            raise PackhostError(f'The pack "{namespace}" has been removed from the config.')
        return pack

    def packs(self, grant: Grant = LOCAL, *, with_own: bool = False) -> list[Pack]:
        """Return the configured packs that a grant covers, and if asked, the pack of the host's own tools."""
        packs = self._registry.packs.items()
        return [pack for name, pack in packs if grant.covers(name) and (with_own or name != HOST_NAMESPACE)]

    def unlisted(self) -> list[Pack]:
        """Return the packs that must start before they can be listed, other than those that lack a project."""
        packs = self._registry.packs.values()
        return [pack for pack in packs if pack.listing is None and not pack.table.missing_project]

    def start_unlisted(self) -> None:
        for pack in self.unlisted():
            pack.begin_start()

    def problems(self) -> list[str]:
        """Return a message for each current problem, other than a pack being down."""
        single = filter(None, [self.config.notice, self.broken_save, self._pipeline.problem])
        return [*single, *self._registry.mistakes.values(), *self.catalogue.problems]

    def is_searched(self) -> bool:
        """Whether clients are given the host's tools in place of the packs'."""
        mode, entries = self.config.host.tools, self.catalogue.tools.entries
        unlisted = len(SEARCH_TOOLS) + (not self.config.host.run)
        return mode == "search" or (mode == "auto" and len(entries) - unlisted > MAX_LISTED)

    def offers_scripts(self) -> bool:
        return self.is_searched() if self.config.host.run is None else self.config.host.run

    async def full_catalogue(self) -> Catalogue:
        """Return the catalogue, after giving the packs that have no cached listing a short time to start."""
        await asyncio.gather(*(pack.start_for_listing() for pack in self.unlisted()))
        return self.catalogue

    async def find_tool(self, name: str, grant: Grant = LOCAL) -> PublishedItem:
        return await self._find("tool", name, grant)

    async def call_tool(self, params: Json, caller: Caller) -> Json:
        name = params["name"]
        try:
            entry, is_from_view = await self._route_call(params, caller)
        except PackhostError as error:
            call = Call("tools/call", "", {"name": name}, caller, 0, name, {"decision": "not found"})
            self._pipeline.audit.note(call, time.time(), "error", str(error))
            raise
        if is_from_view:
            caller = replace(caller, bounded=False)
        return await self.send("tools/call", entry.namespace, params | {"name": entry.name}, caller, name)

    async def call_tool_until_complete(self, params: Json, caller: Caller, so_far: Json | None = None) -> Json:
        """Call a tool and return its final result, passing any request for input to `caller.ask`."""
        return await send_until_complete(partial(self.call_tool, caller=caller), params, caller, so_far)

    async def get_prompt(self, params: Json, caller: Caller) -> Json:
        entry = await self._find("prompt", params["name"], caller.grant)
        return await self.send("prompts/get", entry.namespace, params | {"name": entry.name}, caller, params["name"])

    async def read_resource(self, params: Json, caller: Caller) -> Json:
        pack, uri = await self.find_resource(params["uri"], caller.grant)
        result = await self.send("resources/read", pack.namespace, params | {"uri": uri}, caller, params["uri"])
        return adapt_views(self.catalogue, pack.namespace, result)

    async def find_resource(self, uri: str, grant: Grant) -> tuple[Pack, str]:
        """Return the pack that serves a published URI, and the URI as that pack knows it."""
        namespace, own = self.catalogue.uris.marked(uri) or (await self.full_catalogue()).uris.route(uri)
        if not grant.covers(namespace) or self.catalogue.members[namespace].is_held_back:
            raise NotFound(f"Unknown resource: {uri}")
        return self.pack(namespace), own

    async def complete(self, params: Json, caller: Caller) -> Json:
        ref = params["ref"]
        if ref["type"] == "ref/prompt":
            entry = await self._find("prompt", ref["name"], caller.grant)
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
        if not self._loading.done():
            await self.ready()
        pack = self.pack(namespace)
        call = Call(
            method,
            namespace,
            params,
            caller,
            min(pack.table.timeout, limit),
            published,
            annotations=(method == "tools/call" and pack.tool(params["name"]).get("annotations")) or {},
            budget=pack.table.budget,
            consent=partial(ask_user, pack.table),
        )
        result = await self._pipeline.send(call)
        return await run_in_thread_if(has_long_list(result), self.catalogue.publish, namespace, result)

    async def _deliver(self, call: Call) -> Json:
        """Hand a call to its pack, unless the host has left the caller's project while the call waited."""
        project = call.caller.session.project
        has_left = project != self.config.session.project and project in self._earlier_projects
        if has_left and call.method in INPUT_REQUIRED_METHODS:
            raise PackhostError(PROJECT_CHANGED)
        return await self.pack(call.namespace).request(call)

    async def _route_call(self, params: Json, caller: Caller) -> tuple[PublishedItem, bool]:
        """Return the tool that a call names, and whether the call is known to come from an App's view."""
        name = params["name"]
        try:
            entry = await self.find_tool(name, caller.grant)
        except NotFound:
            if caller.indirect or not (own := find_by_own_name(self.catalogue, name, caller.grant)):
                raise
            return own, True
        if is_for_model(entry.definition):
            return entry, not caller.indirect and VIEW_CALL_KEY in (params.get("_meta") or ())
        if caller.indirect:
            raise NotFound(f"{name} is only for the view of its App to call.")
        return entry, True

    async def _find(self, kind: Literal["tool", "prompt"], name: str, grant: Grant) -> PublishedItem:
        if entry := self.catalogue.find(kind, name):
            return entry
        # Its pack may not be listed yet, or its cached listing may be out of date.
        packs = self.packs(grant, with_own=True)
        owners = [pack for pack in packs if pack.table.prefix and could_own(pack.namespace, name)]
        suspects = sorted(owners, key=lambda pack: -len(pack.namespace))[:1]
        suspects += [pack for pack in packs if not pack.table.prefix and (pack.link or pack.listing is None)]
        for start in asyncio.as_completed([pack.start_and_list() for pack in suspects]):
            await start
            if entry := self.catalogue.find(kind, name):
                return entry
        if any(self._registry.packs.get(pack.namespace) is not pack for pack in suspects):
            return await self._find(kind, name, grant)  # A reload has replaced it while it started.

        names = self.catalogue.tools if kind == "tool" else self.catalogue.prompts
        if clash := names.clashes.get(name):
            raise NotFound(clash)
        if down := next((pack for pack in suspects if pack.problem), None):
            raise down.unavailable()
        if kind == "tool" and (setting := self.catalogue.setting_for(name, grant)):
            raise NotFound(f"{name} is off. The user can turn it on with {setting}.")
        disabled = (pack for pack in self.config.disabled if could_own(pack, name) and grant.covers(pack))
        if not owners and (off := next(disabled, None)):
            raise NotFound(f'The pack "{off}" is off. The user can turn it on with enabled = true under [packs.{off}].')
        suggestion = await run_in_thread(did_you_mean, name, self.catalogue.visible(names, grant))
        raise NotFound(f'Unknown {kind} "{name[:200]}".{suggestion}')

    async def _load_pipeline(self) -> None:
        await run_in_thread(self.config.learn_secrets)
        await self._pipeline.load(self._registry.plugins, self.config)
