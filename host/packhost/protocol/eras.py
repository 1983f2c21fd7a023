"""The differences between MCP's two eras, as questions that the rest of the host can ask about a caller.

The handshake era, up to 2025-11-25, has sessions and requests from server to client. The modern era, from 2026-07-28,
has neither: each request introduces its client, and a server that needs input returns a result that asks for it.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from importlib.metadata import version

from mcp.types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    PROTOCOL_VERSION_META_KEY,
    SERVER_INFO_META_KEY,
    ClientCapabilities,
)
from mcp.types.methods import CACHEABLE_METHODS
from mcp.types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION, MODERN_PROTOCOL_VERSIONS

from packhost import Caller, Json, PackhostError, Session
from packhost.apps import APPS_CAPABILITY

TASKS_EXTENSION = "io.modelcontextprotocol/tasks"
OPENING_METHODS = ("initialize", "server/discover")
ENVELOPE_KEYS = (PROTOCOL_VERSION_META_KEY, CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY)

RETRY_KEYS = ("inputResponses", "requestState")
_MODERN_KEYS = ("resultType", "ttlMs", "cacheScope")
_HOST_INFO = {"name": "packhost", "version": version("packhost")}
MAX_ROUNDS = 100
RETRY_DELAY = 0.25


class Era(Enum):
    HANDSHAKE = auto()
    MODERN = auto()


class SharedClient(Caller):
    """The client that servers are introduced to when many callers share them."""


def is_modern(caller: Caller) -> bool:
    return caller.protocol_version in MODERN_PROTOCOL_VERSIONS


def era_needed_by(caller: Caller) -> Era | None:
    """Return the era in which a server must hear from this caller to treat it as it would directly, if that matters."""
    if is_modern(caller):
        return Era.MODERN
    declared = caller.client_capabilities
    return Era.HANDSHAKE if declared and (declared.elicitation, declared.sampling) != (None, None) else None


def takes_requests(caller: Caller) -> bool:
    """Whether the host can send this caller a request of its own, without waiting for a call to answer."""
    return not is_modern(caller)


def is_asked_through_results(caller: Caller) -> bool:
    """Whether a question for this caller must go out as the result of its call."""
    return is_modern(caller) and caller.can_be_asked


def takes_tasks(caller: Caller) -> bool | None:
    """Whether a caller has declared the Tasks extension. The answer is None if its era has no extensions."""
    declared = caller.client_capabilities
    return TASKS_EXTENSION in ((declared and declared.extensions) or ()) if is_modern(caller) else None


def version_of(caller: Caller) -> str:
    return caller.protocol_version or LATEST_HANDSHAKE_VERSION


def stand_in(session: Session) -> Caller:
    """Make a caller that speaks the newest protocol, for when the host acts with no particular client."""
    return Caller(session, LATEST_MODERN_VERSION, None, ClientCapabilities())


def shared_client(session: Session) -> SharedClient:
    # With no roots, since one client's would then apply to all.
    declared: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}} | APPS_CAPABILITY
    capabilities = ClientCapabilities.model_validate(declared)
    return SharedClient(session, LATEST_MODERN_VERSION, None, capabilities)


def introduction(caller: Caller) -> tuple[Json, Json]:
    """Return the capabilities and the name that a server is told this caller has."""
    dump: Json = {"by_alias": True, "mode": "json", "exclude_none": True}
    # Tasks are left out, since the host would not know which server a later question about one was for.
    without_tasks: Json = {"tasks": True, "extensions": {TASKS_EXTENSION}}
    declared, hello = caller.client_capabilities, caller.client_params
    capabilities = declared.model_dump(**dump, exclude=without_tasks) if declared else {}
    return capabilities, hello.client_info.model_dump(**dump) if hello else _HOST_INFO


def envelope(caller: Caller) -> Json:
    """Return the `_meta` keys that introduce a caller in each request of the modern era."""
    return dict(zip(ENVELOPE_KEYS, (LATEST_MODERN_VERSION, *introduction(caller)), strict=True))


def tool_for(caller: Caller, tool: Json) -> Json:
    """Adapt a definition. In the handshake era structured output is an object, so any other kind goes in `result`."""
    schema = tool.get("outputSchema")
    if schema is None or schema.get("type") == "object" or is_modern(caller):
        return tool
    # These describe the whole document, and references resolve from its root.
    root = {key: schema[key] for key in ("$schema", "$id", "$defs", "definitions") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in root}
    return tool | {"outputSchema": root | {"type": "object", "properties": {"result": inner}, "required": ["result"]}}


def structured_result_for(caller: Caller, tool: Json, result: Json) -> Json:
    """Adapt a tool's result to the schema that `tool_for` publishes."""
    if "structuredContent" not in result:
        return result
    value, schema = result["structuredContent"], tool.get("outputSchema")
    expects_object = schema is None or schema.get("type") == "object"
    if value is None and (expects_object or result.get("isError")):  # Many servers write an unset field as null.
        return {key: each for key, each in result.items() if key != "structuredContent"}
    is_kept = is_modern(caller) or (expects_object and isinstance(value, dict))
    return result if is_kept else result | {"structuredContent": {"result": value}}


def result_for(caller: Caller, method: str, result: Json, stamp: Json) -> Json:
    """Add what 2026-07-28 requires of every result, or take it away for an earlier version. This alters `result`."""
    meta = result.get("_meta")
    if is_modern(caller):
        result["_meta"] = meta | stamp if isinstance(meta, dict) else stamp
        if result.setdefault("resultType", "complete") == "complete" and method in CACHEABLE_METHODS:
            result.setdefault("ttlMs", 0)
            result["cacheScope"] = "private"  # What a pack calls public may still be closed by this host's config.
        return result
    for key in _MODERN_KEYS:
        result.pop(key, None)
    if isinstance(meta, dict) and meta.pop(SERVER_INFO_META_KEY, None) and not meta:
        del result["_meta"]
    return result


def is_retry(params: Json) -> bool:
    """Whether a request answers an earlier `input_required` result."""
    return not params.keys().isdisjoint(RETRY_KEYS)


async def send_until_complete(
    send: Callable[[Json], Awaitable[Json]], params: Json, caller: Caller, result: Json | None = None
) -> Json:
    """Send a request, answer its `input_required` results through the caller, and return the final result.

    `result` is the result of the first round, if that has been sent already.
    """
    result = await send(params) if result is None else result
    first_round = {key: value for key, value in params.items() if key not in RETRY_KEYS}
    for _ in range(MAX_ROUNDS):
        if result.get("resultType") != "input_required":
            return result
        result = await send(first_round | await _gather_input(result, caller))
    raise PackhostError(f"The pack asked for input more than {MAX_ROUNDS} times.")


async def _gather_input(result: Json, caller: Caller) -> Json:
    retry = {"requestState": state} if (state := result.get("requestState")) is not None else {}
    if not (questions := result.get("inputRequests")):
        await asyncio.sleep(RETRY_DELAY)  # The pack only wants to be asked again later.
        return retry
    answers = await asyncio.gather(*(_ask(question, caller) for question in questions.values()))
    return retry | {"inputResponses": dict(zip(questions, answers, strict=True))}


async def _ask(question: Json, caller: Caller) -> Json:
    params = question.get("params")
    if params and params.get("mode") == "url" and not is_modern(caller):
        params = {"elicitationId": secrets.token_hex(8)} | params
    return await caller.ask(question["method"], params)
