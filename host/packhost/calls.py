"""The types that describe a call and its caller. Requests and results are MCP's own JSON, as plain dicts."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any
from weakref import WeakMethod

from packhost.errors import PackhostError
from packhost.labels import Flow
from packhost.session import Session

if TYPE_CHECKING:
    from mcp.types import ClientCapabilities, InitializeRequestParams

Json = dict[str, Any]

HOST_NAMESPACE = "host"
SAME_DATA_KEY = "packhost/sameDataAs"
"""The key in a tool's `_meta` that names the tools of its pack whose data it also shows."""
MAX_PREVIEW_LENGTH = 50_000
_UNWATCHED = Flow()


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
    """The packs that it may use, or None for all."""
    read_only: bool = False

    def covers(self, namespace: str) -> bool:
        return self.packs is None or namespace in self.packs or namespace == HOST_NAMESPACE


LOCAL = Grant()


@dataclass(frozen=True, slots=True)
class Caller:
    """The client's end of one call. The defaults stand for no client at all, as when the host lists a pack."""

    session: Session
    protocol_version: str | None = None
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
    indirect: bool = False
    """Whether a model makes the call through one of the host's tools, such as `host_call`."""

    @property
    def id(self) -> str:
        """The client's id. Key the state that is private to one client on it."""
        return self.session.client

    def on_leave(self, callback: Callable[[], object]) -> None:
        """Have a function, plain or async, called once on the event loop when this client disconnects."""
        if self.session.leave_callbacks is not None:
            self.session.leave_callbacks[callback] = None

    def on_leave_weakly(self, method: Callable[..., object], *arguments: object) -> None:
        """Like `on_leave` for a bound method, but without keeping its object alive.

        A client outlasts many restarts of a pack, and would otherwise hold on to every stopped run.
        """
        if (callbacks := self.session.leave_callbacks) is None:
            return

        def callback() -> object:
            return bound(*arguments) if (bound := weak_method()) else None

        weak_method = WeakMethod(method, lambda _: callbacks.pop(callback, None))
        callbacks[callback] = None

    @property
    def can_be_asked(self) -> bool:
        """Whether the client has declared that it answers any kind of request."""
        declared = self.client_capabilities
        return declared is not None and (declared.elicitation, declared.sampling, declared.roots) != (None, None, None)

    def require(self, method: str) -> None:
        """Raise unless the client has declared support for this kind of request, since it might never answer."""
        kind = method.partition("/")[0]
        if kind in ("elicitation", "sampling", "roots") and getattr(self.client_capabilities, kind, None) is None:
            raise PackhostError(f"This client does not support {kind}.")


@dataclass(frozen=True, slots=True)
class Question:
    """A request for the user's permission. The host adds who is asking."""

    action: str = ""
    """What would be done, as in "Allow ...?". The default is the call itself, shown with its arguments."""
    details: Json = field(default_factory=dict)
    """Named values that the user needs to see in order to decide."""
    reason: str = ""
    """A sentence on why permission is needed."""
    always: str = ""
    """What the answer "always" would allow from now on. Without this, only "once" is offered."""
    preview: str = ""
    """Lines to show as they are, such as a diff. An approval holds only for the same lines."""


class Answer(StrEnum):
    ONCE = "once"
    ALWAYS = "always"


async def _refuse_consent(call: Call, question: Question) -> Answer:
    raise PackhostError("The user can be asked only during a client's call.")


@dataclass(frozen=True, slots=True)
class Call:
    """A request for one pack, in that pack's own names. To alter one, pass on `dataclasses.replace(call, ...)`."""

    method: str
    """`tools/call`, `prompts/get`, `resources/read`, `resources/list` or `completion/complete`."""
    namespace: str
    params: Json
    caller: Caller
    timeout: float = math.inf
    """Seconds that the pack has to answer."""
    published: str = ""
    """The name or URI that the caller used."""
    notes: Json = field(default_factory=dict)
    """What stages have to tell the call log, such as the `decision`."""
    annotations: Json = field(default_factory=dict)
    """The tool's annotations as its pack listed them, such as `readOnlyHint`."""
    budget: int | None = None
    """The bytes of text that the result may put in a model's context. None is no limit."""
    consent: Callable[[Call, Question], Awaitable[Answer]] = _refuse_consent
    flow: Flow = _UNWATCHED
    """Where a pack reports what the call reads and sends."""

    async def ask_user(self, question: Question) -> Answer:
        """Get the user's permission, or raise `PackhostError`. To remember "always" is the asker's job."""
        return await self.consent(self, question)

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


call_in_context: ContextVar[Call] = ContextVar("call")


def current_call() -> Call:
    """Return the call that an installed pack is now serving. This works in a sync tool's thread as well."""
    return call_in_context.get()


def current_caller() -> Caller:
    return current_call().caller
