"""Filtering the call log, and an index of it that follows every host's calls and answers quickly."""

import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from typing import NamedTuple

import pydantic_core

from packhost.calls import Json
from packhost.state import call_log

MAX_INDEXED = 250_000
"""More calls than a full log holds."""
PERMITTED = ("allowed", "approved")
"""The decisions under which a call runs."""


class LoggedCall(NamedTuple):
    """The fields of a record that can be filtered on or counted."""

    time: float
    ms: float
    tool: str
    pack: str
    caller: str
    """The caller's id and the client's name."""
    decision: str
    outcome: str
    record: bytes = b""

    @classmethod
    def of(cls, record: Json, stored: bytes = b"") -> "LoggedCall":
        caller = f"{record['caller']}\n{record['client'] or ''}"
        texts = map(sys.intern, (record["tool"], record["pack"], caller, record["decision"], record["outcome"]))
        return cls._make((datetime.fromisoformat(record["time"]).timestamp(), float(record["ms"]), *texts, stored))


@dataclass(frozen=True)
class CallFilter:
    """Each field that is given must match. All but `caller`, which is any part of a name, are globs."""

    tool: str = ""
    pack: str = ""
    caller: str = ""
    decision: str = ""
    outcome: str = ""
    since: float = 0

    def matches(self, call: LoggedCall) -> bool:
        return call.time >= self.since and all(test(call[column]) for column, test in self._tests)

    def select(self, calls: Sequence[LoggedCall]) -> list[LoggedCall]:
        """Return the calls that match. A column at a time, that is several times as fast as a call at a time."""
        selected = [call for call in calls if call.time >= self.since]
        for column, test in self._tests:
            selected = [call for call in selected if test(call[column])]
        return selected

    @cached_property
    def _tests(self) -> list[tuple[int, Callable[[object], bool]]]:
        patterns = ((column, name, getattr(self, name, "")) for column, name in enumerate(LoggedCall._fields))
        return [(column, _matcher(name, pattern)) for column, name, pattern in patterns if pattern]


@dataclass(frozen=True)
class Period:
    """The calls that began in one stretch of time."""

    start: float
    calls: int
    errors: int
    refused: int
    median_ms: float | None


class CallIndex:
    def __init__(self) -> None:
        self.calls: list[LoggedCall] = []
        """In the order in which they ended."""
        self.packs = frozenset[str]()
        self.is_complete = False
        """Whether the log has been read to its end once."""

    def follow(self) -> None:
        """Read the log, and then each call as it is written. This never returns."""
        for record in call_log.read(follow=True):
            if record is None:
                self.is_complete = True
                if len(self.calls) > MAX_INDEXED * 1.1:
                    self.calls = self.calls[-MAX_INDEXED:]
                continue
            with suppress(LookupError, TypeError, ValueError):  # A line that some other program wrote.
                self.calls.append(call := LoggedCall.of(record, pydantic_core.to_json(record)))
                if call.pack and call.pack not in self.packs:
                    self.packs |= {call.pack}


def count_by_period(calls: Sequence[LoggedCall], start: float, length: float, count: int) -> list[Period]:
    """Sum calls up in `count` periods of `length` seconds. An error is a call that ran and failed."""
    times: defaultdict[int, list[float]] = defaultdict(list)
    errors, refused = [0] * count, [0] * count
    for time, ms, _, _, _, decision, outcome, _ in calls:
        index = min(math.floor((time - start) / length), count - 1)
        if decision in PERMITTED:
            times[index].append(ms)
            errors[index] += outcome == "error"
        else:
            refused[index] += 1
    medians = {index: statistics.median(each) for index, each in times.items()}
    return [
        Period(start + i * length, len(times[i]) + refused[i], errors[i], refused[i], medians.get(i))
        for i in range(count)
    ]


def _matcher(field: str, pattern: str) -> Callable[[object], bool]:
    """Return a test that remembers its answers, since a log has many calls and few names."""
    if field == "caller":
        return cache(lambda value: pattern in value)
    return cache(partial(fnmatchcase, pat=pattern))
