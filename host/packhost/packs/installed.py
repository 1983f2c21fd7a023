"""A pack that a Python package provides through an entry point."""

import sys
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio.to_thread
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost import folders
from packhost.config import PackTable
from packhost.errors import PackhostError
from packhost.hooks import Mount
from packhost.packs.embedded import embed
from packhost.packs.link import Announce, Link
from packhost.plugins import Plugins, distribution_of


class NoSettings(BaseModel):
    pass


class InstalledSource:
    def __init__(self, table: PackTable, plugins: Plugins, host_paths: Callable[[], Collection[Path]]) -> None:
        self._host_paths = host_paths
        self._table = table
        self._plugins = plugins
        self.label = table.use

    def identity(self) -> object:
        table = self._table
        entry_point = self._plugins.find(table.use)
        code = [sys.prefix, distribution_of(entry_point), entry_point.value]
        return [code, table.namespace, table.values(), table.file, Path.cwd()]

    @asynccontextmanager
    async def open(self, announce: Announce) -> AsyncIterator[Link]:
        # In a thread, since an import can take any time at all.
        server, warnings = await anyio.to_thread.run_sync(self._build, abandon_on_cancel=True)
        async with embed(server, announce, warnings=warnings, made_from=self._source_files()) as link:
            yield link

    def _build(self) -> tuple[MCPServer[Any], list[str]]:
        table = self._table
        plugin = self._plugins.load(table.use)
        model = plugin.annotation("packhost_server", "settings") or NoSettings
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise PackhostError(f'In "{table.use}", annotate the argument `settings` with a pydantic model.')
        mount = Mount(
            table.namespace,
            table.file,
            folders.data_folder(),
            folders.state_folder(),
            folders.cache_folder(),
            self._host_paths,
        )
        arguments = {"settings": table.settings(model), "mount": mount}
        server = plugin.call("packhost_server", **arguments)
        if not isinstance(server, MCPServer):
            raise PackhostError(f'In "{table.use}", packhost_server must return an MCPServer, not {server!r}.')
        warnings = plugin.call("packhost_check", **arguments) if plugin.implements("packhost_check") else None
        return server, list(warnings or ())

    def _source_files(self) -> dict[str, int]:
        """The pack's modules, which an editable install changes with no change of version."""
        package = self._plugins.find(self._table.use).module.partition(".")[0]
        times = {}
        for name, module in sys.modules.copy().items():
            if name.partition(".")[0] == package and (file := getattr(module, "__file__", None)):
                with suppress(OSError):
                    times[file] = Path(file).stat().st_mtime_ns
        return times
