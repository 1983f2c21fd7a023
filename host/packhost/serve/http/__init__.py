"""Serves many clients over the network: Streamable HTTP at /mcp, WebSocket at /ws, and a health check at /health."""

import asyncio
import ipaddress
import socket
import sys

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from packhost.core.host import Host
from packhost.errors import ConfigError
from packhost.protocol.eras import shared_client
from packhost.serve.http.app import App
from packhost.serve.listening import WebServer, listen
from packhost.state import tokens

DRAIN_TIMEOUT = 60.0
"""Seconds for running calls to finish after a signal."""


async def serve_http(host: Host, address: str, port: int, *, auth: bool) -> None:
    """Serve a host over HTTP until cancelled, and then let the running calls finish."""
    limits, listener = host.config.http, listen(address, port)
    on_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    if not auth and not on_loopback:
        raise ConfigError(f"Tokens can be turned off only on loopback, and {address} is reachable from elsewhere.")
    host.introduce(shared_client(host.config.session))
    host.start_unlisted()
    app = App(host, auth=auth, on_loopback=on_loopback)
    outermost: ASGIApp = app
    if origins := limits.allowed_origins:
        outermost = CORSMiddleware(app, origins, ["*"], ["*"], expose_headers=["Mcp-Session-Id", "WWW-Authenticate"])
    server = WebServer(
        outermost, ws="websockets-sansio", ws_max_size=limits.max_body_bytes, ws_per_message_deflate=False
    )
    _announce(listener, auth=auth, makes_token=auth and not limits.oauth)
    async with app.running():
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            await app.drain(DRAIN_TIMEOUT)
            server.should_exit = True
            await serving


def _announce(listener: socket.socket, *, auth: bool, makes_token: bool) -> None:
    address, port = listener.getsockname()[:2]
    secret = tokens.create_first() if makes_token else None
    lines = [f"Serving at http://{f'[{address}]' if ':' in address else address}:{port}/mcp"]
    if not auth:
        lines.append("No token is required, so any program on this computer can use every pack.")
    elif tokens.default_token_file().exists():
        lines.append(f"Clients send `Authorization: Bearer TOKEN`. The token is in {tokens.default_token_file()}")
        # Only to a person, and never to what may be a log.
        lines += [secret] if secret and sys.stderr.isatty() else []
    print(*lines, sep="\n", file=sys.stderr, flush=True)
