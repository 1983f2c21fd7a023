"""The source of an installed pack, which loads its plugin and has it build a server."""

import asyncio
import gc
import json
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost import Folders, Json, Labels, PackhostError
from packhost.config.layers import SANDBOX_KEY
from packhost.config.tables import PackTable
from packhost.packs.corrections import correct_server
from packhost.packs.installed.link import InstalledLink
from packhost.packs.interface import Announce, Link, Listing, Source, Supervisor
from packhost.packs.mounted.child import StderrTail
from packhost.plugins import Plugin, Plugins, distribution_of, imported_files
from packhost.sdk.servers import catching_duplicates, running_in_process
from packhost.threads import run_in_thread, start_thread
from packhost.versions import file_versions

if TYPE_CHECKING:
    from packhost.sandbox import Sandbox

T = TypeVar("T")

IMPORT_TIMEOUT = 5.0

# A module is imported once, so a pack that is built again later must not pass for an edit made in between.
_versions_at_import: dict[str, int] = {}


class InstalledSource(Source):
    in_process = True
    """Even in a confined child, the pack has the host's project, and its listing depends only on its code and table."""

    def __init__(self, table: PackTable, plugins: Plugins) -> None:
        super().__init__(table)
        self._plugins, self._stderr = plugins, StderrTail()
        self._sandbox: Sandbox | None = None

    def last_stderr(self) -> str:
        return str(self._stderr)

    def refusals(self) -> list[str]:
        return self._sandbox.refusals if self._sandbox else []

    def identity(self) -> object:
        entry_point, origin = self._plugins.find(self.table.use), self.table.origin
        code = [sys.prefix, distribution_of(entry_point), entry_point.value]
        return [code, super().identity(), origin.file, origin.session.folder, origin.session.project]

    def code_files(self, last: Listing | None = None) -> list[Path]:
        return [] if last and not last.runs_files else self._ask("packhost_code_files", last, list) or []

    def folders(self, last: Listing | None = None) -> Folders:
        if last and not last.shares_folders:
            return Folders()
        return self._ask("packhost_folders", last, replace) or Folders()

    def settings_model(self) -> type[BaseModel] | None:
        return self._plugins.load(self.table.use).settings_model() if self._may_import() else None

    def check(self) -> None:
        if self.table.is_confined:
            from packhost.packs.confinement import grants_of

            grants_of(self.table)
        if self._may_import():
            self._load()

    def open(self, supervisor: Supervisor, announce: Announce) -> AbstractAsyncContextManager[Link]:
        return self._open_confined(supervisor, announce) if self.table.is_confined else self.open_here(announce)

    @asynccontextmanager
    async def _open_confined(self, supervisor: Supervisor, announce: Announce) -> AsyncIterator[Link]:
        # Imported here, so that hosts with no sandbox do not pay for it.
        from packhost.packs.confinement import sandbox_of
        from packhost.packs.installed.confined import open_confined

        def confines_itself() -> bool:
            confines = self._may_import() and self._load()[0].confines_its_programs
            if self._is_trusted and not confines:
                raise PackhostError("It does not confine its own programs. Remove sandbox.trust_pack to confine it.")
            return confines

        self._sandbox = sandbox = self._sandbox or sandbox_of(supervisor, self._plugins.mount(self.table))
        await sandbox.check()
        if await run_in_thread(confines_itself):
            opening = self.open_here(announce, sandbox)
        else:
            opening = open_confined(self.table, self._plugins, sandbox, announce, self._stderr)
        async with opening as link:
            yield link

    @asynccontextmanager
    async def open_here(self, announce: Announce, sandbox: "Sandbox | None" = None) -> AsyncIterator[Link]:
        """Run the pack in this process. `sandbox` is for a pack that confines its own programs."""
        server, origin, warnings = await run_in_thread(self._build, sandbox)  # An import can take any time at all.
        correct_server(server)
        async with running_in_process(server, announce) as respond:
            yield InstalledLink(server, respond, announce, self.table, origin, warnings)
        # A server is full of cycles, so the files that it holds would stay open until the next full collection.
        asyncio.get_running_loop().call_later(0.5, gc.collect)

    def _ask(self, hook: str, last: Listing | None, convert: Callable[[Any], T]) -> T | None:
        """Call a hook on behalf of other packs. Return None if it gives no answer that `convert` accepts."""
        # A pack that fails or hangs as it is imported does nothing, and must not keep other packs from working.
        with suppress(Exception):
            if self._may_import():
                plugin, arguments = start_thread(self._load).result(None if last else IMPORT_TIMEOUT)
                return convert(plugin.call(hook, arguments))
        return None

    def _may_import(self) -> bool:
        """Whether the plugin's code may run in the host, as that of a stranger's confined pack does not."""
        return not self.table.is_confined or self._is_trusted or self._plugins.is_bundled(self.table.use)

    @property
    def _is_trusted(self) -> bool:
        key = self.table.own_keys.get(SANDBOX_KEY)
        return isinstance(key, dict) and key.get("trust_pack") is True

    def _load(self) -> tuple[Plugin, Json]:
        table = self.table
        if table.use == table.namespace and not self._plugins.provides(table.use):
            table.refuse_misspelt_source()
        plugin = self._plugins.load(table.use)
        return plugin, self._plugins.arguments(plugin.settings_model(), table)

    def _build(self, sandbox: "Sandbox | None") -> tuple[MCPServer[Any], Listing, list[str]]:
        with catching_duplicates() as duplicates:
            plugin, arguments = self._load()
            arguments["mount"] = replace(arguments["mount"], sandbox=sandbox)
            server = plugin.call("packhost_server", arguments)
        if not isinstance(server, MCPServer):
            raise PackhostError(f'In "{self.table.use}", packhost_server must return an MCPServer, not {server!r}.')
        warnings = [f"{message}. The pack defines it twice, so one of the two is lost." for message in duplicates]
        warnings += plugin.call("packhost_check", arguments) or ()
        entry_point = self._plugins.find(self.table.use)
        versions = file_versions(imported_files(entry_point.module.partition(".")[0]))
        origin = Listing(
            version=distribution_of(entry_point),
            made_from={file: _versions_at_import.setdefault(file, version) for file, version in versions.items()},
            disabled_tools=dict(plugin.call("packhost_disabled_tools", arguments) or {}),
            labels=_as_json(plugin.call("packhost_labels", arguments) or {}),
            runs_files="packhost_code_files" in plugin.hooks,
            shares_folders="packhost_folders" in plugin.hooks,
        )
        return server, origin, warnings


def _as_json(labels: Mapping[str, Labels]) -> dict[str, Json]:
    """Return labels as they will come back from the listing cache."""
    return {pattern: json.loads(json.dumps(asdict(each))) for pattern, each in labels.items()}
