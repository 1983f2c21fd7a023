"""Runs an `MCPServer` inside the host: its lifespan, middleware and handlers as usual, with no transport between."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, cast

from mcp.server._otel import OpenTelemetryMiddleware
from mcp.server.connection import Connection
from mcp.server.context import HandlerResult
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.runner import ServerRunner
from mcp.shared._middleware import dump_result, progress_params
from mcp.shared.dispatcher import CallOptions, DispatchContext
from mcp.shared.exceptions import MCPError
from mcp.shared.jsonrpc_dispatcher import progress_token_from_params
from mcp.shared.subscriptions import event_from_wire
from mcp.types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY, ProgressToken
from mcp.types.version import LATEST_MODERN_VERSION

from packhost import logs
from packhost.calls import Caller, Json, caller_in_context, failed_call
from packhost.errors import PackhostError, explain
from packhost.packs.corrections import correct_tools, uncover
from packhost.packs.link import Announce, Listing, list_all

_LISTER = Caller(protocol_version=LATEST_MODERN_VERSION)
_LISTER_META = {PROTOCOL_VERSION_META_KEY: LATEST_MODERN_VERSION, CLIENT_CAPABILITIES_META_KEY: {}}
_NO_CONTEXT: Context[Any, Any] = Context()
_request_ids = count(1)


@asynccontextmanager
async def embed(
    server: MCPServer[Any], announce: Announce, warnings: list[str], origin: Listing
) -> AsyncIterator["EmbeddedLink"]:
    correct_tools(server)
    server.middleware[:] = [layer for layer in server.middleware if not isinstance(layer, OpenTelemetryMiddleware)]
    unsubscribe = server._subscriptions.subscribe(announce)
    try:
        async with server._lowlevel_server.lifespan(server._lowlevel_server) as state:
            yield EmbeddedLink(server, state, announce, logs.speaker.get(), warnings, origin)
    finally:
        unsubscribe()


@dataclass
class EmbeddedLink:
    server: MCPServer[Any]
    lifespan_state: Any
    announce: Announce
    namespace: str
    warnings: list[str]
    origin: Listing
    """The part of its listing that the server cannot tell."""

    async def describe(self) -> Listing:
        templates = await self._list("resources/templates/list", "resourceTemplates")
        return replace(
            self.origin,
            instructions=self.server.instructions,
            tools=await self._list("tools/list", "tools"),
            prompts=await self._list("prompts/list", "prompts"),
            templates=templates,
            # What a template stands for comes and goes.
            resources=None if templates else await self._list("resources/list", "resources"),
        )

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        caller_token, speaker_token = caller_in_context.set(caller), logs.speaker.set(self.namespace)
        try:
            if method == "tools/call" and self._is_plain(params["name"]):
                return await self._call_plain(params["name"], params.get("arguments") or {})
            return await self._run(method, params, caller)
        except (MCPError, ValueError) as error:
            raise uncover(error) from None
        except (SystemExit, KeyboardInterrupt, asyncio.CancelledError) as error:
            # Left alone, each of these would end the whole host.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise PackhostError(f'The pack "{self.namespace}" failed: {explain(error)}') from error
        finally:
            caller_in_context.reset(caller_token)
            logs.speaker.reset(speaker_token)

    async def watch(self, uris: Set[str]) -> None:
        """An `MCPServer` announces every update, watched or not."""

    async def _run(self, method: str, params: Json, caller: Caller) -> Json:
        channel = _Channel(caller, self.announce, next(_request_ids), progress_token_from_params(params))
        connection = Connection(channel, protocol_version=caller.protocol_version, client_params=caller.client_params)
        connection.client_capabilities = caller.client_capabilities
        connection.initialized.set()
        runner = _Runner(self.server._lowlevel_server, connection, self.lifespan_state)
        return await runner.on_request(cast(DispatchContext[Any], channel), method, params)

    def _is_plain(self, name: str) -> bool:
        """Whether nothing in the pack can see this tool's request. Not building one saves a fifth of a call."""
        server = self.server
        tool = server._tool_manager.get_tool(name)
        return (
            tool is not None
            and not (tool.context_kwarg or tool.resolved_params or server.extensions)
            and (tool.output_schema is None or tool.output_schema.get("type") == "object")
            and type(server) is MCPServer
            and len(server.middleware) == 1  # The SDK's own, which seals state that only a Context can read.
        )

    async def _call_plain(self, name: str, arguments: Json) -> Json:
        try:
            return dump_result(await self.server.call_tool(name, arguments, _NO_CONTEXT))
        except ToolError as error:
            return failed_call(str(error))

    async def _list(self, method: str, key: str) -> list[Json]:
        return await list_all(lambda params: self.request(method, params | {"_meta": _LISTER_META}, _LISTER), key)


class _Runner(ServerRunner[Any]):
    def _serialize(self, method: str, version: str, result: HandlerResult) -> Json:
        # The host's own server stamps the result on its way out.
        return dump_result(result)


@dataclass(slots=True)
class _Channel:
    """What the pack takes for its connection to the client."""

    caller: Caller
    announce: Announce
    request_id: int
    progress_token: ProgressToken | None
    message_metadata: None = None
    can_send_request: bool = True

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None) -> None:
        if event := event_from_wire(method, params):
            self.announce(event)
        else:
            await self.caller.notify(method, dict(params) if params else None)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Json:
        return await self.caller.ask(method, dict(params) if params else None)

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if self.progress_token is not None:
            await self.notify("notifications/progress", progress_params(self.progress_token, progress, total, message))
