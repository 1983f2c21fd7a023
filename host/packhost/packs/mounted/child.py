"""The stdio transport, which runs a mounted server as a child process."""

import asyncio
import logging
import re
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from packhost.batch import command_line
from packhost.config.problems import Origin
from packhost.environment import child_environment
from packhost.errors import PackhostError
from packhost.packs.mounted import npx
from packhost.packs.mounted.settings import CommandSettings
from packhost.processes import NO_WINDOW, Tree, end, find_program, program_files, why_passed_over
from packhost.protocol.streams import READER_LIMIT, LineStream, ServerStream, poll_until
from packhost.protocol.upstream.connection import Transport
from packhost.threads import run_in_thread

if TYPE_CHECKING:
    from packhost.packs.confinement import Confinement

logger = logging.getLogger(__name__)

EXIT_TIMEOUT = 1.0
"""Seconds for a server to leave by itself once its input is closed."""
TAIL_BYTES = 4000
LOGGED_BYTES_PER_SECOND = 64 * 1024
_ANSWER_START = re.compile(rb'\{(?:\s*"(?:jsonrpc|id)"\s*:\s*[^,{]{1,30},){0,2}\s*"(?:result|error)"\s*:')
# The event loop stands still while a process is created, so servers that start together take turns with other work.
_turns_to_start = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()


class StderrTail:
    """The end of what a server's latest process wrote to stderr."""

    def __init__(self) -> None:
        self._bytes = b""

    def clear(self) -> None:
        self._bytes = b""

    def add(self, chunk: bytes) -> None:
        self._bytes = (self._bytes + chunk[-TAIL_BYTES:])[-TAIL_BYTES:]

    def __str__(self) -> str:
        # Whole lines only: what is left of a secret that was cut in two would not be recognised and masked.
        tail = self._bytes.partition(b"\n")[2] if len(self._bytes) == TAIL_BYTES else self._bytes
        return "\n".join(tail.decode(errors="replace").strip().splitlines()[-20:])


def files_of_program(settings: CommandSettings, origin: Origin) -> list[Path]:
    """Return a server's program, and the files that would be found in its place if they were made."""
    environment = _environment(settings, origin)
    files = program_files(settings.command, environment, origin.folder, settings.cwd, session=origin.session)
    return [*files, *npx.installed_packages(settings)]


def require_program(settings: CommandSettings, origin: Origin) -> Path:
    """Find a server's program. A path is tried from the config's folder, and then from the server's own."""
    name, environment = settings.command, _environment(settings, origin)
    if not (program := find_program(name, environment, origin.folder, settings.cwd, project=origin.session.project)):
        advice = "Put its arguments in args, or give" if " " in name else "Install it, or give"
        if reason := why_passed_over(name, environment):
            advice = f"{reason} To run it, give"
        raise PackhostError(f'The program "{name}" was not found. {advice} its whole path as command.')
    if not settings.cwd.is_dir():
        raise PackhostError(f"Its cwd, {settings.cwd}, is not a folder.")
    npx.refuse_projects_program(settings)
    return program


def _environment(settings: CommandSettings, origin: Origin) -> dict[str, str]:
    return child_environment(origin.session, settings.env)


@asynccontextmanager
async def spawn(
    settings: CommandSettings,
    origin: Origin,
    tail: StderrTail,
    confinement: "Confinement | None" = None,
    code: Iterable[Path] = (),
) -> AsyncIterator[Transport]:
    """Run a server for the length of the block. `code` holds the files that it must see if it is confined."""
    words, environment = [str(require_program(settings, origin)), *settings.args], _environment(settings, origin)
    async with AsyncExitStack() as stack:
        if confinement:
            confined = await stack.enter_async_context(confinement.around(words, settings.cwd, environment, code))
            child = _run(confined.words, confined.environment, settings.cwd, tail, confined.pass_fds)
        else:
            child = _run(*command_line(words, environment), settings.cwd, tail)
        yield await stack.enter_async_context(child)


@asynccontextmanager
async def _run(
    words: Sequence[str], environment: Mapping[str, str], cwd: Path, tail: StderrTail, pass_fds: Sequence[int] = ()
) -> AsyncIterator[Transport]:
    tree = Tree()
    try:
        async with _turns_to_start.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            tree.guard()
            process = await asyncio.create_subprocess_exec(
                *words,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=cwd,
                env={**environment, **tree.environment},
                pass_fds=pass_fds,
                start_new_session=True,
                creationflags=NO_WINDOW,
                limit=READER_LIMIT,
            )
    except BaseException:
        tree.forget()
        raise
    tree.leader = process.pid
    tree.guard()
    tail.clear()
    child = _Child(process, tail)
    try:
        yield Transport(child, child, child.why_closed)
    finally:
        await asyncio.shield(child.stop(tree))


class _Child(LineStream, ServerStream):
    def __init__(self, process: Process, tail: StderrTail) -> None:
        assert process.stdin and process.stdout and process.stderr  # noqa: PT018
        super().__init__(process.stdout, process.stdin)
        self._process = process
        self._tail = tail
        self._stderr_task = asyncio.create_task(self._read_stderr(process.stderr))
        self._exit_task = asyncio.create_task(self._end_output_on_exit())

    async def read(self) -> bytes:
        line = await super().read()
        # Noise with no line end, such as a progress bar, runs into the next answer.
        if not line.startswith(b"{") and (answer := _ANSWER_START.search(line)):
            return line[answer.start() :]
        return line

    async def why_closed(self) -> str:
        await self._exits_within(0.5)
        await asyncio.wait([self._stderr_task], timeout=0.1)
        match self._process.returncode:
            case None:
                ending = "closed its output"
            case status if status < 0:
                ending = f"was killed by signal {-status}"
            case status:
                ending = f"exited with status {status}"
        lines = str(self._tail)
        return f"Its process {ending}." + (f" Its last lines on stderr:\n{lines}" if lines else "")

    async def stop(self, tree: Tree) -> None:
        # Before the server leaves, while its children can still be traced to it.
        members = await run_in_thread(tree.members)
        self._writer.close()
        await self._exits_within(EXIT_TIMEOUT)
        await run_in_thread(end, lambda: members | tree.members())
        tree.forget()
        self._stderr_task.cancel()
        self._exit_task.cancel()
        self._close_pipes()

    def _close_pipes(self) -> None:
        self._process._transport.close()  # type: ignore[attr-defined]  # noqa: SLF001 (asyncio has no public way)

    async def _exits_within(self, seconds: float) -> None:
        # Not `wait`, which also waits for the pipes, and a grandchild may hold those.
        await poll_until(lambda: self._process.returncode is not None, seconds)

    async def _end_output_on_exit(self) -> None:
        """Close the pipes when the process exits, so that a crash is noticed even if a grandchild holds them."""
        while self._process.returncode is None:
            await asyncio.wait([waiting := asyncio.create_task(self._process.wait())], timeout=1)
            waiting.cancel()
        await asyncio.sleep(0.2)  # For what is still in the pipe.
        self._close_pipes()

    async def _read_stderr(self, stderr: asyncio.StreamReader) -> None:
        second, logged, partial_line = 0, 0, b""
        with suppress(OSError):
            while chunk := await stderr.read(1 << 20):
                self._tail.add(chunk)
                if second != (now := int(time.monotonic())):
                    second, logged = now, 0
                lines, _, partial_line = (partial_line + chunk).rpartition(b"\n")
                partial_line = partial_line[:LOGGED_BYTES_PER_SECOND]
                logged += len(lines)
                if lines and logged <= LOGGED_BYTES_PER_SECOND:
                    logger.info("%s", lines.decode(errors="replace").rstrip())
