"""A workspace, which is the config of the user or of one project, with a host of the page's own that follows it."""

import asyncio
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from packhost.app import open_host
from packhost.config.config import Config
from packhost.config.locate import load_config
from packhost.config.watch import SETTLING, deciding_paths
from packhost.core.control import Control
from packhost.core.host import Host
from packhost.errors import ConfigError
from packhost.manage.config_file import ConfigEdit, open_scope
from packhost.manage.overview import written_tables
from packhost.manage.schemas import settings_schema
from packhost.manage.settings import hide_by_schema
from packhost.session import Session
from packhost.threads import run_in_thread
from packhost.versions import file_versions

IDLE_TIMEOUT = 120.0
"""Seconds after which the page stops a pack that it has started, since a client's copy may need the same port."""


class Workspace:
    def __init__(self, id: str, session: Session, named: Path | None, closing: AsyncExitStack) -> None:
        self.id, self.session, self.named = id, session, named
        self.problem: str | None = None
        """Why the config on disk cannot be used. The last good one is shown meanwhile."""
        self._host: Host | None = None
        self._closing, self._reloading = closing, asyncio.Lock()
        self._versions: dict[str, int] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def host(self) -> Host:
        if not self._host:
            raise ConfigError(self.problem)
        return self._host

    @property
    def config(self) -> Config | None:
        return self._host.config if self._host else None

    def edit(self) -> ConfigEdit:
        """Open the file that changes go to. This blocks."""
        if self.problem:
            raise ConfigError(f"Mend the config first. {self.problem}")
        return open_scope(self.host.config)

    def secret_keys(self, name: str) -> list[str]:
        """Return the keys of a pack's table whose secrets cannot be told by their names or their look. This blocks."""
        table = written_tables(self.host.config).get(name, {})
        schema = settings_schema(self.host, name, table)
        return [key for key, value in table.items() if hide_by_schema(value, key, schema) != value]

    async def catch_up(self) -> None:
        """Take up any change to the config's files."""
        async with self._reloading:
            if not self._host or self.problem or file_versions(self._versions) != self._versions:
                await self._reload()

    async def _renew(self, names: list[str]) -> None:
        async with self._reloading:
            await self._reload(names)

    async def _reload(self, renewed: Collection[str] = ()) -> None:
        try:
            config = await self._load()
            # Editors empty or remove a file on their way to saving it.
            if self._host and _filled_files(self._host.config) - _filled_files(config):
                await asyncio.sleep(SETTLING)
                config = await self._load()
        except ConfigError as error:
            self.problem = str(error)
            return
        self.problem = None
        if self._host:
            await self._host.reconfigure(config, renewed)
        else:
            await self._open(config)

    async def _load(self) -> Config:
        # Taken before the files are read, so that a save in between is not missed.
        self._versions = file_versions(deciding_paths(self._host.config)) if self._host else {"": -1}
        return _stopping_idle_packs(await run_in_thread(load_config, self.session, self.named))

    async def _open(self, config: Config) -> None:
        host = self._host = await self._closing.enter_async_context(open_host(config))
        await host.ready()  # It has then learnt the secrets, which no screen may show.
        host.start_unlisted()
        for work in (Control(host, self._renew, "the page").serve(), run_in_thread(_import_settings, host)):
            self._tasks.add(task := asyncio.create_task(work))
            self._closing.callback(task.cancel)


def _filled_files(config: Config) -> set[Path]:
    return {layer.file for layer in config.layers if layer.file and layer.tables}


def _stopping_idle_packs(config: Config) -> Config:
    packs = {
        name: replace(table, idle_timeout=min(table.idle_timeout or IDLE_TIMEOUT, IDLE_TIMEOUT))
        for name, table in config.packs.items()
    }
    return replace(config, packs=packs)


def _import_settings(host: Host) -> None:
    """Import the packs ahead, so that their forms open at once."""
    for pack in host.packs():
        with suppress(Exception):  # The pack's own screen shows it.
            pack.source.settings_model()
