"""The registry of enabled packs, which keeps them and their catalogue in step with the config. Only `Host` uses it."""

import asyncio
import logging
import site
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import (
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)
from mcp.types import ClientCapabilities

from packhost.apps import APPS_CAPABILITY
from packhost.calls import HOST_NAMESPACE, LOCAL, Caller, Grant, call_in_context
from packhost.config.config import Config
from packhost.config.locate import user_config_file
from packhost.config.lock import lock_beside
from packhost.config.problems import Origin
from packhost.config.tables import PackKind, PackTable
from packhost.core.catalogue import Catalogue, Member
from packhost.errors import ConfigError, explain
from packhost.folders import cache_folder, dormant_folders, state_folder
from packhost.hooks import Folders
from packhost.packs.interface import Listing, Source
from packhost.packs.pack import Pack
from packhost.packs.sources import source_for
from packhost.plugins import Plugins
from packhost.threads import run_in_thread

logger = logging.getLogger(__name__)


class PackRegistry:
    def __init__(self, config: Config, host_tools: Callable[[PackTable], Source]) -> None:
        self.config = config
        self.mistakes: dict[str, str] = {}
        """The error in the new table of each pack that still runs under its old one."""
        # Until a client comes, servers are asked for their views, since what they list now is cached for it.
        self.client = Caller(config.session, client_capabilities=ClientCapabilities.model_validate(APPS_CAPABILITY))
        """The client that mounted servers are introduced to."""
        self.events = InMemorySubscriptionBus()
        """The bus on which changes to lists and resources are announced, with published URIs."""
        self.plugins = Plugins(lambda: self._host_paths(), self._shared_folders)
        self._own_pack = Pack(host_tools(_own_table(config)), self.client, self._on_change)
        self._retiring: dict[Pack, asyncio.Task[None]] = {}
        self._catalogue: Catalogue | None = None
        self._code_files: dict[Pack, list[Path]] = {}
        self._reset_paths(self._own_pack)
        self._changes: asyncio.Queue[ServerEvent | None] = asyncio.Queue()
        self.packs = {name: self._new_pack(table) for name, table in config.packs.items()}
        """The packs by namespace, in the config's order, with the host's own last."""
        self.packs[HOST_NAMESPACE] = self._own_pack

    @property
    def catalogue(self) -> Catalogue:
        if self._catalogue is None:
            self._catalogue = Catalogue([Member(p.table, p.listing or Listing()) for p in self.packs.values()])
        return self._catalogue

    async def apply(self, config: Config, edited: Collection[str] = ()) -> None:
        """Add, remove or replace the packs whose tables have changed, and replace those whose scripts are `edited`."""
        await run_in_thread(config.learn_secrets)
        kept: dict[str, Pack] = {}
        mistakes = {name: mistake for name, mistake in self.mistakes.items() if edited and name not in edited}
        # A pack with a mistake may stay as it was, but never in a project that the user has left.
        has_moved = config.session.project != self.config.session.project
        for name, table in config.packs.items():
            if not (old := self.packs.get(name)):
                continue
            if old.table.runs_as(table) and name not in edited:
                old.table, kept[name] = table, old
            elif table.is_confined and not old.table.is_confined:
                continue  # Whatever is wrong with its new table, it must not go on without the sandbox.
            elif old.listing and not has_moved and (mistake := await self._mistake_in(table)):
                mistakes[name] = f'The pack "{name}" stays as it last was. {mistake}'
                logger.error("%s", mistakes[name])
                # The rules for its tools are not in doubt, and a new one must not wait for the mend.
                was = old.table
                old.table = replace(table, kind=was.kind, use=was.use, own_keys=was.own_keys, origin=was.origin)
                kept[name] = old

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
        self._on_change(self._own_pack, None)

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
            await asyncio.wait_for(run_in_thread(source_for(table, self.plugins).check), table.timeout)
        except Exception as error:
            return explain(error)
        return None

    def _new_pack(self, table: PackTable, old: Pack | None = None) -> Pack:
        pack = Pack(source_for(table, self.plugins), self.client, self._on_change)
        if old:
            pack.take_over(old)
        return pack

    def _reset_paths(self, changed: Pack) -> None:
        """Start new caches, so that a thread which is still working on the old packs cannot store its result."""
        # The host's own pack stands for the whole config. Any other's change leaves the rest's files as they were.
        self._code_files = known = {} if changed is self._own_pack else self._code_files.copy()
        known.pop(changed, None)

        def code_files() -> list[Path]:
            packs = list(self.packs.values())
            known.update({pack: _code_files_of(pack) for pack in packs if pack not in known})
            return [file for pack in packs for file in known[pack]]

        self._host_paths = cache(lambda: host_paths(self.config, code_files(), self.plugins))
        self._folders = cache(lambda: {pack: pack.source.folders(pack.listing) for pack in list(self.packs.values())})

    def _shared_folders(self) -> dict[str, Folders]:
        grant = call.caller.grant if (call := call_in_context.get(None)) else LOCAL
        return {pack.namespace: _permitted(folders, pack, grant) for pack, folders in self._folders().items()}

    def _on_change(self, pack: Pack, event: ServerEvent | None) -> None:
        match event:
            case None:
                self._catalogue = None
                self._reset_paths(pack)
                self._changes.put_nowait(None)
            case ResourceUpdated(uri):
                self._changes.put_nowait(ResourceUpdated(self.catalogue.uris.publish(pack.namespace, uri)))
            case ResourcesListChanged() if pack.listing and pack.listing.resources is None:
                # Any list that the host holds is announced once the pack has been listed again.
                self._changes.put_nowait(event)


def _own_table(config: Config) -> PackTable:
    origin, tokens = Origin(config.file, config.session), config.host.max_result_tokens
    # There is no timeout to speak of, since the calls that the host's tools make have their own.
    return PackTable(HOST_NAMESPACE, origin, kind=PackKind.HOST, timeout=1e7, max_result_tokens=tokens)


def _permitted(folders: Folders, pack: Pack, grant: Grant) -> Folders:
    """Withhold the folders that a caller may not freely read through their own pack, so that no other opens them."""
    rules, is_covered = pack.table.rules, grant.covers(pack.namespace)
    is_limited = rules.limit_on_reading(pack.listing.tools) if pack.listing else rules.restricts
    if is_covered and not is_limited:
        return folders
    return replace(folders, readable=(), withheld=folders.readable, downloads=folders.downloads if is_covered else ())


def _differences(old: Catalogue, new: Catalogue) -> Iterable[ServerEvent]:
    before, after = ([m.table.rules.show for m in each.members.values() if m.table.rules.show] for each in (old, new))
    if old.tools.entries != new.tools.entries or before != after:
        yield ToolsListChanged()
    if old.prompts.entries != new.prompts.entries:
        yield PromptsListChanged()
    if (old.resources(), old.templates()) != (new.resources(), new.templates()):
        yield ResourcesListChanged()


def host_paths(config: Config, code_files: Iterable[Path], plugins: Plugins) -> list[Path]:
    """Return the files that decide what the host runs. Changing one would run code, so no tool may write them."""
    paths = [state_folder(), cache_folder(), *dormant_folders()]
    for file in [*config.files, user_config_file()]:
        paths += [file, lock_beside(file)]
    # Not all of sys.prefix, which for a system Python is /usr and may hold the user's projects.
    paths += [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib", "scripts")]
    paths += [Path(sys.prefix, "pyvenv.cfg"), Path(site.getusersitepackages())]
    # An editable install leaves code in its project.
    names = [*config.host.hooks, *(table.use for table in config.packs.values() if table.use)]
    paths += [Path(__file__).parent.parent, *(path for name in names for path in plugins.code_of(name))]
    paths += [Path(folder, f"{name}customize.py").absolute() for folder in sys.path for name in ("site", "user")]
    return [*paths, *code_files]


def _code_files_of(pack: Pack) -> list[Path]:
    try:
        files = pack.source.code_files(pack.listing)
    except ConfigError:
        return []  # Such a pack does not run.
    project = pack.table.project
    # In each other project, the table runs that project's file.
    return files + [file.relative_to(project) for file in files if project and project in file.parents]
