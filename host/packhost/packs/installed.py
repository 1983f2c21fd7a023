"""A pack that a Python package provides through an entry point."""

import asyncio
import gc
import logging
import sys
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost.config import PackTable
from packhost.errors import PackhostError
from packhost.folders import cache_folder, data_folder, state_folder
from packhost.hooks import Mount
from packhost.packs.embedded import embed
from packhost.packs.link import Announce, Link, Listing, modification_times
from packhost.packs.scripts_named import files_run_by
from packhost.packs.workers import run_in_thread
from packhost.plugins import Plugin, Plugins, distribution_of, imported_files

# A module is imported once, so a pack that is built again later must not pass for an edit made in between.
_times_at_import: dict[str, int] = {}


class NoSettings(BaseModel):
    pass


class InstalledSource:
    in_process = True

    def __init__(self, table: PackTable, plugins: Plugins, host_paths: Callable[[], Collection[Path]]) -> None:
        self._host_paths = host_paths
        self._table = table
        self._plugins = plugins
        self.label = table.use

    def identity(self) -> object:
        table = self._table
        entry_point = self._plugins.find(table.use)
        code = [sys.prefix, distribution_of(entry_point), entry_point.value]
        return [code, table.namespace, table.fingerprint(), table.file, Path.cwd()]

    def code_files(self) -> list[Path]:
        return list(files_run_by(self._table.values(), self._table.folder))

    def check(self) -> None:
        self._settings(self._load())

    @asynccontextmanager
    async def open(self, announce: Announce, last: Listing | None) -> AsyncIterator[Link]:
        # In a thread, since an import can take any time at all.
        server, warnings = await run_in_thread(self._build)
        version = distribution_of(self._plugins.find(self._table.use))
        async with embed(server, announce, warnings, Listing(version=version, made_from=self._source_files())) as link:
            yield link
        # A server is full of cycles, so the files that it holds would stay open until the next full collection.
        asyncio.get_running_loop().call_later(0.5, gc.collect)

    def _build(self) -> tuple[MCPServer[Any], list[str]]:
        with _sdk_warnings() as clashes:
            server, warnings = self._call_hooks(self._load())
        return server, [*clashes, *warnings]

    def _load(self) -> Plugin:
        table = self._table
        if table.use == table.namespace and not self._plugins.provides(table.use):
            table.refuse_misspelt_source()
        return self._plugins.load(table.use)

    def _call_hooks(self, plugin: Plugin) -> tuple[MCPServer[Any], list[str]]:
        table = self._table
        mount = Mount(table.namespace, table.file, data_folder(), state_folder(), cache_folder(), self._host_paths)
        arguments = {"settings": self._settings(plugin), "mount": mount}
        server = plugin.call("packhost_server", **arguments)
        if not isinstance(server, MCPServer):
            raise PackhostError(f'In "{table.use}", packhost_server must return an MCPServer, not {server!r}.')
        warnings = plugin.call("packhost_check", **arguments) if plugin.implements("packhost_check") else None
        return server, list(warnings or ())

    def _settings(self, plugin: Plugin) -> BaseModel:
        model = plugin.annotation("packhost_server", "settings") or NoSettings
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise PackhostError(f'In "{plugin.name}", annotate the argument `settings` with a pydantic model.')
        return self._table.settings(model)

    def _source_files(self) -> dict[str, int]:
        package = self._plugins.find(self._table.use).module.partition(".")[0]
        times = modification_times(imported_files(package))
        return {file: _times_at_import.setdefault(file, time) for file, time in times.items()}


@contextmanager
def _sdk_warnings() -> Iterator[list[str]]:
    """What `MCPServer` says of names defined twice in this thread. It keeps the first and only logs the rest."""
    found: list[str] = []
    thread, handler = threading.get_ident(), logging.Handler()

    def emit(record: logging.LogRecord) -> None:
        if record.thread == thread and "already exists" in (message := record.getMessage()):
            found.append(f"{message}. The pack defines it twice, so one of the two is lost.")

    handler.emit = emit  # type: ignore[method-assign]
    logging.getLogger("mcp.server.mcpserver").addHandler(handler)
    try:
        yield found
    finally:
        logging.getLogger("mcp.server.mcpserver").removeHandler(handler)
