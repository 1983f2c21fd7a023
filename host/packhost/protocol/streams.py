"""Message streams, which adapt a connection to the interface that the SDK's dispatcher reads and writes."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, JSONRPCNotification

from packhost.protocol.codec import EDGE_BYTES, MAX_MESSAGE_BYTES, Malformed, decode, encode
from packhost.threads import run_in_thread_if

logger = logging.getLogger(__name__)

UNREADABLE = "packhost/unreadable"
"""The data of the error that stands in for an answer."""

_PARSED_AT_ONCE = 2**20


class MessageStream(ABC):
    """A connection that is both the SDK's read stream and its write stream. Whoever opened it closes it."""

    @abstractmethod
    async def read(self) -> bytes:
        """Return the next message, or raise `anyio.EndOfStream` after the last."""

    @abstractmethod
    async def write(self, message: bytes) -> None:
        """Send one message, or raise `anyio.BrokenResourceError` if the other end has gone."""

    @abstractmethod
    async def on_malformed(self, problem: Malformed) -> SessionMessage | None:
        """Handle bytes that are not a valid message. Return a message to read in their place, or None to skip them."""

    async def receive(self) -> SessionMessage:
        while True:
            try:
                if not (data := await self.read()).isspace():
                    message = await run_in_thread_if(len(data) > _PARSED_AT_ONCE, decode, data)
                    if type(message) is JSONRPCNotification:
                        await asyncio.sleep(0)  # A flood of them is all in the buffer, and would hold the event loop.
                    return SessionMessage(message)
            except Malformed as problem:
                if substitute := await self.on_malformed(problem):
                    return substitute

    async def send(self, item: SessionMessage, /) -> None:
        await self.write(encode(item.message))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    async def aclose(self) -> None:
        return None


class ClientStream(MessageStream):
    """A client's connection, on which a message that cannot be read is answered with an error."""

    async def on_malformed(self, problem: Malformed) -> SessionMessage | None:
        logger.warning("Refused a message: %s", problem)
        if problem.is_answer:
            return SessionMessage(problem.as_reply())
        with suppress(anyio.BrokenResourceError):
            await self.send(SessionMessage(problem.as_reply()))
        return None


class ServerStream(MessageStream):
    """A server's connection, on which an unreadable answer fails its call, and other unreadable output is skipped."""

    async def on_malformed(self, problem: Malformed) -> SessionMessage | None:
        await asyncio.sleep(0)  # A flood of noise is all in the buffer, and would otherwise hold the event loop.
        if problem.is_answer:
            return SessionMessage(problem.as_reply(UNREADABLE))
        logger.info("Skipped output that is not a message: %s", problem.edges[:200].decode(errors="replace").rstrip())
        return None


class LineStream(MessageStream):
    """A message stream with one message on each line. Its reader must have `limit=MAX_MESSAGE_BYTES`."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def write(self, message: bytes) -> None:
        if self._writer.is_closing():
            raise anyio.BrokenResourceError
        self._writer.write(message + b"\n")
        if self._writer.transport.get_write_buffer_size():
            try:
                await self._writer.drain()
            except OSError as error:
                raise anyio.BrokenResourceError from error

    async def read(self) -> bytes:
        skipped = b""
        while True:
            try:
                line = await self._reader.readuntil()
            except asyncio.LimitOverrunError as overrun:
                # Only the two ends of an oversized line are kept, since its id is at one of them.
                chunk = await self._reader.readexactly(overrun.consumed)
                skipped = (skipped or chunk)[:EDGE_BYTES] + chunk[-EDGE_BYTES:]
                continue
            except asyncio.IncompleteReadError as end:
                if not (line := end.partial):
                    raise anyio.EndOfStream from None
            except OSError:
                raise anyio.EndOfStream from None
            if skipped:
                reason = f"The message is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB."
                raise Malformed(INVALID_REQUEST, reason, skipped + line)
            return line


async def poll_until(condition: Callable[[], bool], timeout: float) -> None:
    """Wait until a condition holds, or until the timeout."""
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
