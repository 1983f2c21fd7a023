"""The sources of mounted servers, each of which starts one from its table in mcp.toml."""

import ast
import asyncio
import logging
import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import httpx2

from packhost.calls import Caller
from packhost.config.layers import SANDBOX_KEY
from packhost.config.tables import PackKind, PackTable
from packhost.environment import child_environment
from packhost.errors import ConfigError, LoginRequired, PackhostError, explain
from packhost.imports import local_imports
from packhost.packs.interface import Announce, Link, Listing, Lost, Source, Supervisor, capability_profile
from packhost.packs.mounted.child import StderrTail, files_of_program, require_program, spawn
from packhost.packs.mounted.http import CONNECT_TIMEOUT, connect_sse, connect_streamable
from packhost.packs.mounted.link import MountedLink
from packhost.packs.mounted.per_caller import PerCallerLink
from packhost.packs.mounted.pinned import command_of, folder_of
from packhost.packs.mounted.settings import CommandSettings, PinnedSettings, ScriptSettings, ServerSettings, UrlSettings
from packhost.packs.mounted.shared import SharedLink
from packhost.plugins import Plugins, hosts_code
from packhost.processes import modules_among, scripts_among
from packhost.protocol.eras import Era, SharedClient
from packhost.protocol.upstream.connection import Connection, Failure, HttpRefusal, Transport
from packhost.protocol.upstream.era_relays import relay_for
from packhost.protocol.upstream.greeting import Greeting, greet, should_probe
from packhost.state.servers import RECORD
from packhost.threads import run_in_thread
from packhost.versions import file_versions

if TYPE_CHECKING:
    from packhost.packs.confinement import Confinement
    from packhost.sandbox import Sandbox

logger = logging.getLogger(__name__)

Settings = TypeVar("Settings", bound=ServerSettings)

Greet = Callable[[AbstractAsyncContextManager[Transport], bool], Awaitable[tuple[Connection, Greeting]]]
"""A function that opens a transport and greets the server. The flag says whether to probe for the newest protocol."""


class ServerSource(Source, Generic[Settings]):
    model: type[Settings]

    def __init__(self, table: PackTable, plugins: Plugins, sandbox: "Sandbox | None" = None) -> None:
        super().__init__(table)
        self._plugins, self._sandbox, self._stderr = plugins, sandbox, StderrTail()

    def refusals(self) -> list[str]:
        return self._sandbox.refusals if self._sandbox else []

    def last_stderr(self) -> str:
        return str(self._stderr)

    @property
    def settings(self) -> Settings:
        return self.table.settings(self.model)

    def settings_model(self) -> type[Settings]:
        return self.model

    def check(self) -> None:
        self.table.settings(self.model)
        if self.table.is_confined:
            from packhost.packs.confinement import grants_of

            grants_of(self.table)

    def open(self, supervisor: Supervisor, announce: Announce) -> AbstractAsyncContextManager[Link]:
        if self.table.is_confined and not self._sandbox:
            # Imported here, so that hosts with no sandbox do not pay for it.
            from packhost.packs.confinement import sandbox_of

            self._sandbox = sandbox_of(supervisor, self._plugins.mount(self.table))
        if isinstance(supervisor.client, SharedClient):
            if (settings := self.settings).per_caller:
                return PerCallerLink(self.table, partial(self._open_apart, supervisor), announce, settings).opened()
            if settings.era == "client":
                return SharedLink(self.table, partial(self._open_link, supervisor), announce).opened()
        return self._open_link(supervisor, announce, None)

    def _open_apart(
        self, supervisor: Supervisor, announce: Announce, era: Era | None
    ) -> AbstractAsyncContextManager[MountedLink]:
        """Open a link with a stderr of its own, since errors quote it and it may hold one caller's data."""
        apart = type(self)(self.table, self._plugins, self._sandbox)
        return apart._open_link(supervisor, announce, era)  # noqa: SLF001

    @asynccontextmanager
    async def _open_link(
        self, supervisor: Supervisor, announce: Announce, era: Era | None
    ) -> AsyncIterator[MountedLink]:
        client, last = supervisor.client, supervisor.listing or Listing()
        probe = era is not Era.HANDSHAKE and should_probe(self.settings.era, client, last.handshake_only)
        last = replace(last, made_from=file_versions(self.code_files()), made_for=capability_profile(client))
        confinement = self._confinement(announce)
        async with AsyncExitStack() as stack:
            try:
                connection, greeting = await self._connect(partial(self._greet, stack, client), probe, confinement)
                relay = relay_for(connection, greeting, lambda: supervisor.client, announce)
                stack.callback(relay.close)
                connection.on_lost = lambda reason: announce(Lost(reason))
                skip_probe = greeting.rules_out_probe(probe or last.handshake_only)
                last = replace(last, version=greeting.server_version, handshake_only=skip_probe)
                try:
                    yield MountedLink(relay, last, confinement)
                finally:
                    connection.on_lost = lambda reason: None
            except Failure as failure:
                raise PackhostError(confinement.explain(failure.reason) if confinement else failure.reason) from failure

    def _confinement(self, announce: Announce) -> "Confinement | None":
        if not self._sandbox:
            return None
        from packhost.packs.confinement import Confinement

        return Confinement(self._sandbox, announce)

    @abstractmethod
    async def _connect(
        self, greet: Greet, probe: bool, confinement: "Confinement | None"
    ) -> tuple[Connection, Greeting]: ...

    async def _greet(
        self, stack: AsyncExitStack, client: Caller, transport: AbstractAsyncContextManager[Transport], probe: bool
    ) -> tuple[Connection, Greeting]:
        """Greet the server over a transport, which stays open on `stack` only if that succeeds."""
        async with AsyncExitStack() as attempt:
            connection = Connection(self.table.namespace, await attempt.enter_async_context(transport))
            await attempt.enter_async_context(connection.running())
            try:
                greeting = await greet(connection, client, probe=probe)
            except PackhostError:
                await attempt.aclose()  # Or the SDK's task groups would wrap the error.
                raise
            stack.push_async_exit(attempt.pop_all())
        return connection, greeting


class CommandSource(ServerSource[CommandSettings]):
    model = CommandSettings

    def check(self) -> None:
        super().check()
        require_program(self.settings, self.table.origin)

    def code_files(self, last: Listing | None = None) -> list[Path]:
        settings = self.settings
        scripts = [settings.cwd / word for word in scripts_among(settings.args)]
        scripts += _main_modules(settings)
        files = [*files_of_program(settings, self.table.origin), *scripts]
        return [*files, *(module for file in files for module in local_imports(file))]

    async def _connect(
        self, greet: Greet, probe: bool, confinement: "Confinement | None"
    ) -> tuple[Connection, Greeting]:
        settings = await self._without_launcher(confinement.sandbox) if confinement else self.settings
        return await _greet_child(greet, partial(spawn, settings, self.table.origin, self._stderr, confinement), probe)

    async def _without_launcher(self, sandbox: "Sandbox") -> CommandSettings:
        from packhost.packs.mounted.launchers import without_launcher

        await sandbox.check()
        settings, session = self.settings, self.table.origin.session
        words = [str(require_program(settings, self.table.origin)), *settings.args]
        # The installer gets the user's settings for npm and uv, but none of the server's keys.
        own = {name: value for name, value in settings.env.items() if re.match("(?i)npm_config_|uv_|path$", name)}
        environment = child_environment(session, own, also=session.environment)
        try:
            program, *arguments = await run_in_thread(without_launcher, words, settings.cwd, environment)
        except PackhostError as error:
            if not sandbox.grants.network:
                advice = f"To let {settings.command} try that inside the sandbox, grant it the registry's hosts."
                raise PackhostError(f"{error}\n{advice}") from None
            logger.warning("%s", error)
            return settings
        return settings.model_copy(update={"command": program, "args": arguments})


class PinnedSource(ServerSource[PinnedSettings]):
    model = PinnedSettings

    def identity(self) -> object:
        return [super().identity(), self.table.pin and self.table.pin.digest]

    def check(self) -> None:
        super().check()
        require_program(command_of(self.table, self.settings), self.table.origin)

    def code_files(self, last: Listing | None = None) -> list[Path]:
        return [folder_of(self.table, self.settings) / RECORD]

    async def _connect(
        self, greet: Greet, probe: bool, confinement: "Confinement | None"
    ) -> tuple[Connection, Greeting]:
        command, code = command_of(self.table, self.settings), [folder_of(self.table, self.settings)]
        start = partial(spawn, command, self.table.origin, self._stderr, confinement, code)
        return await _greet_child(greet, start, probe)


async def _greet_child(
    greet: Greet, start: Callable[[], AbstractAsyncContextManager[Transport]], probe: bool
) -> tuple[Connection, Greeting]:
    if probe:
        with suppress(Failure):  # Some servers exit if the first message is not the handshake.
            return await greet(start(), True)
    return await greet(start(), False)


def _main_modules(settings: CommandSettings) -> list[Path]:
    """Return the files in the working folder that `python -m NAME` would run."""
    paths = [settings.cwd.joinpath(*name.split(".")) for name in modules_among(settings.args)]
    return [file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py", path / "__main__.py")]


class ScriptSource(ServerSource[ScriptSettings]):
    model = ScriptSettings

    def code_files(self, last: Listing | None = None) -> list[Path]:
        return [self.settings.script, *local_imports(self.settings.script)]

    def check(self) -> None:
        super().check()
        script = self.settings.script
        try:
            ast.parse(script.read_bytes(), script)
        except OSError as error:
            raise PackhostError(f"Its script cannot be read. {explain(error)}") from None
        except (SyntaxError, ValueError) as error:
            raise PackhostError(f"{script} is not valid Python: {error}") from None
        # Imported here, like the installers below, so that hosts with no script do not pay for them.
        from packhost.packs.script.metadata import read_metadata

        read_metadata(script)

    async def _connect(
        self, greet: Greet, probe: bool, confinement: "Confinement | None"
    ) -> tuple[Connection, Greeting]:
        await run_in_thread(self.check)
        settings, origin = self.settings, self.table.origin
        program, *arguments = await run_in_thread(self._command, settings)
        # These two let the child find the same packages as the host.
        env = child_environment(origin.session, settings.env, also=("PYTHONPATH", "PYTHONUSERBASE"))
        command = CommandSettings(command=program, args=[*arguments, *settings.args], env=env, cwd=settings.cwd)
        code = [settings.script, *hosts_code()] if confinement else []
        return await greet(spawn(command, origin, self._stderr, confinement, code), probe)

    def _command(self, settings: ScriptSettings) -> list[str]:
        from packhost.packs.script.dependencies import command_for

        # The whole environment, which holds the user's settings for pip and uv.
        session = self.table.origin.session
        environment = child_environment(session, settings.env, also=session.environment)
        return command_for(settings.script, environment, session.project)


class UrlSource(ServerSource[UrlSettings]):
    model = UrlSettings

    def open(self, supervisor: Supervisor, announce: Announce) -> AbstractAsyncContextManager[Link]:
        if self.table.is_confined:
            key = (self.table.section, self.table.namespace, SANDBOX_KEY)
            raise self.table.origin.error(
                key, "a url runs no program here, so nothing can be confined. Remove this key."
            )
        return super().open(supervisor, announce)

    @property
    def label(self) -> str:
        with suppress(ConfigError):
            return self.settings.shown_url
        return "url"

    async def _connect(
        self, greet: Greet, probe: bool, confinement: "Confinement | None"
    ) -> tuple[Connection, Greeting]:
        settings = self.settings
        if settings.url.lower().startswith("ws"):
            # Imported here, so that hosts with no such pack do not pay for it.
            from packhost.packs.mounted.websocket import connect_websocket

            return await greet(connect_websocket(settings), probe)
        from packhost.packs.mounted.oauth import stored_login  # It is slow to import, and only a URL needs it.

        auth = await stored_login(self.table.namespace, settings)
        try:
            return await greet(connect_streamable(settings, auth), probe)
        except Failure as failure:
            if failure.wants_login and not settings.has_authorization:
                raise LoginRequired(failure.reason) from failure
            if isinstance(failure.__cause__, HttpRefusal) and failure.__cause__.status in (400, 404, 405):
                with suppress(httpx2.HTTPError, ExceptionGroup, TimeoutError):
                    async with asyncio.timeout(CONNECT_TIMEOUT):
                        return await greet(connect_sse(settings, auth), False)
            raise


MOUNTED_SOURCES: dict[PackKind, type[ServerSource[Any]]] = {
    PackKind.SCRIPT: ScriptSource,
    PackKind.COMMAND: CommandSource,
    PackKind.URL: UrlSource,
    PackKind.PINNED: PinnedSource,
}
