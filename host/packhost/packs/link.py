"""The interface that every kind of pack sits behind."""

from collections.abc import Awaitable, Callable, Iterable, Set
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Protocol

from mcp.shared.subscriptions import ServerEvent

from packhost.calls import Caller, Json
from packhost.errors import PackhostError

MAX_PAGES = 1000


@dataclass(frozen=True)
class Lost:
    """The event of a running pack's end."""

    reason: str


class NotSent(PackhostError):
    """A request that is known not to have run, because the link was lost before it arrived."""


Announce = Callable[[ServerEvent | Lost], None]


@dataclass(frozen=True)
class Listing:
    """All that a pack publishes, under its own names."""

    version: str = ""
    instructions: str | None = None
    tools: list[Json] = field(default_factory=list)
    prompts: list[Json] = field(default_factory=list)
    templates: list[Json] = field(default_factory=list)
    resources: list[Json] | None = field(default_factory=list)
    """None when they come and go, so that the pack must be asked each time."""
    made_from: dict[str, int] = field(default_factory=dict)
    """Files, with their modification times. A change to one outdates this listing."""
    made_for: str = ""
    """The capabilities of the client that a mounted server was introduced to."""
    handshake_only: bool = False
    """Whether the server is known to predate 2026-07-28, so that probing for that version is time lost."""

    @cached_property
    def tools_by_name(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.tools}

    def as_json(self) -> Json:
        return {each.name: getattr(self, each.name) for each in fields(self)}


class Link(Protocol):
    """A running pack."""

    @property
    def warnings(self) -> list[str]:
        """What the user should mend, though the pack did start."""

    async def describe(self) -> Listing: ...

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        """The result, in the caller's protocol era. A protocol error is raised as `MCPError`."""

    async def watch(self, uris: Set[str]) -> None:
        """Announce updates to these resources from now on."""


class Source(Protocol):
    """How to start a pack."""

    in_process: bool

    @property
    def label(self) -> str:
        """Where the pack comes from, for people."""

    def identity(self) -> object:
        """JSON data that differs whenever the pack's listing might. Finding it must not start the pack."""

    def code_files(self) -> list[Path]:
        """Files outside the host's environment that the pack runs."""

    def check(self) -> None:
        """Raise `PackhostError` if the pack's table is wrong. This may block."""

    def open(self, announce: Announce, last: Listing | None) -> AbstractAsyncContextManager[Link]:
        """Start the pack. `last` is what it listed before."""


def modification_times(files: Iterable[str | Path]) -> dict[str, int]:
    """For `Listing.made_from`. A file that is gone is left out."""
    times = {}
    for file in files:
        with suppress(OSError):
            times[str(file)] = Path(file).stat().st_mtime_ns
    return times


async def list_all(fetch: Callable[[Json], Awaitable[Json]], key: str) -> list[Json]:
    """The items under `key` on every page of a list. `fetch` takes the request's params."""
    items: list[Json] = []
    params: Json = {}
    cursors: set[str] = set()
    while True:
        page = await fetch(params)
        items += page.get(key) or []
        cursor = page.get("nextCursor")
        if not cursor or cursor in cursors:
            return items
        if len(cursors) == MAX_PAGES:
            raise PackhostError(f"The list of {key} has more than {MAX_PAGES} pages.")
        cursors.add(cursor)
        params = {"cursor": cursor}
