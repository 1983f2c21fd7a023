"""Starts a server from its table in mcp.toml."""

import ast
import asyncio
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import httpx2
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from packhost.config import PackTable
from packhost.errors import ConfigError, PackhostError, explain
from packhost.packs.link import Announce, Link, Listing, Lost, modification_times
from packhost.packs.mounted.audience import Audience
from packhost.packs.mounted.child import find_program, require_program, spawn
from packhost.packs.mounted.connection import Connection, Failure
from packhost.packs.mounted.greeting import Greeting, greet
from packhost.packs.mounted.handshake_relay import HandshakeRelay
from packhost.packs.mounted.http import CONNECT_TIMEOUT, HttpRefusal, connect_sse, connect_streamable
from packhost.packs.mounted.modern_relay import ModernRelay
from packhost.packs.mounted.oauth import stored_login
from packhost.packs.mounted.relay import Setting
from packhost.packs.mounted.settings import CommandSettings, ScriptSettings, ServerSettings, UrlSettings
from packhost.packs.mounted.transport import Transport
from packhost.packs.scripts_named import SCRIPT_SUFFIXES

Settings = TypeVar("Settings", bound=ServerSettings)


class _ServerSource(ABC, Generic[Settings]):
    model: type[Settings]
    in_process = False

    def __init__(self, table: PackTable, audience: Audience) -> None:
        self._table, self._audience = table, audience

    @property
    def settings(self) -> Settings:
        return self._table.settings(self.model)

    def identity(self) -> object:
        return [self._table.namespace, self._table.fingerprint(), self._table.folder]

    def check(self) -> None:
        self._table.settings(self.model)

    def code_files(self) -> list[Path]:
        return []

    @asynccontextmanager
    async def open(self, announce: Announce, last: Listing | None) -> AsyncIterator[Link]:
        era, known_old = self.settings.era, bool(last and last.handshake_only)
        modern_first = era == "modern" or (era == "client" and self._audience.caller.is_modern and not known_old)
        made_from, profile = modification_times(self.code_files()), self._audience.profile
        async with AsyncExitStack() as stack:
            try:
                connection, greeting = await self._connect(stack, modern_first)
                modern = greeting.version in MODERN_PROTOCOL_VERSIONS
                known = replace(
                    last or Listing(),
                    version=greeting.server_version,
                    made_from=made_from,
                    made_for=profile,
                    handshake_only=not modern and (modern_first or known_old),
                )
                setting = Setting(connection, greeting, self._audience, announce, known)
                relay = ModernRelay(setting) if modern else HandshakeRelay(setting)
                stack.callback(relay.close)
                connection.on_lost = lambda reason: announce(Lost(reason))
                try:
                    yield relay
                finally:
                    connection.on_lost = lambda reason: None
            except Failure as failure:
                raise PackhostError(failure.reason) from failure

    @abstractmethod
    async def _connect(self, stack: AsyncExitStack, modern_first: bool) -> tuple[Connection, Greeting]: ...

    async def _greet_over(
        self, transport: AbstractAsyncContextManager[Transport], stack: AsyncExitStack, modern_first: bool
    ) -> tuple[Connection, Greeting]:
        """The transport stays open on `stack` only if the greeting succeeds."""
        async with AsyncExitStack() as attempt:
            connection = Connection(self._table.namespace, await attempt.enter_async_context(transport))
            await attempt.enter_async_context(connection.running())
            try:
                greeting = await greet(connection, self._audience.caller, modern_first=modern_first)
            except PackhostError:
                await attempt.aclose()  # Or the SDK's task groups would wrap the error.
                raise
            stack.push_async_exit(attempt.pop_all())
        return connection, greeting


class CommandSource(_ServerSource[CommandSettings]):
    model = CommandSettings

    @property
    def label(self) -> str:
        return str(self._table.own_keys["command"])

    def check(self) -> None:
        require_program(self.settings, self._table.folder)

    def code_files(self) -> list[Path]:
        """The program, and any script among its arguments."""
        settings = self.settings
        scripts = [settings.cwd / word for word in settings.args if Path(word).suffix in SCRIPT_SUFFIXES]
        program = find_program(settings, self._table.folder)
        return [*([Path(program)] if program else []), *scripts]

    async def _connect(self, stack: AsyncExitStack, modern_first: bool) -> tuple[Connection, Greeting]:
        if modern_first:
            with suppress(Failure):  # Some servers exit if the first message is not the handshake.
                return await self._greet_over(spawn(self.settings, self._table.folder), stack, True)
        return await self._greet_over(spawn(self.settings, self._table.folder), stack, False)


class ScriptSource(_ServerSource[ScriptSettings]):
    model = ScriptSettings

    @property
    def label(self) -> str:
        return str(self._table.own_keys["script"])

    def code_files(self) -> list[Path]:
        return [self.settings.script]

    def check(self) -> None:
        script = self.settings.script
        try:
            ast.parse(script.read_bytes(), script)
        except OSError as error:
            raise PackhostError(f"Its script cannot be read. {explain(error)}") from None
        except (SyntaxError, ValueError) as error:
            raise PackhostError(f"{script} is not valid Python: {error}") from None

    async def _connect(self, stack: AsyncExitStack, modern_first: bool) -> tuple[Connection, Greeting]:
        await asyncio.to_thread(self.check)
        settings = self.settings
        arguments = ["-P", "-m", "packhost.scripting", str(settings.script), *settings.args]
        # So that the child finds the same packages as the host.
        env = {name: os.environ[name] for name in ("PYTHONPATH", "PYTHONUSERBASE") if name in os.environ} | settings.env
        command = CommandSettings(command=sys.executable, args=arguments, env=env, cwd=settings.cwd)
        return await self._greet_over(spawn(command, self._table.folder), stack, modern_first)


class UrlSource(_ServerSource[UrlSettings]):
    model = UrlSettings

    @property
    def label(self) -> str:
        try:
            return self.settings.shown_url
        except ConfigError:
            return "url"

    async def _connect(self, stack: AsyncExitStack, modern_first: bool) -> tuple[Connection, Greeting]:
        settings = self.settings
        if settings.url.lower().startswith("ws"):
            # Imported here, so that hosts with no such pack do not pay for it.
            from packhost.packs.mounted.websocket import connect_websocket

            return await self._greet_over(connect_websocket(settings), stack, modern_first)
        auth = await stored_login(self._table.namespace, settings)
        try:
            return await self._greet_over(connect_streamable(settings, auth), stack, modern_first)
        except Failure as failure:
            if isinstance(failure.__cause__, HttpRefusal) and failure.__cause__.status in (400, 404, 405):
                with suppress(httpx2.HTTPError, ExceptionGroup, TimeoutError):
                    async with asyncio.timeout(CONNECT_TIMEOUT):
                        return await self._greet_over(connect_sse(settings, auth), stack, False)
            raise
