"""The stage that enforces the caller's grant, the pack's rules and the lock."""

from typing import NoReturn

from packhost.bulk import is_large
from packhost.calls import HOST_NAMESPACE, Call, Json, Proceed, Question
from packhost.config.rules import ToolRules, is_read_only, is_view
from packhost.errors import PackhostError
from packhost.packs.pack import FindPack, Pack
from packhost.threads import run_in_thread_if

_NO_RULES = ToolRules()
_EMPTY_RESULTS: dict[str, Json] = {
    "resources/list": {"resources": []},
    "completion/complete": {"completion": {"values": []}},
}


async def enforce_policy(find_pack: FindPack, call: Call, proceed: Proceed) -> Json:
    pack, grant = find_pack(call.namespace), call.caller.grant
    if not grant.covers(call.namespace):
        _refuse(call, "denied", "This token does not cover that pack.")
    table = pack.table
    if call.tool is None and table.rules != _NO_RULES and (nothing := await _check_gate(call, pack)):
        return nothing
    if call.method not in ("tools/call", "prompts/get") or not (
        grant.read_only or table.locked is not None or table.rules != _NO_RULES or call.caller.session.secrets
    ):
        return await proceed(call)

    await _check_call(call, pack)
    if call.tool and table.rules.asks(pack.tool(call.tool) or {"name": call.tool}):
        await call.ask_user(Question())
        # The user may have taken minutes, and saved the config meanwhile.
        pack = find_pack(call.namespace)
        if not pack.table.runs_as(table):
            _refuse(call, "denied", f"{call.published} was not run, because its pack's settings have changed.")
        await _check_call(call, pack)
    return await proceed(call)


async def _check_gate(call: Call, pack: Pack) -> Json | None:
    """Hold a prompt or a resource to the rules on its pack's tools. Return the empty result of a closed lookup."""
    is_prompt = call.method == "prompts/get" or call.params.get("ref", {}).get("type") == "ref/prompt"
    kind = "prompts" if is_prompt else "resources"
    if pack.table.rules.restricts:
        await _require_running(pack)
    gate = pack.table.rules.gate(kind, pack.listing.tools if pack.listing else ())
    if not gate or (call.method == "resources/read" and is_view(call.params["uri"])):
        return None
    if call.method in _EMPTY_RESULTS:
        return dict(_EMPTY_RESULTS[call.method])
    if gate != "ask":
        advice = f"The user can open them with allow_{kind} = true there."
        _refuse(call, "denied", f"This pack's {kind} are closed by {gate} under [packs.{call.namespace}]. {advice}")
    await call.ask_user(Question())
    return None


async def _require_running(pack: Pack) -> None:
    await pack.start()
    if not pack.link:
        raise pack.unavailable()


async def _check_call(call: Call, pack: Pack) -> None:
    """Raise if a call is not allowed. A definition is checked on the running pack, as a cached one may be stale."""
    if not pack.link and (call.caller.grant.read_only or pack.table.rules.read_only or pack.table.locked is not None):
        await _require_running(pack)
    table, listing, name = pack.table, pack.listing, call.params["name"]
    if call.tool is None:
        kind, definition = "prompts", next((p for p in listing.prompts if p["name"] == name), None) if listing else None
    else:
        kind, definition = "tools", pack.tool(name)
    definition = definition or {"name": name}
    if call.tool and (key := table.rules.denial(definition)):
        _refuse(call, "denied", f"{call.published} is denied by {key} under [packs.{call.namespace}].")
    if table.holds_back(kind, definition):
        advice = "The user can review and accept it with `packhost lock`."
        _refuse(call, "held", f"{call.published} is new or has changed, so it is held back. {advice}")
    if call.tool is None or is_read_only(definition):
        return
    if call.caller.grant.read_only:
        _refuse(call, "denied", f"{call.published} does not declare itself read-only, and this call may only read.")
    secrets = call.caller.session.secrets
    # The calls that the host's own tools make are judged one by one.
    if call.namespace == HOST_NAMESPACE or not secrets:
        return
    if mask := await run_in_thread_if(is_large(call.arguments), secrets.mask_in, call.arguments):
        advice = "Change only the text around it."
        _refuse(call, "denied", f"{mask} stands for a secret, which would be lost if the mask were written. {advice}")


def _refuse(call: Call, decision: str, reason: str) -> NoReturn:
    call.notes["decision"] = decision
    raise PackhostError(reason)
