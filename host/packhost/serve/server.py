"""The SDK server in front of the host. The SDK owns the protocol; this hands each method to the host."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from mcp.server import NotificationOptions, Server
from mcp.server.context import ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS
from mcp.types.methods import CACHEABLE_METHODS
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel

from packhost.calls import Json
from packhost.errors import NotFound, PackhostError
from packhost.host import Host
from packhost.serve.client import Client, ClientCaller
from packhost.serve.eras import tool_for_handshake_era
from packhost.serve.subscriptions import serve_subscriptions

Handler = Callable[[Json, ClientCaller], Awaitable[Json]]


class _Unparsed(BaseModel):
    """The SDK has checked the params by now, and the host works on the JSON itself, which loses no field."""


class HostServer(Server[Client]):
    def __init__(self, host: Host) -> None:
        super().__init__("packhost", version=version("packhost"), lifespan=_new_client)
        self._host = host
        self.middleware.clear()  # The SDK's tracing costs time even with nowhere to send a span.
        handlers: dict[str, Handler] = {
            "tools/list": self._list_tools,
            "tools/call": host.call_tool,
            "prompts/list": self._list_prompts,
            "prompts/get": host.get_prompt,
            "resources/list": host.list_resources,
            "resources/templates/list": self._list_templates,
            "resources/read": host.read_resource,
            "completion/complete": host.complete,
            "logging/setLevel": _set_log_level,
            **serve_subscriptions(self, host),
        }
        for method, handler in handlers.items():
            self.add_request_handler(method, _Unparsed, _adapt(method, handler))

    @property
    def instructions(self) -> str | None:
        return self._host.instructions()

    @instructions.setter
    def instructions(self, _: str | None) -> None:
        """The base class stores its argument here, but the packs are the only source."""

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(True, True, True))

    async def _list_tools(self, params: Json, caller: ClientCaller) -> Json:
        catalogue = await self._host.catalogue()
        tools = catalogue.definitions(catalogue.tools)
        modern = caller.protocol_version in MODERN_PROTOCOL_VERSIONS
        return {"tools": tools if modern else [tool_for_handshake_era(tool) for tool in tools]}

    async def _list_prompts(self, params: Json, caller: ClientCaller) -> Json:
        catalogue = await self._host.catalogue()
        return {"prompts": catalogue.definitions(catalogue.prompts)}

    async def _list_templates(self, params: Json, caller: ClientCaller) -> Json:
        return {"resourceTemplates": (await self._host.catalogue()).templates()}


@asynccontextmanager
async def _new_client(_: Server[Client]) -> AsyncIterator[Client]:
    yield Client()


async def _set_log_level(params: Json, caller: ClientCaller) -> Json:
    caller.context.lifespan_context.log_level = params["level"]
    return {}


def _adapt(method: str, handler: Handler) -> Callable[[ServerRequestContext[Client], _Unparsed], Awaitable[Json]]:
    # 2026-07-28 requires these fields, and the SDK drops them for earlier versions.
    envelope: Json = {"resultType": "complete"}
    if method in CACHEABLE_METHODS:
        envelope |= {"ttlMs": 0, "cacheScope": "private"}

    async def handle(context: ServerRequestContext[Client], _: _Unparsed) -> Json:
        try:
            return envelope | await handler(dict(context.params or {}), ClientCaller(context))
        except PackhostError as error:
            raise MCPError(INVALID_PARAMS if isinstance(error, NotFound) else INTERNAL_ERROR, str(error)) from None

    return handle
