"""Tells clients of changes: on `subscriptions/listen` streams from 2026-07-28, and on the connection before it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

import anyio
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import ListenHandler
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ResourceUpdated, ServerEvent, event_to_notification
from mcp.types import NotificationParams, SubscriptionsListenRequestParams, SubscriptionsListenResult

from packhost.calls import Json
from packhost.errors import PackhostError
from packhost.host import Host
from packhost.serve.client import Client, ClientCaller

logger = logging.getLogger(__name__)


def serve_subscriptions(
    server: Server[Client], host: Host
) -> dict[str, Callable[[Json, ClientCaller], Awaitable[Json]]]:
    """Register the handlers that stream, and return those that answer at once."""
    subscriptions = _Subscriptions(host)
    server.add_request_handler("subscriptions/listen", SubscriptionsListenRequestParams, subscriptions.listen)
    server.add_notification_handler("notifications/initialized", NotificationParams, subscriptions.forward_events)
    return {"resources/subscribe": subscriptions.subscribe, "resources/unsubscribe": subscriptions.unsubscribe}


class _Subscriptions:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._stream_events = ListenHandler(host.roster.events)

    async def listen(
        self, context: ServerRequestContext[Client], params: SubscriptionsListenRequestParams
    ) -> SubscriptionsListenResult:
        async with AsyncExitStack() as watches:
            for uri in params.notifications.resource_subscriptions or ():
                try:
                    await self._watch(uri)
                except (PackhostError, MCPError) as error:
                    # The protocol has no way to refuse one URI of several. It just never fires.
                    logger.warning("%s cannot be watched: %s", uri, error)
                else:
                    watches.push_async_callback(self._unwatch, uri)
            return await self._stream_events(context, params)

    async def forward_events(self, context: ServerRequestContext[Client], _: NotificationParams) -> None:
        """Runs for as long as the connection lasts."""
        client = context.lifespan_context
        events = asyncio.Queue[ServerEvent]()
        stop_listening = self._host.roster.events.subscribe(events.put_nowait)
        try:
            while True:
                event = await events.get()
                if not isinstance(event, ResourceUpdated) or event.uri in client.subscriptions:
                    await context.session.send_notification(event_to_notification(event, {}))
        finally:
            stop_listening()

    async def subscribe(self, params: Json, caller: ClientCaller) -> Json:
        subscriptions = caller.context.lifespan_context.subscriptions
        if params["uri"] not in subscriptions:
            await self._watch(params["uri"])
            subscriptions.add(params["uri"])
        return {}

    async def unsubscribe(self, params: Json, caller: ClientCaller) -> Json:
        subscriptions = caller.context.lifespan_context.subscriptions
        if params["uri"] in subscriptions:
            subscriptions.remove(params["uri"])
            await self._unwatch(params["uri"])
        return {}

    async def _watch(self, uri: str) -> None:
        pack, own = await self._host.find_resource(uri)
        await pack.watch(own)

    async def _unwatch(self, uri: str) -> None:
        # Shielded, because cancellation is how a listen stream ends.
        with anyio.move_on_after(1, shield=True):
            pack, own = await self._host.find_resource(uri)
            await pack.unwatch(own)
