"""The SDK server in front of the host. The SDK owns the protocol; this hands each method to the host."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp.server import NotificationOptions, Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.models import InitializationOptions
from mcp.shared.exceptions import MCPError
from mcp.types import (
    CLIENT_CAPABILITIES_META_KEY,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    SERVER_INFO_META_KEY,
    NotificationParams,
    RequestParams,
    SubscriptionsListenRequestParams,
)
from mcp.types.methods import INPUT_REQUIRED_METHODS, validate_client_request

from packhost.calls import Caller, Json
from packhost.errors import NotFound, PackhostError, Unavailable
from packhost.host import Host
from packhost.serve.client import Client, Context, caller_of
from packhost.serve.conversations import Conversations
from packhost.serve.eras import result_for, tool_for_handshake_era
from packhost.serve.subscriptions import Subscriptions

Handler = Callable[[Json, Caller], Awaitable[Json]]


class HostServer(Server[Client]):
    def __init__(self, host: Host) -> None:
        super().__init__("packhost", version=version("packhost"), lifespan=_new_client)
        self._host = host
        self._conversations = Conversations()
        self._subscriptions = subscriptions = Subscriptions(host)
        self._stamp = {SERVER_INFO_META_KEY: self.server_info_stamp}
        self._handlers: dict[str, Handler] = {
            "tools/list": self._list_tools,
            "tools/call": host.call_tool,
            "prompts/list": self._list_prompts,
            "prompts/get": host.get_prompt,
            "resources/list": host.list_resources,
            "resources/templates/list": self._list_templates,
            "resources/read": host.read_resource,
            "completion/complete": host.complete,
        }
        # In place of the SDK's tracing, which costs time even with nowhere to send a span.
        self.middleware[:] = [self._pass_results_whole]
        for method in self._handlers:
            self.add_request_handler(method, RequestParams, self._answer)
        self.add_request_handler("logging/setLevel", RequestParams, _set_log_level)
        self.add_request_handler("resources/subscribe", RequestParams, subscriptions.subscribe)
        self.add_request_handler("resources/unsubscribe", RequestParams, subscriptions.unsubscribe)
        self.add_request_handler("subscriptions/listen", SubscriptionsListenRequestParams, subscriptions.listen)
        self.add_notification_handler("notifications/initialized", NotificationParams, self._on_initialized)
        self.add_notification_handler("notifications/roots/list_changed", NotificationParams, self._on_roots_changed)

    @property
    def instructions(self) -> str | None:
        return self._host.instructions()

    @instructions.setter
    def instructions(self, _: str | None) -> None:
        """The base class stores its argument here, but the packs are the only source."""

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(True, True, True))

    async def _pass_results_whole(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK would drop every field of a result that it does not know, so the host's methods go round that."""
        client, capabilities = ctx.lifespan_context, ctx.session.client_capabilities
        if capabilities is not None and (introduction := _introduction(ctx)) != client.introduction:
            client.introduction = introduction
            self._host.roster.meet(caller_of(ctx, in_call=False))
        try:
            # The SDK refuses a client that has not introduced itself.
            if capabilities is None or ctx.method not in self._handlers or ctx.request_id is None:
                return await call_next(ctx)
            validate_client_request(ctx.method, ctx.protocol_version, ctx.params)
            return await self._answer(ctx)
        except PackhostError as error:
            raise MCPError(
                INVALID_PARAMS if isinstance(error, NotFound | Unavailable) else INTERNAL_ERROR, str(error)
            ) from None

    async def _answer(self, context: Context, _: object = None) -> Json:
        method, params, caller = context.method, dict(context.params or {}), caller_of(context, in_call=True)
        handler = self._handlers[method]
        if caller.is_modern and caller.can_be_asked and method in INPUT_REQUIRED_METHODS:
            handler = partial(self._conversations.take_turn, handler)
        return result_for(caller, method, await handler(params, caller), self._stamp)

    async def _on_initialized(self, context: Context, _: NotificationParams) -> None:
        for pack in self._host.roster.unlisted():
            pack.begin_start()
        await self._subscriptions.forward_events(context)

    async def _on_roots_changed(self, context: Context, _: NotificationParams) -> None:
        self._host.roster.audience.roots_changed()

    async def _list_tools(self, params: Json, caller: Caller) -> Json:
        catalogue = await self._host.catalogue()
        tools = catalogue.definitions(catalogue.tools)
        return {"tools": tools if caller.is_modern else [tool_for_handshake_era(tool) for tool in tools]}

    async def _list_prompts(self, params: Json, caller: Caller) -> Json:
        catalogue = await self._host.catalogue()
        return {"prompts": catalogue.definitions(catalogue.prompts)}

    async def _list_templates(self, params: Json, caller: Caller) -> Json:
        return {"resourceTemplates": (await self._host.catalogue()).templates()}


def _introduction(context: Context) -> object:
    """Differs when the client's capabilities do, which from 2026-07-28 they may on any request."""
    meta = (context.params or {}).get("_meta")
    return meta.get(CLIENT_CAPABILITIES_META_KEY, True) if isinstance(meta, dict) else True


@asynccontextmanager
async def _new_client(_: Server[Client]) -> AsyncIterator[Client]:
    yield Client()


async def _set_log_level(context: Context, _: RequestParams) -> None:
    context.lifespan_context.log_level = (context.params or {})["level"]
