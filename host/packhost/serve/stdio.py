"""Serves one client on standard input and output, until it leaves."""

import asyncio
import logging
import os
import socket
import stat
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from packhost.host import Host, start_all
from packhost.processes import Stdio
from packhost.serve.server import HostServer
from packhost.wire import MAX_MESSAGE_BYTES, LineStream, Malformed

logger = logging.getLogger(__name__)

HANDSHAKE_PATIENCE = 1.5
"""Seconds for uncached installed packs to give their instructions. Some clients allow 3 s for the whole start."""
PARTING_PATIENCE = 1.0
"""Seconds to finish what a client asked before it closed its end, as a shell pipe does at once."""

_CHUNK = 256 * 1024

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def serve_stdio(host: Host, stdio: Stdio) -> None:
    await start_all((pack for pack in host.roster.unlisted() if pack.source.in_process), HANDSHAKE_PATIENCE)
    connect = _connect_directly if _can_poll(stdio.input) and _can_poll(stdio.output) else _connect_through_threads
    async with connect(stdio) as streams:
        stream = _ClientStream(*streams)
        server = HostServer(host)
        serving = asyncio.create_task(server.run(stream, stream, server.create_initialization_options()))
        serving.add_done_callback(lambda _: stream.ended.set())
        try:
            await stream.ended.wait()
        finally:
            serving.cancel()
            # Not for long: the SDK would wait for a tool that is blocked in a thread.
            await asyncio.wait([serving], timeout=0.2)
        if serving.done() and not serving.cancelled():
            serving.result()


class _ClientStream(LineStream):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader, writer)
        self.ended = asyncio.Event()
        self._unanswered: set[object] = set()

    async def on_malformed(self, problem: Malformed) -> None:
        logger.warning("Refused a message: %s", problem)
        with suppress(anyio.BrokenResourceError):
            await self.send(SessionMessage(problem.as_reply()))

    async def receive(self) -> SessionMessage:
        try:
            item = await super().receive()
        except anyio.EndOfStream:
            with anyio.move_on_after(PARTING_PATIENCE):
                while self._unanswered:  # noqa: ASYNC110
                    await anyio.sleep(0.01)
            self.ended.set()
            raise
        message = item.message
        if type(message) is JSONRPCRequest and message.method != "subscriptions/listen":
            self._unanswered.add(message.id)
        elif type(message) is JSONRPCNotification and message.method == "notifications/cancelled":
            with suppress(TypeError):
                self._unanswered.discard((message.params or {}).get("requestId"))
        return item

    async def send(self, item: SessionMessage, /) -> None:
        await super().send(item)
        if type(item.message) in (JSONRPCResponse, JSONRPCError):
            self._unanswered.discard(item.message.id)  # type: ignore[union-attr]


def _can_poll(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


@asynccontextmanager
async def _connect_directly(stdio: Stdio) -> AsyncIterator[Streams]:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(MAX_MESSAGE_BYTES)
    incoming, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(stdio.input, "rb", 0)
    )
    outgoing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), os.fdopen(stdio.output, "wb", 0)
    )
    # So that a reply counts as sent only when all of it has left this process.
    outgoing.set_write_buffer_limits(0)
    try:
        yield reader, asyncio.StreamWriter(outgoing, protocol, None, loop)
    finally:
        incoming.close()
        outgoing.close()


@asynccontextmanager
async def _connect_through_threads(stdio: Stdio) -> AsyncIterator[Streams]:
    """For what an event loop cannot wait on: files, terminals, and the pipes that Windows clients make."""
    ours, theirs = socket.socketpair()

    def copy_in() -> None:
        while data := os.read(stdio.input, _CHUNK):
            theirs.sendall(data)

    def copy_out() -> None:
        with os.fdopen(stdio.output, "wb") as output:
            while data := theirs.recv(_CHUNK):
                output.write(data)
                output.flush()

    def start(copy: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            with suppress(OSError):
                copy()
            with suppress(OSError):
                theirs.shutdown(socket.SHUT_WR)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    reader, writer = await asyncio.open_connection(sock=ours, limit=MAX_MESSAGE_BYTES)
    start(copy_in)
    output_thread = start(copy_out)
    try:
        yield reader, writer
    finally:
        writer.close()
        await asyncio.to_thread(output_thread.join, PARTING_PATIENCE)
        theirs.close()
