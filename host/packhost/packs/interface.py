"""The interface that every kind of pack sits behind."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence, Set
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Protocol

from mcp.shared.subscriptions import ServerEvent
from pydantic import BaseModel

from packhost import Call, Caller, Json, PackhostError
from packhost.apps import APPS_EXTENSION, draws_views
from packhost.config.tables import PackTable
from packhost.hooks import Folders

MAX_PAGES = 1000


@dataclass(frozen=True)
class Lost:
    """The event that a running pack has exited or disconnected."""

    reason: str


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
    """The resources, or None if they come and go, so that the pack must be asked each time."""
    made_from: dict[str, int] = field(default_factory=dict)
    """The versions of the files that it was made from. A change to one outdates this listing."""
    made_for: str = ""
    """The capabilities of the client that a mounted server was introduced to."""
    handshake_only: bool = False
    """What `protocol/upstream/` has learnt of the server's era, which saves it a probe at the next start."""
    disabled_tools: dict[str, str] = field(default_factory=dict)
    """The tools that an installed pack's settings leave out, each with the setting that brings it."""
    labels: dict[str, Json] = field(default_factory=dict)
    """The fields of an installed pack's `Labels`, by a glob on its tools' names."""
    runs_files: bool = False
    """Whether an installed pack implements `packhost_code_files`."""
    shares_folders: bool = False
    """Whether an installed pack implements `packhost_folders`."""

    @cached_property
    def tools_by_name(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.tools}

    def as_json(self) -> Json:
        return {each.name: getattr(self, each.name) for each in fields(self)}


class Link(ABC):
    """A running pack."""

    warnings: Sequence[str] = ()
    """What the user should mend, though the pack did start."""

    @abstractmethod
    async def describe(self) -> Listing: ...

    @abstractmethod
    async def request(self, call: Call) -> Json:
        """Return a call's result, in the caller's protocol era. A protocol error is raised as `MCPError`."""

    async def watch(self, uris: Set[str]) -> None:
        """Announce updates to these resources from now on."""

    async def answer_probe(self) -> None:
        """Return once the pack has shown that it still answers. One that hangs never does."""

    def roots_changed(self) -> None:
        """Pass on the news that the client's roots have changed."""


class Source(ABC):
    """The recipe for starting one pack. There is a subclass for each `PackKind`."""

    in_process = False

    def __init__(self, table: PackTable) -> None:
        self.table = table

    @property
    def label(self) -> str:
        """Where the pack comes from, for people to read."""
        return self.table.use or str(self.table.own_keys[self.table.kind])

    def identity(self) -> object:
        """Return JSON data that differs whenever the pack's listing might. This must not start the pack."""
        origin = self.table.origin
        return [self.table.namespace, self.table.fingerprint(), origin.folder, origin.session.exported]

    def code_files(self, last: Listing | None = None) -> list[Path]:
        """Return the files outside the host's environment that the pack runs. This may block."""
        return []

    def folders(self, last: Listing | None = None) -> Folders:
        """Return the folders that the pack tells other packs about. This may block."""
        return Folders()

    def last_stderr(self) -> str:
        """Return the last lines that the pack's own process wrote to stderr, if it has one. They are not masked."""
        return ""

    def refusals(self) -> list[str]:
        """Return a message for each host that the pack's sandbox has lately refused."""
        return []

    def settings_model(self) -> type[BaseModel] | None:
        """Return the model of the pack's own keys, unless that takes code which may not run here. This may block."""
        return None

    def check(self) -> None:
        """Raise `PackhostError` if the pack's table is wrong. This may block."""

    @abstractmethod
    def open(self, supervisor: "Supervisor", announce: Announce) -> AbstractAsyncContextManager[Link]:
        """Start the pack, and stop it when the block ends."""


class Supervisor(Protocol):
    """The part of `Pack` that a source may use while it opens."""

    client: Caller
    """The client that a server is introduced to. It also hears what the server says or asks outside any call."""
    listing: Listing | None
    table: PackTable


def capability_profile(client: Caller) -> str:
    """Name the capabilities of a client that a server's lists may depend on."""
    names = [name for name, value in client.client_capabilities or () if value is not None and name.isalpha()]
    return "+".join([*names, APPS_EXTENSION] if draws_views(client) else names)


async def list_all(fetch: Callable[[Json], Awaitable[Json]], key: str) -> list[Json]:
    """Return the items under `key` from every page of a list. `fetch` takes the request's params."""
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
