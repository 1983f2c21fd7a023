"""A call on its way to a pack, and who made it. Requests and results are MCP's own JSON, as plain dicts."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from packhost.errors import PackhostError

if TYPE_CHECKING:
    from mcp.types import ClientCapabilities, InitializeRequestParams

Json = dict[str, Any]


async def _notify_nobody(method: str, params: Json | None) -> None:
    return None


async def _ask_nobody(method: str, params: Json | None) -> Json:
    raise PackhostError(f"There is no MCP client here to answer {method}.")


@dataclass(frozen=True, slots=True)
class Caller:
    """The client's end of one call. The defaults stand for no client at all, as when the host lists a pack."""

    id: str = "host"
    """The same for all of one client's calls, and for no other client's. Key per-client state on it."""
    protocol_version: str = "2025-11-25"
    client_params: InitializeRequestParams | None = None
    """How the client introduced itself, if it did."""
    client_capabilities: ClientCapabilities | None = None
    log_level: str | None = None
    """The least severe log messages that it asked for."""
    notify: Callable[[str, Json | None], Awaitable[None]] = _notify_nobody
    """Send it a notification, given the method and params."""
    ask: Callable[[str, Json | None], Awaitable[Json]] = _ask_nobody
    """Send it a request, such as `elicitation/create`, and return its answer. This works in either protocol era."""

    @property
    def is_modern(self) -> bool:
        """Whether it speaks the protocol of 2026-07-28 or later, which has no handshake."""
        return self.protocol_version >= "2026-07-28"

    @property
    def can_be_asked(self) -> bool:
        """Whether it answers any kind of request."""
        declared = self.client_capabilities
        return declared is not None and (declared.elicitation, declared.sampling, declared.roots) != (None, None, None)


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
