"""Message streams, which adapt a connection to the interface that the SDK's dispatcher reads and writes."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Self

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, JSONRPCNotification

from packhost.protocol.codec import EDGE_BYTES, MAX_MESSAGE_BYTES, Malformed, decode, encode
from packhost.threads import run_in_thread_if

logger = logging.getLogger(__name__)

UNREADABLE = "packhost/unreadable"
"""The data of the error that stands in for an answer."""

READER_LIMIT = 4 * 2**20
"""The `limit` of a `LineStream`'s reader. A longer line is read in parts, since the reader copies on the event loop."""

_PARSED_AT_ONCE = 2**20
_BURST, _BREATHER = 50, 0.001
_notifications = count(1)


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
                        await pause_in_a_flood()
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
    """A message stream with one message on each line."""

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
        part, is_last = await self._read_part()
        if not part:
            raise anyio.EndOfStream
        parts, size = [part], len(part)
        while not is_last:
            part, is_last = await self._read_part()
            parts.append(part)
            if (size := size + len(part)) > MAX_MESSAGE_BYTES + len(b"\n"):
                # Only the two ends of an oversized line are kept, since its id is at one of them.
                parts = [parts[0][:EDGE_BYTES], parts[-2][-EDGE_BYTES:], part]
        line = await run_in_thread_if(len(parts) > 1, b"".join, parts)
        if len(line) < size:
            reason = f"The message is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB."
            raise Malformed(INVALID_REQUEST, reason, line)
        return line

    async def _read_part(self) -> tuple[bytes, bool]:
        """Return as much of a line as the reader holds, and whether that ends it."""
        try:
            return await self._reader.readuntil(), True
        except asyncio.LimitOverrunError as overrun:
            return await self._reader.readexactly(overrun.consumed), False
        except asyncio.IncompleteReadError as end:
            return end.partial, True
        except OSError:
            raise anyio.EndOfStream from None


async def pause_in_a_flood() -> None:
    """Count a notification. A flood is read and sent with no wait, and only a real pause lets threads run too."""
    if next(_notifications) % _BURST == 0:
        await asyncio.sleep(_BREATHER)


async def poll_until(condition: Callable[[], bool], timeout: float) -> None:
    """Wait until a condition holds, or until the timeout."""
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
