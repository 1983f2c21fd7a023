"""What every web server of the host shares: its socket, and uvicorn set up to run inside the host's loop."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from packhost.errors import PackhostError


class WebServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, **options: Any) -> None:
        # At lower levels these log each URL and header, and so each token.
        for name in ("uvicorn", "websockets"):
            logging.getLogger(name).setLevel(logging.WARNING)
        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=1,
            **options,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals alone, because the host has its own handlers."""
        yield


def listen(address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise PackhostError(f"Cannot listen on {address} port {port}: {error}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
