"""A connected client, and its end of each call."""

import secrets
from dataclasses import dataclass, field
from typing import Any, get_args

from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types import LOG_LEVEL_META_KEY, LoggingLevel, Notification, Request
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel

from packhost.calls import LOCAL, Caller, Grant, Json
from packhost.masking import map_strings, mask_json
from packhost.wire import mend_unicode

GRANT_KEY = "packhost.grant"
"""Where in an ASGI scope the caller's grant is."""

_LOG_LEVELS: tuple[str, ...] = get_args(LoggingLevel)
_AnyNotification: Any = Notification[Json | None, str]
_AnyRequest: Any = Request[Json | None, str]
_AnyResult = RootModel[Json]


@dataclass
class Client:
    id: str
    grant: Grant
    introduction: object = None
    # Only the handshake era keeps these on the connection.
    log_level: str | None = None
    subscriptions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each URI, its pack and the pack's own form of it."""

    @classmethod
    def connecting(cls, grant: Grant = LOCAL) -> "Client":
        return cls(f"{grant.principal}/{secrets.token_hex(8)}", grant)


Context = ServerRequestContext[Client]


def client_over_http(context: Context) -> Client:
    """The SDK has one lifespan for all HTTP clients, so each is told by its session or, with none, by its token."""
    grant: Grant = context.request.scope[GRANT_KEY]  # type: ignore[union-attr]
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return Client(grant.principal, grant)
    state = context.session._connection.state
    if "client" not in state:
        state["client"] = Client.connecting(grant)
    client: Client = state["client"]
    return client


def caller_of(context: Context, *, in_call: bool) -> Caller:
    """Outside a call, messages go on the connection itself, which only the handshake era allows."""
    session, client = context.session, context.lifespan_context
    modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    request_id = context.request_id if in_call else None
    asked_level = (context.params or {})["_meta"].get(LOG_LEVEL_META_KEY) if modern and in_call else None

    # What a pack sends outside a call has not been through the pipeline.
    def cleaned(params: Json | None) -> Any:
        return mended(params if in_call else mask_json(params))

    async def notify(method: str, params: Json | None) -> None:
        least = asked_level if modern else client.log_level or _LOG_LEVELS[0]
        wanted = _LOG_LEVELS[_LOG_LEVELS.index(least) :] if least else ()
        unwanted = method == "notifications/message" and (params or {}).get("level") not in wanted
        if not unwanted and (in_call or not modern):
            await session.send_notification(_AnyNotification(method=method, params=cleaned(params)), request_id)

    async def ask(method: str, params: Json | None) -> Json:
        caller.require(method)
        request, related = _AnyRequest(method=method, params=cleaned(params)), ServerMessageMetadata(request_id)
        return (await session.send_request(request, _AnyResult, metadata=related)).root

    caller = Caller(
        client.id,
        context.protocol_version,
        session.client_params,
        session.client_capabilities,
        asked_level or client.log_level,
        notify,
        ask,
        client.grant,
        bounded=True,
    )
    return caller


def mended(value: Any) -> Any:
    """With U+FFFD for lone surrogates, which the SDK's HTTP transport cannot send."""
    return map_strings(value, mend_unicode)
