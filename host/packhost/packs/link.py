"""The interface that every kind of pack sits behind."""

from collections.abc import Awaitable, Callable, Set
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ServerEvent
from mcp.types import METHOD_NOT_FOUND, ClientCapabilities, InitializeRequestParams
from mcp.types.version import LATEST_HANDSHAKE_VERSION

from packhost.calls import Caller, Json
from packhost.errors import PackhostError

MAX_PAGES = 1000

Announce = Callable[[ServerEvent], None]


@dataclass(frozen=True)
class Listing:
    """All that a pack publishes, under its own names."""

    instructions: str | None = None
    tools: list[Json] = field(default_factory=list)
    prompts: list[Json] = field(default_factory=list)
    templates: list[Json] = field(default_factory=list)
    resources: list[Json] | None = field(default_factory=list)
    """None when they come and go, so that the pack must be asked each time."""
    made_from: dict[str, int] = field(default_factory=dict)
    """Files, with their modification times. A change to one outdates this listing."""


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

    @property
    def label(self) -> str:
        """Where the pack comes from, for people."""

    def identity(self) -> object:
        """JSON data that differs whenever the pack's listing might. Finding it must not start the pack."""

    def open(self, announce: Announce) -> AbstractAsyncContextManager[Link]:
        """Start the pack. If it then fails, the body of the `async with` is cancelled and the reason is raised."""


@dataclass(frozen=True)
class Nobody:
    """The caller when there is no MCP client, as when the host lists a pack."""

    id: str = "host"
    protocol_version: str = LATEST_HANDSHAKE_VERSION
    client_params: InitializeRequestParams | None = None
    client_capabilities: ClientCapabilities | None = None

    async def notify(self, method: str, params: Json | None) -> None:
        return None

    async def ask(self, method: str, params: Json | None) -> Json:
        raise MCPError(METHOD_NOT_FOUND, f"There is no MCP client here to answer {method}.")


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
