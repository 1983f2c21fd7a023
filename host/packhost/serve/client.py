"""A connected client, and its end of each call."""

import secrets
from dataclasses import dataclass, field
from typing import Any, get_args

from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types import ClientCapabilities, InitializeRequestParams, LoggingLevel, Notification, Request
from pydantic import RootModel

from packhost.calls import Json

_LOG_LEVELS: tuple[str, ...] = get_args(LoggingLevel)
_AnyNotification: Any = Notification[Json | None, str]
_AnyRequest: Any = Request[Json | None, str]
_AnyResult = RootModel[Json]


@dataclass
class Client:
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    log_level: str = _LOG_LEVELS[0]
    subscriptions: set[str] = field(default_factory=set)
    """URIs from `resources/subscribe`, which only the handshake era has."""


@dataclass(frozen=True, slots=True)
class ClientCaller:
    context: ServerRequestContext[Client]

    @property
    def id(self) -> str:
        return self.context.lifespan_context.id

    @property
    def protocol_version(self) -> str:
        return self.context.protocol_version

    @property
    def client_params(self) -> InitializeRequestParams | None:
        return self.context.session.client_params

    @property
    def client_capabilities(self) -> ClientCapabilities | None:
        return self.context.session.client_capabilities

    async def notify(self, method: str, params: Json | None) -> None:
        unwanted = _LOG_LEVELS[: _LOG_LEVELS.index(self.context.lifespan_context.log_level)]
        if method == "notifications/message" and params and params.get("level") in unwanted:
            return
        notification = _AnyNotification(method=method, params=params)
        await self.context.session.send_notification(notification, self.context.request_id)

    async def ask(self, method: str, params: Json | None) -> Json:
        related = ServerMessageMetadata(related_request_id=self.context.request_id)
        request = _AnyRequest(method=method, params=params)
        return (await self.context.session.send_request(request, _AnyResult, metadata=related)).root
