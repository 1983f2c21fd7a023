"""A deadline that holds even while a read of the disk hangs, as one of a cloud-backed folder can."""

import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Gathered(Generic[T]):
    items: list[T]
    stopped: str | None
    """Why there may be more, when there may."""

    @property
    def note(self) -> str:
        return f"\n[Partial result: stopped {self.stopped}. Narrow the call to see the rest.]" if self.stopped else ""


def gather(source: Generator[T, None, None], seconds: float, limit: int) -> Gathered[T]:
    """What `source` yields in time. It runs in a thread of its own, which is left behind if it is stuck."""
    items: list[T] = []
    failures: list[Exception] = []
    late = False

    def drain() -> None:
        try:
            with closing(source):
                for item in source:
                    items.append(item)
                    if late or len(items) > limit:
                        break
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=drain, name="packhost search", daemon=True)
    thread.start()
    thread.join(seconds)
    if late := thread.is_alive():
        return Gathered(items[:limit], f"at the deadline of {seconds:g} s")
    if failures:
        raise failures[0]
    return Gathered(items[:limit], f"after {limit:,} results" if len(items) > limit else None)
