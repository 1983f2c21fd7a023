"""The enabled packs and their catalogue, kept current."""

import asyncio
import logging
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import (
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)

from packhost.calls import HOST_NAMESPACE, Caller
from packhost.catalogue import Catalogue, Member
from packhost.config import Config, PackTable
from packhost.errors import ConfigError, explain
from packhost.host.paths import host_paths
from packhost.packs import (
    Audience,
    CommandSource,
    InstalledSource,
    Listing,
    Pack,
    ScriptSource,
    Source,
    UrlSource,
    modification_times,
)
from packhost.plugins import Plugins

logger = logging.getLogger(__name__)


class Roster:
    def __init__(self, config: Config, plugins: Plugins, own_tools: Source) -> None:
        self.config = config
        self.mistakes: dict[str, str] = {}
        """For each pack that a save left as it was, why."""
        self.audience = Audience()
        self.events = InMemorySubscriptionBus()
        """Changes, in published names and URIs."""
        self._plugins = plugins
        self._own_pack = Pack(_own_table(config), own_tools, self._on_change)
        self._retiring: dict[Pack, asyncio.Task[None]] = {}
        self._catalogue: Catalogue | None = None
        self._known_paths: list[Path] | None = None
        self._changes: asyncio.Queue[ServerEvent | None] = asyncio.Queue()
        self.packs = {name: self._new_pack(table) for name, table in config.packs.items()}
        """In the config's order, and then the host's own."""
        self.packs[HOST_NAMESPACE] = self._own_pack

    @property
    def catalogue(self) -> Catalogue:
        if self._catalogue is None:
            packs = self.packs.values()
            self._catalogue = Catalogue([Member(p.table, p.listing or Listing()) for p in packs])
        return self._catalogue

    def meet(self, caller: Caller) -> None:
        """Introduce mounted servers to this client from now on."""
        self.audience.caller = caller
        profile = self.audience.profile
        for pack in self.packs.values():
            pack.suit(profile)

    def configured(self) -> list[Pack]:
        return [pack for pack in self.packs.values() if pack is not self._own_pack]

    def unlisted(self) -> list[Pack]:
        """The packs that must start before they can be listed."""
        return [pack for pack in self.packs.values() if pack.listing is None]

    async def apply(self, config: Config, edited: Collection[str] = ()) -> None:
        """Add, remove or replace the packs whose tables have changed, and replace those whose scripts are `edited`."""
        await asyncio.to_thread(learn_secrets, config)
        kept: dict[str, Pack] = {}
        mistakes = {name: mistake for name, mistake in self.mistakes.items() if edited and name not in edited}
        for name, table in config.packs.items():
            if not (old := self.packs.get(name)):
                continue
            if old.table.runs_as(table) and name not in edited:
                old.table, kept[name] = table, old
            elif old.listing and (mistake := await self._mistake_in(table)):
                mistakes[name] = f'The pack "{name}" stays as it last was. {mistake}'
                logger.error("%s", mistakes[name])
                # The rules for its tools are not in doubt, and a new one must not wait for the mend.
                old.table, kept[name] = replace(table, use=old.table.use, own_keys=old.table.own_keys), old

        if (config.host.tools, config.host.run) != (self.config.host.tools, self.config.host.run):
            self._changes.put_nowait(ToolsListChanged())
        old_packs, self.config, self.mistakes = self.packs, config, mistakes
        self._own_pack.table = _own_table(config)
        self.packs = {
            name: kept.get(name) or self._new_pack(table, old_packs.get(name)) for name, table in config.packs.items()
        }
        self.packs[HOST_NAMESPACE] = self._own_pack
        for name, old in old_packs.items():
            if self.packs.get(name) is not old:
                self._retiring[old] = asyncio.create_task(self._retire(old))
        for pack in self.unlisted():
            pack.begin_start()
        self._on_change(self._own_pack, None)

    def script_times(self) -> dict[str, object]:
        """When each script pack was last saved. This blocks."""
        times: dict[str, object] = {}
        for pack in list(self.packs.values()):
            if isinstance(pack.source, ScriptSource):
                with suppress(ConfigError):
                    times[pack.namespace] = modification_times(pack.source.code_files())
        return times

    async def stop(self) -> None:
        await asyncio.gather(*(pack.stop() for pack in [*self.packs.values(), *self._retiring]))

    async def announce_changes(self) -> None:
        """Publish each change on `events`, until cancelled."""
        announced, logged = self.catalogue, list[str]()
        while True:
            current = self.catalogue
            for problem in current.problems:
                if problem not in logged:
                    logger.error("%s", problem)
            for event in _differences(announced, current) if current is not announced else ():
                await self.events.publish(event)
            announced, logged = current, current.problems
            if change := await self._changes.get():
                await self.events.publish(change)

    async def _retire(self, pack: Pack) -> None:
        await pack.retire()
        del self._retiring[pack]

    async def _mistake_in(self, table: PackTable) -> str | None:
        try:
            await asyncio.wait_for(asyncio.to_thread(self._source(table).check), table.timeout)
        except Exception as error:
            return explain(error)
        return None

    def _new_pack(self, table: PackTable, old: Pack | None = None) -> Pack:
        pack = Pack(table, self._source(table), self._on_change)
        if old:
            pack.take_over(old)
        return pack

    def _source(self, table: PackTable) -> Source:
        match table.use:
            case "<command>":
                return CommandSource(table, self.audience)
            case "<script>":
                return ScriptSource(table, self.audience)
            case "<url>":
                return UrlSource(table, self.audience)
            case _:
                return InstalledSource(table, self._plugins, self._host_paths)

    def _host_paths(self) -> list[Path]:
        if self._known_paths is None:
            self._known_paths = host_paths(self.config, [pack.source for pack in self.packs.values()], self._plugins)
        return self._known_paths

    def _on_change(self, pack: Pack, event: ServerEvent | None) -> None:
        match event:
            case None:
                self._catalogue = self._known_paths = None
                self._changes.put_nowait(None)
            case ResourceUpdated(uri):
                self._changes.put_nowait(ResourceUpdated(self.catalogue.uris.publish(pack.namespace, uri)))
            case ResourcesListChanged() if pack.listing and pack.listing.resources is None:
                # Any list that the host holds is announced once the pack has been listed again.
                self._changes.put_nowait(event)


async def start_all(packs: Iterable[Pack], patience: float | None = None) -> None:
    """Start packs side by side. One that takes longer than `patience` goes on starting."""
    if waits := [asyncio.create_task(pack.start()) for pack in packs]:
        try:
            await asyncio.wait(waits, timeout=patience)
        finally:
            for wait in waits:
                wait.cancel()


def learn_secrets(config: Config) -> None:
    """So that one pack's secret is masked in another's results before the first has started. This blocks."""
    for table in config.packs.values():
        with suppress(ConfigError):  # Starting the pack reports it.
            table.values()


def _own_table(config: Config) -> PackTable:
    # With no timeout to speak of, since the calls that the host's tools make have their own.
    return PackTable(HOST_NAMESPACE, "<host>", timeout=1e7, max_result_tokens=config.host.max_result_tokens)


def _differences(old: Catalogue, new: Catalogue) -> Iterable[ServerEvent]:
    shown = [
        [member.table.rules.show for member in each.members.values() if member.table.rules.show] for each in (old, new)
    ]
    if old.tools.entries != new.tools.entries or shown[0] != shown[1]:
        yield ToolsListChanged()
    if old.prompts.entries != new.prompts.entries:
        yield PromptsListChanged()
    if (old.resources(), old.templates()) != (new.resources(), new.templates()):
        yield ResourcesListChanged()
