"""Standard input and output as asyncio streams."""

import asyncio
import os
import socket
import stat
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from itertools import chain

from packhost.protocol.streams import READER_LIMIT
from packhost.standard_streams import Stdio
from packhost.threads import run_in_thread, start_thread

FLUSH_TIMEOUT = 1.0
_CHUNK = 256 * 1024

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def open_pipes(stdio: Stdio, earlier: Iterable[bytes] = ()) -> AbstractAsyncContextManager[Streams]:
    """Open stdin and stdout. The bytes from `earlier`, which another reader took and which may block, come first."""
    direct = _can_poll(stdio.input) and _can_poll(stdio.output)
    return (_connect_directly if direct else _connect_through_threads)(stdio, iter(earlier))


def _can_poll(descriptor: int) -> bool:
    # On Windows, even a look at a pipe can wait for the replay's read of it.
    return sys.platform != "win32" and stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)


@asynccontextmanager
async def _connect_directly(stdio: Stdio, earlier: Iterator[bytes]) -> AsyncIterator[Streams]:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(READER_LIMIT)

    async def read() -> None:
        while data := await run_in_thread(next, earlier, b""):
            reader.feed_data(data)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(stdio.input, "rb", 0))

    outgoing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), os.fdopen(stdio.output, "wb", 0)
    )
    # So that a reply counts as sent only when all of it has left this process.
    outgoing.set_write_buffer_limits(0)
    reading = asyncio.create_task(read())
    try:
        yield reader, asyncio.StreamWriter(outgoing, protocol, None, loop)
    finally:
        reading.cancel()
        outgoing.close()


@asynccontextmanager
async def _connect_through_threads(stdio: Stdio, earlier: Iterator[bytes]) -> AsyncIterator[Streams]:
    """Connect through threads, for what an event loop cannot poll: files, terminals and Windows pipes."""
    ours, theirs = socket.socketpair()

    def copy_in() -> None:
        for data in chain(earlier, iter(partial(os.read, stdio.input, _CHUNK), b"")):
            theirs.sendall(data)

    def copy_out() -> None:
        with os.fdopen(stdio.output, "wb") as output:
            while data := theirs.recv(_CHUNK):
                output.write(data)
                output.flush()

    def run(copy: Callable[[], None]) -> None:
        with suppress(OSError):
            copy()
        with suppress(OSError):
            theirs.shutdown(socket.SHUT_WR)

    reader, writer = await asyncio.open_connection(sock=ours, limit=READER_LIMIT)
    start_thread(run, copy_in)
    writing = start_thread(run, copy_out)
    try:
        yield reader, writer
    finally:
        writer.close()
        await asyncio.wait([asyncio.wrap_future(writing)], timeout=FLUSH_TIMEOUT)
        theirs.close()
