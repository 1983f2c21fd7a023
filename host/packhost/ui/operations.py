"""Operations. Each is one task that the user has started, which reports to the page and puts its questions there."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, TypeVar

from mcp.shared.exceptions import MCPError
from starlette.datastructures import QueryParams

from packhost.errors import InvalidValues, NotFound, PackhostError, explain
from packhost.threads import run_in_thread
from packhost.ui.forms import Field, Reading, read_form

logger = logging.getLogger(__name__)

T = TypeVar("T")

ANSWER_TIMEOUT = 900.0
"""Seconds after which a question counts as declined, so that a closed tab holds no lock for good."""
MAX_KEPT = 50
STOP_TIMEOUT = 10.0
_STOP_INTERVAL = 0.2
_A_WHILE = 1.0

Work = Callable[["Operation"], Awaitable[object]]
"""The task itself, which returns False if the user has declined it."""


@dataclass(frozen=True)
class Output:
    kind: Literal["text", "diff", "code", "link", "result"]
    content: Any


@dataclass(frozen=True)
class Prompt:
    number: int
    question: str
    fields: Sequence[Field]
    accept: Callable[[Reading], object]
    """Makes the answer from a filled form. It may raise `InvalidValues`, and the user then tries again."""
    answer: asyncio.Future[Any] = field(default_factory=asyncio.Future)

    def read(self, form: QueryParams) -> object:
        """Make the answer from a submitted form. This may block."""
        return self.accept(read_form(self.fields, form))


class Operation:
    """A running task, and its `Prompter`. The methods of a prompter may be called from any thread."""

    def __init__(self, title: str, verb: str, *, is_destructive: bool = False, can_stop: bool = False) -> None:
        self.id, self.title, self.verb = secrets.token_hex(8), title, verb
        self.is_destructive, self.can_stop = is_destructive, can_stop
        self.earlier: list[Output] = []
        """What was shown before the last question that has been answered."""
        self.outputs: list[Output] = []
        self.status = ""
        self.prompt: Prompt | None = None
        self.outcome: Literal["running", "done", "declined", "failed"] = "running"
        self.error: Exception | None = None
        self.location: str | None = None
        """The screen to go to once it is done."""
        self.workspace = ""
        """The id of the workspace that it was started in."""
        self.secret_keys: Callable[[], Sequence[str]] = tuple
        """Gives the keys of mcp.toml whose values its diffs leave out."""
        self.version, self.began = 0, time.monotonic()
        self._loop, self._changed, self._numbers = asyncio.get_running_loop(), asyncio.Event(), count(1)
        self._task: asyncio.Task[None] | None = None

    def show(self, *texts: str) -> None:
        self.add(*(Output("text", text.strip("\n")) for text in texts if text.strip()))

    def progress(self, text: str) -> None:
        self.status = text
        self._announce()

    def confirm(self, question: str, diff: str = "") -> bool:
        for key in self.secret_keys() if diff else ():
            diff = re.sub(rf'(?m)^([-+ ]"?{re.escape(key)}"? = ).*', r'\1"***"', diff)
        self.add(*[Output("diff", diff.strip("\n").split("\n"))] * bool(diff.strip()))
        return bool(self.ask_from_thread(question, (), lambda _: True))

    def add(self, *outputs: Output) -> None:
        self.outputs = [*self.outputs, *outputs]
        self._announce()

    def ask_from_thread(self, question: str, fields: Sequence[Field], accept: Callable[[Reading], T]) -> T | None:
        return asyncio.run_coroutine_threadsafe(self.ask(question, fields, accept), self._loop).result()

    async def ask(self, question: str, fields: Sequence[Field], accept: Callable[[Reading], T]) -> T | None:
        """Put a question with a form, and return what `accept` makes of that, or None for a no."""
        self.prompt = prompt = Prompt(next(self._numbers), question, fields, accept)
        self._announce()
        try:
            answer: T | None = await asyncio.wait_for(prompt.answer, ANSWER_TIMEOUT)
        except TimeoutError:
            answer = None
        finally:
            self.prompt, self.status, self.earlier, self.outputs = None, "", [*self.earlier, *self.outputs], []
            self._announce()
        return answer

    def waiting(self, number: str) -> Prompt:
        """Return the open question. It must be named, so that a second click never answers the next one."""
        if not self.prompt or str(self.prompt.number) != number or self.prompt.answer.done():
            raise NotFound("That question has been answered already.")
        return self.prompt

    def start(self, work: Work) -> None:
        self._task = asyncio.create_task(self._run(work))

    def stop(self) -> None:
        if self.prompt and not self.prompt.answer.done():
            self.prompt.answer.set_result(None)
        elif self._task and self.can_stop:  # Work in a thread would go on unseen.
            self._task.cancel()

    async def settled(self, timeout: float) -> None:
        """Wait for a short while, in which most operations end or come to a question."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self.outcome == "running" and not self.prompt:
                    await self._changed.wait()

    async def changed_since(self, version: int, timeout: float) -> None:
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), timeout)

    async def _run(self, work: Work) -> None:
        is_declined = True
        try:
            is_declined = await work(self) is False
        except Exception as error:
            self.error = PackhostError(error.message) if isinstance(error, MCPError) else error
            if not isinstance(self.error, PackhostError | OSError):
                logger.exception("%s failed.", self.title)
        finally:
            self.outcome = "failed" if self.error else "declined" if is_declined else "done"
            self._announce()

    def _announce(self) -> None:
        def wake() -> None:
            self.version += 1
            self._changed.set()
            self._changed.clear()

        self._loop.call_soon_threadsafe(wake)

    @property
    def problem(self) -> str:
        return explain(self.error) if self.error else ""


class Operations:
    def __init__(self) -> None:
        self._by_id: dict[str, Operation] = {}

    def add(self, operation: Operation) -> None:
        ended = [id for id, each in self._by_id.items() if each.outcome != "running"]
        for id in ended[:-MAX_KEPT]:
            del self._by_id[id]
        self._by_id[operation.id] = operation

    def find(self, id: str) -> Operation:
        if id not in self._by_id:
            raise NotFound("That task has ended.")
        return self._by_id[id]

    def unfinished(self) -> list[Operation]:
        """Return those that have been running for a while, and whose tabs may have been closed."""
        lately = time.monotonic() - _A_WHILE
        return [each for each in self._by_id.values() if each.outcome == "running" and each.began < lately]

    async def stop_all(self, stop_programs: Callable[[], object]) -> None:
        """End each one, and give it a while to undo its work. One in a thread ends when the program it runs does."""
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_TIMEOUT):
                while running := [each for each in self._by_id.values() if each.outcome == "running"]:
                    if any(not (each.prompt or each.can_stop) for each in running):
                        await run_in_thread(stop_programs)
                    for operation in running:
                        operation.stop()
                    await asyncio.sleep(_STOP_INTERVAL)


def field_errors(error: BaseException | None) -> dict[str, str]:
    """Return the sentence to show beside each field, if an error is about fields."""
    errors: dict[str, str] = {}
    for key, problem in error.problems.items() if isinstance(error, InvalidValues) else ():
        key = key[2:] if key[:1] == ("packs",) and key[1:] else key
        name, *inner = (key[1:] if key[:1] == ("sandbox",) and key[1:] else key) or ("",)
        place = [f"Line {part + 1}" if isinstance(part, int) else part for part in inner]
        errors.setdefault(str(name), ": ".join([*place, problem[:1].upper() + problem[1:]]))
    return errors
