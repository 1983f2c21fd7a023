"""One client on a WebSocket, one message a frame, in either protocol era."""

from contextlib import suppress

import anyio
from mcp.server.runner import serve_dual_era_loop
from mcp.types import INTERNAL_ERROR
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from packhost.calls import Grant
from packhost.serve.client import Client
from packhost.serve.load import Load
from packhost.serve.server import HostServer
from packhost.serve.stream import ClientStream
from packhost.wire import Malformed

_CLOSED = (WebSocketDisconnect, RuntimeError, OSError)


async def serve_websocket(
    server: HostServer, load: Load, grant: Grant, scope: Scope, receive: Receive, send: Send
) -> None:
    socket = WebSocket(scope, receive, send)
    await socket.accept("mcp" if "mcp" in scope["subprotocols"] else None)
    stream = _SocketStream(socket, load, grant)
    try:
        await serve_dual_era_loop(server, stream, stream, lifespan_state=Client.connecting(grant))
    finally:
        with suppress(*_CLOSED):
            await socket.close()


class _SocketStream(ClientStream):
    def __init__(self, socket: WebSocket, load: Load, grant: Grant) -> None:
        self._socket, self._load, self._grant = socket, load, grant

    async def read(self) -> bytes:
        event = await self._socket.receive()
        if event["type"] == "websocket.disconnect":
            raise anyio.EndOfStream
        data: bytes = event.get("bytes") or (event.get("text") or "").encode()
        if reason := self._load.too_fast(self._grant.principal):
            raise Malformed(INTERNAL_ERROR, reason, data)
        return data

    async def write(self, message: bytes) -> None:
        try:
            await self._socket.send_text(message.decode())
        except _CLOSED:
            raise anyio.BrokenResourceError from None
