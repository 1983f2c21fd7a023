"""Activity: the calls of every host, and the changes that they made to files."""

import glob
import json
import math
import time
from dataclasses import dataclass

from starlette.responses import Response

from packhost.calls import Json
from packhost.manage.activity import CallFilter, CallIndex, LoggedCall, Period, count_by_period
from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes
from packhost.ui.operations import Operation

PAGE_SIZE = 50
PERIODS = 60
"""The bars in a chart."""
SPANS = {"Last hour": 3600, "Last 24 hours": 86_400, "Last 7 days": 7 * 86_400, "Last 30 days": 30 * 86_400}
DEFAULT_SPAN = "Last 24 hours"
OUTCOMES: dict[str, Json] = {
    "Succeeded": {"outcome": "ok"},
    "Failed": {"outcome": "error", "decision": "a*"},
    "Refused": {"decision": "[!a]*"},
    "Approved": {"decision": "approved"},
    "Cancelled": {"outcome": "cancelled"},
}
"""The filter for each choice. Only the decisions `allowed` and `approved` start with an a."""


@dataclass(frozen=True)
class Selection:
    total: int
    periods: list[Period]
    rows: list[tuple[LoggedCall, Json]]
    packs: list[str]


async def show_calls(context: Context) -> Response:
    query, index = context.query, context.services.calls
    span = query["span"] if query.get("span") in SPANS else DEFAULT_SPAN
    length = SPANS[span] / PERIODS
    # Whole periods, so that the bars do not shift from one second to the next.
    start = (math.floor(time.time() / length) + 1 - PERIODS) * length
    tool = query.get("tool", "").strip()
    wanted = CallFilter(
        tool=tool if not tool or glob.has_magic(tool) else f"*{tool}*",
        pack=glob.escape(query.get("pack", "")),
        caller=query.get("caller", "").strip(),
        since=start,
        **OUTCOMES.get(query.get("outcome", ""), {}),
    )
    skip = context.number("skip")
    selection = await run_in_thread(_select, index, wanted, length, skip) if index.is_complete else None
    return await context.render(
        "activity.html", selection=selection, span=span, spans=SPANS, outcomes=OUTCOMES, skip=skip, size=PAGE_SIZE
    )


async def show_changes(context: Context) -> Response:
    skip = context.number("skip")
    changes = await run_in_thread(context.services.changes.newest, PAGE_SIZE + 1, skip)
    return await context.render("changes.html", changes=changes, skip=skip, size=PAGE_SIZE)


async def show_change(context: Context) -> Response:
    review = await run_in_thread(context.services.changes.review, context.require("id"))
    return await context.render("change.html", review=review)


async def undo(context: Context) -> Response:
    id, operation = context.require("id"), Operation("Undo a change", "Undo", is_destructive=True)
    return await context.start_in_thread(operation, lambda prompter: context.services.changes.undo(id, prompter))


def _select(index: CallIndex, wanted: CallFilter, length: float, skip: int) -> Selection:
    calls = wanted.select(index.calls)
    newest = calls[max(0, len(calls) - skip - PAGE_SIZE) : max(0, len(calls) - skip)][::-1]
    periods = count_by_period(calls, wanted.since, length, PERIODS)
    return Selection(len(calls), periods, [(call, json.loads(call.record)) for call in newest], sorted(index.packs))


ROUTES: Routes = {
    ("GET", "activity"): show_calls,
    ("GET", "changes"): show_changes,
    ("GET", "change"): show_change,
    ("POST", "undo"): undo,
}
