"""A call on its way to a pack, and who made it. Requests and results are MCP's own JSON, as plain dicts."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from mcp.types import ClientCapabilities, InitializeRequestParams

Json = dict[str, Any]


class Caller(Protocol):
    """The client's end of one call."""

    @property
    def id(self) -> str:
        """The same for all of one client's calls, and for no other client's. Key per-client state on it."""

    @property
    def protocol_version(self) -> str: ...

    @property
    def client_params(self) -> InitializeRequestParams | None:
        """How the client introduced itself, if it did."""

    @property
    def client_capabilities(self) -> ClientCapabilities | None: ...

    async def notify(self, method: str, params: Json | None) -> None:
        """Send the client a notification that belongs to this call, such as progress."""

    async def ask(self, method: str, params: Json | None) -> Json:
        """Send the client a request that belongs to this call, and wait for its answer."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request for one pack, in that pack's own names. To alter one, pass on `dataclasses.replace(call, ...)`."""

    method: str
    """`tools/call`, `prompts/get`, `resources/read`, `resources/list` or `completion/complete`."""
    namespace: str
    params: Json
    caller: Caller
    timeout: float
    """Seconds that the pack has to answer."""

    @property
    def tool(self) -> str | None:
        """The tool's name without its namespace, or None when this is not a tool call."""
        return self.params["name"] if self.method == "tools/call" else None

    @property
    def arguments(self) -> Json:
        return self.params.get("arguments") or {}


Proceed = Callable[[Call], Awaitable[Json]]
"""The rest of the pipeline."""

Stage = Callable[[Call, Proceed], Awaitable[Json]]
"""One step of the pipeline. It returns a result, usually from `await proceed(call)`, or raises."""


def failed_call(message: str) -> Json:
    return {"content": [{"type": "text", "text": message}], "isError": True}


caller_in_context: ContextVar[Caller] = ContextVar("caller")


def current_caller() -> Caller:
    """Who made the call that an installed pack is now serving. It works in a sync tool's thread as well."""
    return caller_in_context.get()
