"""Execution of a `host_run` script in a sandboxed interpreter.

Each script has a worker process to itself, which takes a few milliseconds to start and is killed when the script ends
or is cancelled. The worker stops at every call of a function that it does not know, and this module answers.
"""

from __future__ import annotations

import importlib
import math
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import anyio

from packhost import Json, PackhostError
from packhost.bulk import is_large
from packhost.host_tools.interpreter.values import Printed, read_call, show, split_images, text_of
from packhost.threads import run_in_thread, run_in_thread_if

if TYPE_CHECKING:
    from pydantic_monty import (
        AsyncFunctionSnapshot,
        AsyncFutureSnapshot,
        AsyncNameLookupSnapshot,
        AsyncSnapshot,
        ExternalSettledResult,
        MontyError,
    )

    Pause = AsyncFunctionSnapshot | AsyncFutureSnapshot | AsyncNameLookupSnapshot

_MODULES = "json, re, math, datetime, collections, itertools, csv and os.path"
USAGE = (
    'Python. Call tools as functions, with named arguments: fs_grep(pattern="x") or call("a-b", {"pattern": "x"}). '
    "A call returns the tool's text as one str, or raises RuntimeError. Look at a tool's output before you parse it. "
    "call_raw(name, arguments) returns the whole result as a dict, with any structuredContent. You get only what "
    f"you print, plus the last expression or image. You can import {_MODULES}. "
    "No files, network, await, yield or del."
)
MAX_AT_ONCE = 16

CallTool = Callable[[str, Json], Awaitable[Json]]

_MAX_ERROR_LENGTH = 4000
_HINTS = {
    "ModuleNotFoundError": f"A script can import {_MODULES}.",
    "NameError": 'Nothing is kept between scripts. If this is a tool, use call("its-name", {...}).',
    "TypeError: string indices": "A tool returns text. Use json.loads if it is JSON, or call_raw for the whole result.",
    "TypeError: An asyncio.Future": "A call returns when it is done. Use a plain loop.",
    "PermissionError": "A script reaches files only through tools.",
}
_script_slots = threading.Semaphore(MAX_AT_ONCE)


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    """The total running time, including the wait for tools."""
    compute_seconds: float = 10
    memory_bytes: int = 256 * 2**20
    calls: int = 1000
    output_characters: int = 1_000_000
    value_bytes: int = 16 * 2**20
    """The largest size of one call's arguments, and of the last expression."""


@dataclass(frozen=True)
class Output:
    text: str
    """What the script printed, and then its last expression."""
    images: list[Json]
    """The content blocks of the images in its last expression."""


async def run_script(code: str, call_tool: CallTool, *, limits: Limits = Limits()) -> Output:
    """Run a script, and return its output. A `PackhostError` gives a failure's line and output.

    The script can catch a `PackhostError` from `call_tool`. Any other exception ends it, and passes through.
    """
    try:
        await run_in_thread(importlib.import_module, "pydantic_monty")
    except ModuleNotFoundError:
        raise PackhostError(
            "Scripts cannot run here, so call the tools one by one. They need the package pydantic-monty, which is "
            "not installed. It has no build for Windows on Arm, where an x64 Python can run it."
        ) from None
    if not _script_slots.acquire(blocking=False):
        raise PackhostError(f"{MAX_AT_ONCE} scripts are running. Try again when one has ended.")
    try:
        return await _Script(code, call_tool, limits).run()
    finally:
        _script_slots.release()


class _Script:
    def __init__(self, code: str, call_tool: CallTool, limits: Limits) -> None:
        self._source = code.removeprefix("\ufeff").encode(errors="replace")
        self._call_tool, self._limits = call_tool, limits
        self._calls = 0
        self._paused_at = 0
        self._unawaited: dict[int, ExternalSettledResult] = {}

    async def run(self) -> Output:
        from pydantic_monty import AsyncMonty, MontyComplete, MontyError, OSPolicy, ResourceLimits

        limits = ResourceLimits(
            max_feed_duration_secs=self._limits.compute_seconds,
            max_memory=self._limits.memory_bytes,
            # An awaited call stops the worker twice, and imports and sleeps stop it too.
            max_suspensions=2 * self._limits.calls + 1000,
        )
        sleep_freely = OSPolicy(sleep_system_max=math.inf)
        printed = Printed(self._limits.output_characters)
        try:
            with anyio.move_on_after(self._limits.seconds):
                async with AsyncMonty() as pool, pool.checkout(limits=limits, os_policy=sleep_freely) as session:
                    pause = await session.feed_start(self._source.decode(), print_callback=printed)
                    while not isinstance(pause, MontyComplete):
                        pause = await self._resume(pause)
                    return await self._finish(pause.output, printed)
            raise self._stopped(f"it has run for {self._limits.seconds:g} s")
        except MontyError as error:
            report = [_describe(error)]
        except PackhostError as error:
            report = [str(error)]
        if self._calls:
            report.append(f"Tool calls so far, which are not undone: {self._calls}.")
        if output := str(printed):
            report.append(f"It printed:\n{output}")
        raise PackhostError("\n".join(report))

    async def _resume(self, pause: Pause) -> AsyncSnapshot:
        from pydantic_monty import AsyncFunctionSnapshot, AsyncFutureSnapshot

        self._paused_at = pause.position.start
        match pause:
            case AsyncFutureSnapshot():
                return await pause.resume({call: self._unawaited.pop(call) for call in pause.pending_call_ids})
            case AsyncFunctionSnapshot(function_name="system.sleep" | "system.async_sleep", args=[seconds]):
                await anyio.sleep(seconds)
                return await pause.resume({"return_value": None})
            case AsyncFunctionSnapshot(is_os_function=False):
                outcome = await self._answer(pause)
                if not self._source[: self._paused_at].rstrip(b" \t(").endswith(b"await"):
                    return await pause.resume(outcome)
                # The call is over already. Monty asks for its outcome when it reaches the `await`.
                self._unawaited[pause.call_id] = outcome
                return await pause.resume({"future": ...})
            case _:
                # With nothing mounted or provided, Monty refuses: no such file, module or name.
                return await pause.resume_auto()

    async def _answer(self, pause: AsyncFunctionSnapshot) -> ExternalSettledResult:
        if self._calls == self._limits.calls:
            raise self._stopped(f"a script may make {self._limits.calls} tool calls")
        try:
            tool, arguments = await run_in_thread(
                read_call, pause.function_name, pause.args, pause.kwargs, self._limits.value_bytes
            )
        except (TypeError, ValueError, RecursionError) as error:
            return {"exception": error}
        self._calls += 1
        try:
            result = await self._call_tool(tool, arguments)
        except PackhostError as error:
            return {"exception": RuntimeError(str(error))}
        if pause.function_name == "call_raw" and not result.get("isError"):
            return {"return_value": result}
        text = await run_in_thread_if(is_large(result), text_of, result)
        if result.get("isError"):
            return {"exception": RuntimeError(f"{tool} failed: {text}")}
        return {"return_value": text}

    async def _finish(self, value: object, printed: Printed) -> Output:
        try:
            value, images = await run_in_thread(split_images, value)
            if value is not None:
                printed.add_line(await run_in_thread(show, value, self._limits.value_bytes))
            return Output(str(printed), images)
        except (ValueError, RecursionError) as error:
            raise PackhostError(f"The script finished, but its last expression cannot be shown: {error}.") from None

    def _stopped(self, reason: str) -> PackhostError:
        line = self._source.count(b"\n", 0, self._paused_at) + 1
        return PackhostError(f"The script was stopped at line {line}: {reason}. Do less in one script.")


def _describe(error: MontyError) -> str:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return f"The script failed: {error}"[:_MAX_ERROR_LENGTH]
    place = "".join(f" at line {frame.line}" for frame in error.traceback()[-1:])
    cause = error.display("type-msg")[:_MAX_ERROR_LENGTH]
    hints = (hint for start, hint in _HINTS.items() if cause.startswith(start))
    return "\n".join([f"The script failed{place}: {cause}", *hints])
