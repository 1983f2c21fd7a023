"""The enabled packs and their catalogue, kept current."""

import asyncio
import logging
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import (
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)

from packhost.catalogue import Catalogue, Member
from packhost.config import Config, user_config_file
from packhost.folders import cache_folder, state_folder
from packhost.packs import InstalledSource, Listing, Pack
from packhost.plugins import Plugins

logger = logging.getLogger(__name__)


class Roster:
    def __init__(self, config: Config, plugins: Plugins) -> None:
        self.config = config
        self.events = InMemorySubscriptionBus()
        """Changes, in published names and URIs."""
        self.packs = {
            namespace: Pack(table, InstalledSource(table, plugins, self._host_paths), self._on_change)
            for namespace, table in config.packs.items()
        }
        self._catalogue: Catalogue | None = None
        self._changes: asyncio.Queue[ServerEvent | None] = asyncio.Queue()

    @property
    def catalogue(self) -> Catalogue:
        if self._catalogue is None:
            packs = self.packs.values()
            self._catalogue = Catalogue([Member(p.namespace, p.table.prefix, p.listing or Listing()) for p in packs])
        return self._catalogue

    def unlisted(self) -> list[Pack]:
        """The packs that must start before they can be listed, and have not failed to."""
        return [pack for pack in self.packs.values() if pack.listing is None and pack.problem is None]

    async def announce_changes(self) -> None:
        """Publish each change on `events`, until cancelled."""
        announced = Catalogue([])
        quiet = True  # No client has seen an earlier catalogue.
        while True:
            if (current := self.catalogue) is not announced:
                for clash in current.clashes:
                    if clash not in announced.clashes:
                        logger.error("%s", clash)
                for event in () if quiet else _differences(announced, current):
                    await self.events.publish(event)
                announced, quiet = current, False
            if change := await self._changes.get():
                await self.events.publish(change)

    def _host_paths(self) -> list[Path]:
        configs = filter(None, [self.config.file, user_config_file()])
        # Not all of sys.prefix, which for a system Python is /usr and may hold the user's projects.
        environment = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib", "scripts")]
        environment += [Path(sys.prefix, "pyvenv.cfg"), Path(site.getusersitepackages())]
        files = [path for file in configs for path in (file, file.with_suffix(".lock"))]
        return [*files, *environment, state_folder(), cache_folder()]

    def _on_change(self, pack: Pack, event: ServerEvent | None) -> None:
        match event:
            case None:
                self._catalogue = None
                self._changes.put_nowait(None)
            case ResourceUpdated(uri):
                self._changes.put_nowait(ResourceUpdated(self.catalogue.uris.publish(pack.namespace, uri)))
            case ResourcesListChanged():
                # Resources are listed live. Other lists are announced once the pack has been listed again.
                self._changes.put_nowait(event)


async def start_all(packs: Iterable[Pack], patience: float | None = None) -> None:
    """Start packs side by side. One that takes longer than `patience` goes on starting."""
    if waits := [asyncio.create_task(pack.start()) for pack in packs]:
        try:
            await asyncio.wait(waits, timeout=patience)
        finally:
            for wait in waits:
                wait.cancel()


def _differences(old: Catalogue, new: Catalogue) -> Iterable[ServerEvent]:
    if old.tools.entries != new.tools.entries:
        yield ToolsListChanged()
    if old.prompts.entries != new.prompts.entries:
        yield PromptsListChanged()
    if old.resources_offered != new.resources_offered:
        yield ResourcesListChanged()
