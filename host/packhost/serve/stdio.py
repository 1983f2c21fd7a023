"""Serves one client on standard input and output, until it leaves."""

import asyncio
from contextlib import suppress

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from packhost.host import Host
from packhost.launch import Replay
from packhost.packs import run_in_thread
from packhost.processes import Stdio
from packhost.serve.opening import OpeningKeeper
from packhost.serve.pipes import open_pipes
from packhost.serve.server import HostServer
from packhost.serve.stream import ClientStream
from packhost.wire import LineStream

HANDSHAKE_PATIENCE = 1.5
"""Seconds for uncached installed packs to give their instructions. Some clients allow 3 s for the whole start."""
PARTING_PATIENCE = 1.0
"""Seconds to finish what a client asked before it closed its end, as a shell pipe does at once."""


async def serve_stdio(host: Host, stdio: Stdio, replay: Replay) -> None:
    installed = [pack for pack in host.roster.unlisted() if pack.source.in_process]
    await asyncio.gather(*(pack.start_for_listing(HANDSHAKE_PATIENCE) for pack in installed))
    async with open_pipes(stdio, await run_in_thread(replay.stop)) as streams:
        stream = StdioStream(*streams, OpeningKeeper(host, replay))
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


class StdioStream(LineStream, ClientStream):
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, keeper: OpeningKeeper | None = None
    ) -> None:
        super().__init__(reader, writer)
        self._keeper = keeper
        self.ended = asyncio.Event()
        self._unanswered: set[object] = set()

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
        if type(message) is JSONRPCRequest:
            if self._keeper:
                self._keeper.hear(message)
            if message.method != "subscriptions/listen":
                self._unanswered.add(message.id)
        elif type(message) is JSONRPCNotification and message.method == "notifications/cancelled":
            with suppress(TypeError):
                self._unanswered.discard((message.params or {}).get("requestId"))
        return item

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        if type(message) is not JSONRPCResponse and type(message) is not JSONRPCError:
            return await super().send(item)
        if not self._keeper or await self._keeper.lets_through(message):
            await super().send(item)
        return self._unanswered.discard(message.id)
