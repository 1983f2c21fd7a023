"""A connected client, and its end of each call."""

import secrets
from dataclasses import dataclass, field
from typing import Any, get_args

from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types import LOG_LEVEL_META_KEY, ClientCapabilities, LoggingLevel, Notification, Request
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel

from packhost.calls import Caller, Json
from packhost.errors import PackhostError

_LOG_LEVELS: tuple[str, ...] = get_args(LoggingLevel)
_AnyNotification: Any = Notification[Json | None, str]
_AnyRequest: Any = Request[Json | None, str]
_AnyResult = RootModel[Json]


@dataclass
class Client:
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    introduction: object = None
    # Only the handshake era keeps these on the connection.
    log_level: str | None = None
    subscriptions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each URI, its pack and the pack's own form of it."""


Context = ServerRequestContext[Client]


def caller_of(context: Context, *, in_call: bool) -> Caller:
    """Outside a call, messages go on the connection itself, which only the handshake era allows."""
    session, client = context.session, context.lifespan_context
    modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    request_id = context.request_id if in_call else None
    asked_level = (context.params or {})["_meta"].get(LOG_LEVEL_META_KEY) if modern and in_call else None

    async def notify(method: str, params: Json | None) -> None:
        least = asked_level if modern else client.log_level or _LOG_LEVELS[0]
        wanted = _LOG_LEVELS[_LOG_LEVELS.index(least) :] if least else ()
        unwanted = method == "notifications/message" and (params or {}).get("level") not in wanted
        if not unwanted and (in_call or not modern):
            await session.send_notification(_AnyNotification(method=method, params=params), request_id)

    async def ask(method: str, params: Json | None) -> Json:
        require_capability(session.client_capabilities, method)
        request, related = _AnyRequest(method=method, params=params), ServerMessageMetadata(request_id)
        return (await session.send_request(request, _AnyResult, metadata=related)).root

    log_level = asked_level or client.log_level
    return Caller(
        client.id, context.protocol_version, session.client_params, session.client_capabilities, log_level, notify, ask
    )


def require_capability(capabilities: ClientCapabilities | None, method: str) -> None:
    """A client may never answer a kind of request that it did not declare."""
    kind = method.partition("/")[0]
    if kind in ("elicitation", "sampling", "roots") and getattr(capabilities, kind, None) is None:
        raise PackhostError(f"This client does not support {kind}.")
