"""Messages on a pair of byte streams, one a line, in the shape that the SDK's dispatcher reads and writes."""

import asyncio
from abc import ABC, abstractmethod
from typing import Self

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST

from packhost.wire.codec import EDGE_BYTES, MAX_MESSAGE_BYTES, Malformed, decode, encode


class LineStream(ABC):
    """Both ends of a connection. Whoever opened the byte streams closes them.

    The reader must have been made with `limit=MAX_MESSAGE_BYTES`.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @abstractmethod
    async def on_malformed(self, problem: Malformed) -> SessionMessage | None:
        """Deal with a line that is not a message. What this returns is read in the line's place."""

    async def receive(self) -> SessionMessage:
        while True:
            try:
                if not (line := await self._read_line()).isspace():
                    return SessionMessage(decode(line))
            except Malformed as problem:
                if substitute := await self.on_malformed(problem):
                    return substitute

    async def send(self, item: SessionMessage, /) -> None:
        if self._writer.is_closing():
            raise anyio.BrokenResourceError
        self._writer.write(encode(item.message) + b"\n")
        if self._writer.transport.get_write_buffer_size():
            try:
                await self._writer.drain()
            except OSError as error:
                raise anyio.BrokenResourceError from error

    async def _read_line(self) -> bytes:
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
