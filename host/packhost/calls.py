"""A call on its way to a pack, and who made it. Requests and results are MCP's own JSON, as plain dicts."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from packhost.errors import PackhostError

if TYPE_CHECKING:
    from mcp.types import ClientCapabilities, InitializeRequestParams

Json = dict[str, Any]

HOST_NAMESPACE = "host"
PAGES_FOR_A_PROGRAM = 500


async def _notify_nobody(method: str, params: Json | None) -> None:
    return None


async def _ask_nobody(method: str, params: Json | None) -> Json:
    raise PackhostError(f"There is no MCP client here to answer {method}.")


@dataclass(frozen=True, slots=True)
class Grant:
    """What a caller's credential allows. The default is the user's own, on this computer."""

    principal: str = "local"
    """Who holds it. Unlike a caller's id, this lasts across connections and restarts."""
    packs: frozenset[str] | None = None
    """None for all."""
    read_only: bool = False

    def covers(self, namespace: str) -> bool:
        return self.packs is None or namespace in self.packs or namespace == HOST_NAMESPACE


LOCAL = Grant()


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
    grant: Grant = LOCAL
    bounded: bool = False
    """Whether results go to a model, and so are cut to fit its context."""

    @property
    def is_modern(self) -> bool:
        """Whether it speaks the protocol of 2026-07-28 or later, which has no handshake."""
        return self.protocol_version >= "2026-07-28"

    @property
    def can_be_asked(self) -> bool:
        """Whether it answers any kind of request."""
        declared = self.client_capabilities
        return declared is not None and (declared.elicitation, declared.sampling, declared.roots) != (None, None, None)

    def require(self, method: str) -> None:
        """Refuse to send a kind of request that it did not declare, and so may never answer."""
        kind = method.partition("/")[0]
        if kind in ("elicitation", "sampling", "roots") and getattr(self.client_capabilities, kind, None) is None:
            raise PackhostError(f"This client does not support {kind}.")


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
    published: str = ""
    """The name or URI that the caller used."""
    notes: Json = field(default_factory=dict)
    """What stages have to tell the call log, such as the `decision`."""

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


def text_result(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}


def failed_call(message: str) -> Json:
    return text_result(message) | {"isError": True}


caller_in_context: ContextVar[Caller] = ContextVar("caller")


def current_caller() -> Caller:
    """Who made the call that an installed pack is now serving. It works in a sync tool's thread as well."""
    return caller_in_context.get()


def page_size(for_a_model: int) -> int:
    """For a tool that pages its own output. A script or a pipe would take a page for the whole, so it gets more."""
    caller = caller_in_context.get(None)
    return for_a_model * PAGES_FOR_A_PROGRAM if caller and not caller.bounded else for_a_model
