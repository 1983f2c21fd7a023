"""Opens a connection in whichever protocol era the server speaks."""

import asyncio
from dataclasses import dataclass
from importlib.metadata import version

from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import MCP_METHOD_HEADER, MCP_PROTOCOL_VERSION_HEADER
from mcp.types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    PROTOCOL_VERSION_META_KEY,
    SERVER_INFO_META_KEY,
    UNSUPPORTED_PROTOCOL_VERSION,
)
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION

from packhost.calls import Caller, Json
from packhost.errors import PackhostError
from packhost.packs.mounted.connection import Connection, Failure

PROBE_PATIENCE = 1.0
"""Seconds before the other opening is tried as well. Some servers ignore a method that they do not know."""

_HOST_INFO = {"name": "packhost", "version": version("packhost")}
_TASKS_EXTENSION = "io.modelcontextprotocol/tasks"


@dataclass(frozen=True)
class Greeting:
    version: str
    capabilities: Json
    instructions: str | None
    server_version: str

    @classmethod
    def of(cls, version: str, result: Json) -> "Greeting":
        capabilities, instructions = result.get("capabilities"), result.get("instructions")
        info = result.get("serverInfo") or (result.get("_meta") or {}).get(SERVER_INFO_META_KEY)
        return cls(
            version,
            capabilities if isinstance(capabilities, dict) else {},
            instructions if isinstance(instructions, str) else None,
            str(info.get("version", "")) if isinstance(info, dict) else "",
        )


async def greet(connection: Connection, caller: Caller, *, modern_first: bool) -> Greeting:
    first, second = (_discover, _initialize) if modern_first else (_initialize, _discover)
    attempts = [asyncio.create_task(first(connection, caller))]
    try:
        # A server that is slow to answer the handshake is only slow to start.
        await asyncio.wait(attempts, timeout=PROBE_PATIENCE if modern_first else None)
        if not attempts[0].done() or (attempts[0].exception() and not connection.lost.done()):
            attempts.append(asyncio.create_task(second(connection, caller)))
        for attempt in asyncio.as_completed(attempts):
            try:
                greeting = await attempt
            except (MCPError, PackhostError):
                continue
            if greeting.version in HANDSHAKE_PROTOCOL_VERSIONS:
                headers = {MCP_PROTOCOL_VERSION_HEADER: greeting.version}
                await connection.notify("notifications/initialized", {"headers": headers})
            return greeting
        # The handshake's failure says more, unless it only says that the server is modern.
        errors = [attempt.exception() for attempt in (attempts[::-1] if modern_first else attempts)]
        error = min(errors, key=lambda error: getattr(error, "code", None) == UNSUPPORTED_PROTOCOL_VERSION)
        if isinstance(error, Failure):
            raise error
        raise PackhostError(f"It refused the connection: {error}") from error
    finally:
        for attempt in attempts:
            attempt.cancel()


def envelope(caller: Caller) -> Json:
    """The `_meta` keys that introduce a caller from 2026-07-28."""
    return {
        PROTOCOL_VERSION_META_KEY: LATEST_MODERN_VERSION,
        CLIENT_CAPABILITIES_META_KEY: _capabilities(caller),
        CLIENT_INFO_META_KEY: _info(caller),
    }


async def _discover(connection: Connection, caller: Caller) -> Greeting:
    headers = {MCP_PROTOCOL_VERSION_HEADER: LATEST_MODERN_VERSION, MCP_METHOD_HEADER: "server/discover"}
    options: CallOptions = {"headers": headers, "cancel_on_abandon": False}
    result = await connection.request("server/discover", {"_meta": envelope(caller)}, options)
    if LATEST_MODERN_VERSION not in (versions := result.get("supportedVersions") or ()):
        raise PackhostError(f"it speaks only the protocol versions {versions}.")
    return Greeting.of(LATEST_MODERN_VERSION, result)


async def _initialize(connection: Connection, caller: Caller) -> Greeting:
    wanted = LATEST_HANDSHAKE_VERSION if caller.is_modern else caller.protocol_version
    params = {"protocolVersion": wanted, "capabilities": _capabilities(caller), "clientInfo": _info(caller)}
    result = await connection.request("initialize", params, {"cancel_on_abandon": False})
    if (agreed := result.get("protocolVersion")) not in HANDSHAKE_PROTOCOL_VERSIONS:
        raise PackhostError(f"it speaks only the protocol version {agreed}.")
    return Greeting.of(agreed, result)


def _capabilities(caller: Caller) -> Json:
    if not caller.client_capabilities:
        return {}
    # Without tasks, since the host would not know which server a later question about one was for.
    without_tasks: Json = {"tasks": True, "extensions": {_TASKS_EXTENSION}}
    return caller.client_capabilities.model_dump(by_alias=True, mode="json", exclude_none=True, exclude=without_tasks)


def _info(caller: Caller) -> Json:
    if not caller.client_params:
        return _HOST_INFO
    return caller.client_params.client_info.model_dump(by_alias=True, mode="json", exclude_none=True)
