"""The host's side of a connection from a client: the client's state, and the `Caller` for each of its requests."""

import asyncio
import inspect
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import anyio
from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types import CLIENT_CAPABILITIES_META_KEY, LOG_LEVEL_META_KEY, LoggingLevel, Notification, Request
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel

from packhost.calls import LOCAL, Caller, Grant, Json
from packhost.escape import replace_surrogates
from packhost.paging import json_size
from packhost.protocol.roots import ClientRoots
from packhost.protocol.sizes import MAX_SENT_BYTES, require_sendable
from packhost.sdk.servers import connection_of
from packhost.secrets.masking import map_strings
from packhost.session import Session

logger = logging.getLogger(__name__)

LEAVE_TIMEOUT = 3.0
GRANT_KEY = "packhost.grant"
"""Where in an ASGI scope the caller's grant is."""

_LOG_LEVELS: tuple[str, ...] = get_args(LoggingLevel)
_AnyNotification: Any = Notification[Json | None, str]
_AnyRequest: Any = Request[Json | None, str]
_AnyResult = RootModel[Json]


@dataclass
class ClientState:
    session: Session
    grant: Grant
    introduction: object = None
    roots: ClientRoots = field(default_factory=ClientRoots)
    answer_in_use: object = None
    """The answer about its roots that the session's project was taken from."""
    # Only the handshake era keeps these on the connection.
    log_level: str | None = None
    subscriptions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each URI, its pack and the pack's own form of it."""

    def is_newly_introduced(self, context: "Context") -> bool:
        """Whether this request has changed the client's capabilities, which in the modern era any request may."""
        meta, before = (context.params or {}).get("_meta"), self.introduction
        self.introduction = meta.get(CLIENT_CAPABILITIES_META_KEY, True) if isinstance(meta, dict) else True
        return self.introduction != before


Context = ServerRequestContext[ClientState]


@asynccontextmanager
async def connected_client(session: Session, grant: Grant = LOCAL) -> AsyncIterator[ClientState]:
    """Give a new client a session of its own, and run the packs' `on_leave` callbacks when it disconnects."""
    callbacks: dict[Callable[[], object], None] = {}
    id = f"{grant.principal}/{secrets.token_hex(8)}"
    try:
        yield ClientState(replace(session, client=id, leave_callbacks=callbacks), grant)
    finally:
        with anyio.move_on_after(LEAVE_TIMEOUT, shield=True):
            await asyncio.gather(*map(_run_callback, list(callbacks)))


async def _run_callback(callback: Callable[[], object]) -> None:
    try:
        if inspect.isawaitable(result := callback()):
            await result
    except Exception:
        logger.exception("A pack failed as it was told that a client has left.")


async def client_over_http(session: Session, context: Context) -> ClientState:
    """Return an HTTP client's state, by its MCP session or else its token. The SDK has one lifespan for all."""
    grant: Grant = context.request.scope[GRANT_KEY]  # type: ignore[union-attr]
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return ClientState(replace(session, client=grant.principal), grant)
    connection = connection_of(context)
    if "client" not in connection.state:
        connection.state["client"] = await connection.exit_stack.enter_async_context(connected_client(session, grant))
    client: ClientState = connection.state["client"]
    return client


def caller_of(context: Context, *, in_call: bool) -> Caller:
    """Return a request's `Caller`. Outside a call it uses the connection itself, as only the handshake era allows."""
    session, client = context.session, context.lifespan_context
    modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    request_id = context.request_id if in_call else None
    asked_level = (context.params or {})["_meta"].get(LOG_LEVEL_META_KEY) if modern and in_call else None

    # What a pack sends outside a call has not been through the pipeline.
    def cleaned(params: Json | None) -> Any:
        return sendable(params if in_call else client.session.secrets.mask_json(params))

    async def notify(method: str, params: Json | None) -> None:
        least = asked_level if modern else client.log_level or _LOG_LEVELS[0]
        wanted = _LOG_LEVELS[_LOG_LEVELS.index(least) :] if least else ()
        unwanted = method == "notifications/message" and (params or {}).get("level") not in wanted
        if unwanted or (modern and not in_call):
            return
        if json_size(params := cleaned(params)) > MAX_SENT_BYTES:
            logger.warning("Dropped a %s that is too large for a client.", method)
        else:
            await session.send_notification(_AnyNotification(method=method, params=params), request_id)

    async def ask(method: str, params: Json | None) -> Json:
        caller.require(method)
        require_sendable(f"The request {method}", params)
        request, related = _AnyRequest(method=method, params=cleaned(params)), ServerMessageMetadata(request_id)
        return (await session.send_request(request, _AnyResult, metadata=related)).root

    caller = Caller(
        client.session,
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


def sendable(value: Any) -> Any:
    """Return a value with U+FFFD in place of lone surrogates, which the SDK's HTTP transport cannot send."""
    return map_strings(value, replace_surrogates)
