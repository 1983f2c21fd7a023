"""Tools that list tasks and tick them."""

import json
import re
from typing import Literal

from mcp.server.mcpserver import Context, MCPServer

from packhost import PackhostError
from packhost.hints import ALTERS, READS, NonEmpty, same_data_as
from packhost_notes.names import id_of, is_note, key
from packhost_notes.replies import Offset, done, page
from packhost_notes.search.comparisons import OPERATOR, Comparison
from packhost_notes.search.query import filters, passing
from packhost_notes.syntax.markdown import parse
from packhost_notes.syntax.tasks import only_task
from packhost_notes.vault import Vault

_TASKS = """
SELECT path, due, tags, shown FROM tasks JOIN notes ON note = id
WHERE is_done IN (?1, ?2) AND (?3 IS NULL OR path = ?3) ORDER BY due NULLS LAST, path, position
"""
_STATES = {"open": (False, False), "done": (True, True), "all": (False, True)}


def add_tools(server: MCPServer[None], vault: Vault) -> None:
    @server.tool(annotations=READS, meta=same_data_as("read"))
    def tasks(
        context: Context,
        status: Literal["open", "done", "all"] = "open",
        id: NonEmpty[str] | None = None,
        folder: str | None = None,
        tag: str | None = None,
        due: NonEmpty[str] | None = None,
        offset: Offset | None = None,
    ) -> str:
        """List tasks (to-do checkboxes), soonest first. due: "2025-01-31", "<=today"."""
        index, resolver = vault.index(context), vault.listing.now().resolver
        rows = index.select(_TASKS, *_STATES[status], id and vault.look_up(id, context))
        if conditions := filters(folder=folder):
            inside = passing(index, conditions)
            rows = [row for row in rows if row[0] in inside]
        if tag := key((tag or "").strip("#/ ")):
            rows = [row for row in rows if tag in json.loads(row[2])]
        if due:
            comparison = _due_filter(due)
            rows = [row for row in rows if row[1] and comparison.holds(row[1], row[0], resolver)]
        nothing = "No task matches." if status == "all" else f"No {status} task matches."
        reply = page(rows, offset or 0, lambda row: f"{id_of(row[0])}:{row[3]}") or nothing
        unread = index.doubts(filter(is_note, vault.graph(context).unread()))
        return "\n".join([reply, *unread]) + vault.left_out()

    @server.tool(annotations=ALTERS, meta=same_data_as("read"))
    def tick(id: str, task: str, reopen: bool = False) -> str:
        """Mark a note's task as done, by its text."""
        with vault.history.change("tick") as change:
            path = vault.find(id)
            note = vault.read_to_rewrite(change, path)
            found = only_task(parse(note.content).tasks, task, is_done=reopen)
            ticked = found._replace(mark=" " if reopen else "x")
            if found.mark.lower() == ticked.mark:
                return f"{id_of(path)}:{found}\nIt is like that already, so nothing was changed."
            before = note.content[: found.position]
            vault.write(change, path, note.encode(before + ticked.mark + note.content[found.position + 1 :]))
        remark = " It repeats: add its next occurrence with edit." if found.repeats and not reopen else ""
        return done(f"{id_of(path)}:{ticked}\n{'Reopened' if reopen else 'Ticked'}.{remark}", change)


def _due_filter(text: str) -> Comparison:
    text = "<today" if text.strip().lower() == "overdue" else text.strip()
    sign = found[0] if (found := re.match(OPERATOR, text)) else ""
    if not (comparison := Comparison(sign or "=", text.removeprefix(sign))).date:
        raise PackhostError(f'due="{text[:200]}" is not understood. Write 2025-01-31, <=2025-01-31, today or overdue.')
    return comparison
