"""Gets the user's yes for one call. Anything other than a yes is a no."""

import asyncio
import json
import time
from contextlib import suppress

from mcp.shared.exceptions import MCPError
from mcp.types.methods import is_input_required

from packhost.calls import Call, Caller, Json
from packhost.config import PackTable
from packhost.errors import PackhostError
from packhost.masking import mask
from packhost.records import approvals
from packhost.showing import visible

ANSWER_PATIENCE = 600.0
LONGEST_VALUE = 4000


class Consent:
    def __init__(self) -> None:
        self._next_rounds: dict[str, float] = {}
        """Approved calls whose pack had a question of its own, with when their retry is no longer expected."""

    async def obtain(self, call: Call, table: PackTable) -> None:
        call.notes["decision"] = "approved"
        is_retry = "requestState" in call.params or "inputResponses" in call.params
        if is_retry and self._next_rounds.pop(_fingerprint(call, table, call.params), 0) > time.monotonic():
            return
        fingerprint = _fingerprint(call, table, {})
        if await asyncio.to_thread(approvals.use_approval, fingerprint):
            return

        call.notes["decision"] = "unanswered"
        description = _describe(call)
        if (answer := await _elicit(call.caller, description)) is None:
            asker = visible(f"(asked by {call.caller.id})")
            id = await asyncio.to_thread(approvals.request, fingerprint, f"{description}\n{asker}")
            raise PackhostError(
                f"{call.published} needs the user's approval, and was not run. Ask the user to run "
                f"`packhost approve {id}` in a terminal, then repeat this call with the same arguments."
            )
        if answer.get("action") != "accept":
            call.notes["decision"] = "declined"
            raise PackhostError(f"{call.published} was not run, because the user declined it.")
        call.notes["decision"] = "approved"

    def carry_over(self, call: Call, table: PackTable, result: Json) -> None:
        """Let an approved call go on, once, if its pack has asked for input."""
        if call.notes.get("decision") == "approved" and is_input_required(result):
            now = time.monotonic()
            self._next_rounds = {key: due for key, due in self._next_rounds.items() if due > now}
            self._next_rounds[_fingerprint(call, table, result)] = now + ANSWER_PATIENCE


def _fingerprint(call: Call, table: PackTable, round: Json) -> str:
    # The pack's settings too, since the same arguments mean something else under other roots.
    pack = [table.folder, call.namespace, table.use, table.own_keys]
    return approvals.fingerprint([call.caller.id, pack, call.tool, call.arguments, round.get("requestState")])


async def _elicit(caller: Caller, description: str) -> Json | None:
    """None if the client cannot ask, or says that it can and then fails to."""
    modes = caller.client_capabilities.elicitation if caller.client_capabilities else None
    if modes is not None and (modes.form is not None or modes.url is None):
        question = {"message": f"Allow {description}", "requestedSchema": {"type": "object", "properties": {}}}
        with suppress(MCPError, PackhostError, TimeoutError, ValueError):
            return await asyncio.wait_for(caller.ask("elicitation/create", question), ANSWER_PATIENCE)
    return None


def _describe(call: Call) -> str:
    """Every argument is shown, as JSON, so that no value can pass for another line or hide one."""
    lines = [f"{call.published}?"]
    for name, value in call.arguments.items():
        text = mask(json.dumps(value, ensure_ascii=False))
        if (unseen := len(text) - LONGEST_VALUE) > 0:
            text = f"{text[: LONGEST_VALUE // 2]} [{unseen} characters are not shown] {text[-LONGEST_VALUE // 2 :]}"
        lines.append(visible(f"{mask(json.dumps(name, ensure_ascii=False))[1:-1]}: {text}"))
    return "\n".join(lines)
