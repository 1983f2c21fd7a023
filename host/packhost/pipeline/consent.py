"""The one service that asks the user for permission, through the client or else through a waiting approval.

Any stage or pack reaches it through `Call.ask_user`. Anything other than a yes is a no.
"""

import asyncio
import json
import time
from dataclasses import asdict
from functools import partial

from mcp.shared.exceptions import MCPError
from mcp.types.methods import is_input_required

from packhost import Answer, Call, Json, PackhostError, Proceed, Question
from packhost.calls import MAX_PREVIEW_LENGTH
from packhost.config.tables import PackTable
from packhost.escape import escape_unseen
from packhost.protocol.conversations import ANSWER_TIMEOUT
from packhost.protocol.eras import is_retry
from packhost.state import approvals
from packhost.threads import run_in_thread
from packhost.versions import json_digest

MAX_VALUE_LENGTH = 4000

Answers = dict[str, Answer]
"""The answers that a call has had so far, by the fingerprints of its questions."""


class Consent:
    def __init__(self) -> None:
        self._paused: dict[str, tuple[float, Answers]] = {}
        """The approved calls whose pack wanted more input, each with the time by which its retry is due."""

    async def __call__(self, call: Call, proceed: Proceed) -> Json:
        """Run the stage that lets a call keep its approvals from one round of input to the next."""
        if is_retry(call.params):
            due, answers = self._paused.pop(_round_of(call, call.params), (0, {}))
            call.notes["answers"] = answers if due > time.monotonic() else {}
        result = await proceed(call)
        if call.notes.get("answers") and is_input_required(result):
            now = time.monotonic()
            self._paused = {key: paused for key, paused in self._paused.items() if paused[0] > now}
            self._paused[_round_of(call, result)] = now + ANSWER_TIMEOUT, call.notes["answers"]
        return result


async def ask_user(table: PackTable, call: Call, question: Question) -> Answer:
    # The pack's settings count too, since the same arguments mean something else under other roots.
    pack = [table.origin.folder, call.namespace, table.use or f"<{table.kind}>", table.own_keys]
    subject = [call.caller.id, pack, call.tool or call.published, call.arguments, None]
    fingerprint = json_digest(subject if question == Question() else [subject, asdict(question)])
    answers: Answers = call.notes.setdefault("answers", {})
    call.notes["decision"] = "unanswered"
    answer = answers.get(fingerprint) or await run_in_thread(approvals.use_approval, fingerprint)
    if not answer and await run_in_thread(approvals.use_refusal, fingerprint):
        raise _declined(call)
    if not (answer := answer or await _elicit(call, request := _present(call, question))):
        # The call must be repeated, and would otherwise be asked its earlier questions again.
        for earlier in answers.items():
            await run_in_thread(approvals.store_approval, *earlier)
        id = await run_in_thread(approvals.request, fingerprint, request)
        raise PackhostError(
            f"{call.published} needs the user's approval, and was not run. Ask the user to run "
            f"`packhost approve {id}` in a terminal, or to approve it on the page that `packhost ui` opens. "
            "Then repeat this call with the same arguments."
        )
    call.notes["decision"], answers[fingerprint] = "approved", answer
    return answer


def _round_of(call: Call, message: Json) -> str:
    return json_digest([call.caller.id, call.published, call.arguments, message.get("requestState")])


async def _elicit(call: Call, request: approvals.Request) -> Answer | None:
    """Ask through the client. The result is None if the client cannot ask, or says that it can and then fails to."""
    modes = call.caller.client_capabilities.elicitation if call.caller.client_capabilities else None
    if modes is None or (modes.form is None and modes.url is not None):
        return None
    always = {"type": "boolean", "title": f"Always allow {request.always}", "default": False}
    schema = {"type": "object", "properties": {"always": always} if request.always else {}}
    form = {"message": f"Allow {request.describe()}", "requestedSchema": schema}
    try:
        reply = await asyncio.wait_for(call.caller.ask("elicitation/create", form), ANSWER_TIMEOUT)
    except (MCPError, PackhostError, TimeoutError, ValueError):
        return None
    match reply:
        case {"action": "accept", "content": {"always": True}} if request.always:
            return Answer.ALWAYS
        case {"action": "accept"}:
            return Answer.ONCE
    raise _declined(call)


def _declined(call: Call) -> PackhostError:
    call.notes["decision"] = "declined"
    return PackhostError(f"{call.published} was not run, because the user declined it.")


def _present(call: Call, question: Question) -> approvals.Request:
    """Return a question in the form that the user sees. Values are JSON, so none can fake or hide another line."""

    def shown(text: str) -> str:
        text = call.caller.session.secrets.mask(text)
        if (unseen := len(text) - MAX_VALUE_LENGTH) > 0:
            half = MAX_VALUE_LENGTH // 2
            text = f"{text[:half]} [{unseen} characters are not shown] {text[-half:]}"
        return escape_unseen(text)

    as_text = partial(json.dumps, ensure_ascii=False)
    details: dict[str, str] = {}
    for name, value in [*({} if question.action else call.arguments).items(), *question.details.items()]:
        label = shown(as_text(name))[1:-1]
        while label in details:  # Two names can look alike once masked or shortened, and both values must be seen.
            label += f" ({len(details) + 1})"
        details[label] = shown(as_text(value))
    action = shown(question.action or call.published)
    preview = _present_lines(call.caller.session.secrets.mask(question.preview))
    reason, always = shown(question.reason), shown(question.always)
    return approvals.Request(shown(call.caller.id), action, details, reason, always, preview)


def _present_lines(text: str) -> str:
    lines = text[:MAX_PREVIEW_LENGTH].replace("\r\n", "\n").removesuffix("\n").split("\n")
    if (unseen := len(text) - MAX_PREVIEW_LENGTH) > 0:
        lines.append(f"[{unseen} more characters are not shown]")
    return "\n".join(map(escape_unseen, lines))
