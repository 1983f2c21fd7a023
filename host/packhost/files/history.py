"""Changes to files that land whole or not at all, and can be undone later, by another process too."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from packhost.calls import LOCAL, call_in_context
from packhost.errors import NotFound, PackhostError, explain
from packhost.files import atomic, journal
from packhost.files.change import Change
from packhost.files.journal import Journal, Step, StoredChange
from packhost.files.lock import HistoryUnusable, WriteLocks, current_lock
from packhost.files.reads import Reads, current_reads
from packhost.files.reversal import Conflict, reverse, was_taken, with_folders_joined
from packhost.files.roots import Roots
from packhost.hooks import Mount
from packhost.realpath import stored_spelling

T = TypeVar("T")

UNDO = "undo"


@dataclass(frozen=True, slots=True)
class ChangeSummary:
    id: str
    action: str
    path: Path
    """The last path that the change touched."""
    time: float
    undone: bool
    by_caller: bool


class History:
    """One pack's undo history. Its methods block, so call them from a sync tool or a thread."""

    def __init__(self, mount: Mount, roots: Roots) -> None:
        self._namespace, self._roots = mount.namespace, roots
        folder = mount.state_folder / "history"
        self._journal, self._lock = Journal(folder), WriteLocks(folder)

    @contextmanager
    def change(self, action: str, *, permanent: bool = False) -> Iterator[Change]:
        """Open a change. Read what is to be rewritten inside the block, and never nest blocks.

        An exception rolls back the steps so far. `permanent` allows a step that cannot be kept.
        """
        with self._change(self._new_entry(action), permanent) as change:
            yield change

    def undo(self, id: str | None = None) -> str:
        """Undo a change, by default the caller's last in this pack, and return a sentence on what was done."""
        with ExitStack() as claims:
            with self._change(redo := self._new_entry(UNDO), permanent=False) as change:
                entry = self._find(id)
                if not claims.enter_context(self._journal.claim(entry.id)):
                    raise PackhostError(f"Change {entry.id} is still being made or undone. Try again when that ends.")
                entry = self._find(entry.id)  # Its state may have changed before it was claimed.
                steps = self._journal.steps(entry)
                self._reverse(entry, steps, change)
            self._journal.mark(entry, "undone")
        reply = [f"Undid change {entry.id}: {entry.action} {steps[0].path}{' and more' if len(steps) > 1 else ''}."]
        kept = [step.path for step in steps if step.kind == "made" and step.path.is_dir()]
        reply += [f"{folder} stays, as it holds later files." for folder in kept[:1]] + change.remarks
        if redo.size > journal.MAX_CHANGE_BYTES:
            reply.append("What it made is large, so it is kept in the trash for only a day.")
        return " ".join(reply if change.is_empty else [*reply, f"To redo it, undo change {change.id}."])

    def recent(self, limit: int) -> list[ChangeSummary]:
        """Return the newest changes that this pack made within these roots."""
        caller = _caller_id()
        records = (
            ChangeSummary(entry.id, entry.action, path, entry.time, entry.state == "undone", entry.caller == caller)
            for entry in self._entries()
            if (path := self._journal.last_path(entry)) and self._roots.contains(Path(stored_spelling(str(path))))
        )
        return list(islice(records, limit))

    def problems(self) -> list[str]:
        """Return sentences on a history that is or was damaged, for `packhost_check`."""
        return self._journal.problems()

    def _new_entry(self, action: str) -> StoredChange:
        return StoredChange(None, os.urandom(4).hex(), self._namespace, _caller_id(), action, time.time(), 0, "begun")

    @contextmanager
    def _change(self, entry: StoredChange, permanent: bool) -> Iterator[Change]:
        change = Change(self._roots, self._journal, self._lock, entry, reads := Reads(), permanent=permanent)
        with (
            self._journal.claim(entry.id),
            _setting(current_reads, reads),
            _setting(current_lock, self._lock),
            _setting(atomic.draft_prefix, journal.draft_prefix(entry.id)),
        ):
            try:
                with suppress(HistoryUnusable):  # A step that needs the history says so itself.
                    self._lock.acquire()
                yield change
            except BaseException as error:
                self._lock.release()
                if failures := change.roll_back():
                    if isinstance(error, Exception):
                        raise PackhostError(
                            f"{explain(error)} Part of change {entry.id} could not be taken back: {failures[0]}"
                        ) from error
                elif entry.number and not any((self._journal.trash / entry.id).glob("*")):
                    self._journal.drop(entry.id)
                raise
            finally:
                self._lock.release()
            if entry.number:
                self._journal.mark(entry, "done")

    def _entries(self) -> Iterator[StoredChange]:
        """Yield the changes that the caller may see: all for the local user, and only its own for a token."""
        call = call_in_context.get(None)
        principal = (call.caller.grant if call else LOCAL).principal
        for entry in self._journal.entries(self._namespace):
            if principal in (LOCAL.principal, entry.caller.partition("/")[0]):
                yield entry

    def _find(self, id: str | None) -> StoredChange:
        entries = self._entries()
        if id is None:
            caller = _caller_id()
            for entry in entries:
                if entry.caller == caller and entry.state != "undone" and entry.action != UNDO:
                    return entry
            raise NotFound("This client has no change to undo here. For one from an earlier connection, give its id.")
        for entry in entries:
            if entry.id == id:
                if entry.state == "undone":
                    raise PackhostError(f"Change {id} has been undone already.")
                return entry
        raise NotFound(f'This pack has no change "{id[:50]}". It may have grown too old to keep.')

    def _reverse(self, entry: StoredChange, steps: list[Step], change: Change) -> None:
        if not steps:
            raise NotFound(f"The record of change {entry.id} has been lost, so it cannot be undone.")
        if lost := next((step for step in steps if step.kind == "lost"), None):
            raise PackhostError(
                f"Change {entry.id} was permanent: {lost.path} could not be kept. For another, give its id."
            )
        try:
            for step in with_folders_joined(steps):
                if entry.state == "done" or was_taken(step):
                    real = self._roots.resolve(step.path, write=True, follow=False, exact=True)
                    if real.parent != Path(stored_spelling(str(step.path.parent))):
                        raise Conflict(f"{step.path} now leads through a symlink")
                    reverse(step, change, self._journal.trash / entry.id, interrupted=entry.state != "done")
        except Conflict as conflict:
            raise PackhostError(
                f"Change {entry.id} was not undone, because {conflict}. Undo the later change first."
            ) from None


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _caller_id() -> str:
    return call.caller.id if (call := call_in_context.get(None)) else ""
