"""The file changes of every pack, as the user sees them: listed, shown as diffs, and undone. All of this blocks."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from packhost.calls import Answer, Call, Caller, Question, call_in_context
from packhost.config.problems import Origin
from packhost.config.tables import Table
from packhost.errors import NotFound, PackhostError
from packhost.files import History, Roots, content_at, decode
from packhost.files.delta import apply_delta
from packhost.files.diffs import Excerpt, changed_lines
from packhost.files.journal import Journal, Step, StoredChange
from packhost.files.trees import digest
from packhost.folders import state_folder
from packhost.manage.prompter import Prompter
from packhost.plugins import Plugins
from packhost.session import Session

MAX_SHOWN_STEPS = 50
MAX_SHOWN_LINES = 1000

_VERBS = {
    **dict.fromkeys(("patched", "wrote", "cut"), "Changed"),
    **dict.fromkeys(("appended", "grew"), "Added to"),
    "created": "Created",
    "made": "Made the folder",
    "moved": "Moved",
    "deleted": "Deleted",
    "lost": "Permanently replaced or deleted",
}


@dataclass(frozen=True)
class FileDiff:
    heading: str
    lines: list[str]
    note: str = ""
    """Why some or all of the lines are missing."""


@dataclass(frozen=True)
class ChangeReview:
    change: StoredChange
    files: list[FileDiff]
    unshown: int
    can_undo: bool


class Changes:
    def __init__(self, session: Session) -> None:
        self._session, self._journal = session, Journal(state_folder() / "history")

    def newest(self, limit: int, skip: int = 0) -> list[tuple[StoredChange, Path | None]]:
        """Return changes, each with the last path that it touched."""
        return [(change, self._journal.last_path(change)) for change in self._journal.newest(limit, skip)]

    def review(self, id: str) -> ChangeReview:
        change = self._find(id)
        steps = self._journal.steps(change)[::-1]
        files = [self._diff(change, step) for step in steps[:MAX_SHOWN_STEPS]]
        can_undo = change.state != "undone" and all(step.kind != "lost" for step in steps)
        return ChangeReview(change, files, len(steps) - len(files), can_undo)

    def undo(self, id: str, prompter: Prompter) -> bool:
        """Show a change, and take it back if the user agrees. It is refused if a later change stands in the way."""
        review = self.review(id)
        shown = [line for file in review.files for line in (file.heading, *file.lines, file.note) if line]
        shown += [f"And {review.unshown} more."] * bool(review.unshown)
        legend = " Lines marked + go, and lines marked - come back." * any(file.lines for file in review.files)
        if not prompter.confirm(f"Undo this change?{legend}", "\n".join(shown)):
            return False
        steps = self._journal.steps(review.change)
        paths = {*(step.path for step in steps), *(Path(step.other) for step in steps if step.kind == "moved")}
        # The user is acting, not a model, so the roots are wherever the change was made, and no file is closed.
        folders = {path.parent for path in paths if paths.isdisjoint(path.parents)}
        mount = Plugins().mount(Table(review.change.pack, Origin(None, self._session)))
        history = History(mount, Roots(mount, sorted(folders), open_files=["*"]))
        call = Call("tools/call", mount.namespace, {"name": "undo"}, Caller(self._session), consent=_agreed_already)
        token = call_in_context.set(call)
        try:
            prompter.show(history.undo(id))
        finally:
            call_in_context.reset(token)
        return True

    def _find(self, id: str) -> StoredChange:
        if not (change := self._journal.find(id)):
            raise NotFound("There is no such change. It may have grown too old to keep.")
        return change

    def _diff(self, change: StoredChange, step: Step) -> FileDiff:
        heading = f"{_VERBS[step.kind]} {step.path}" + (f" to {step.other}" if step.kind == "moved" else "")
        diff = FileDiff(heading, [])
        if step.kind in ("made", "moved", "lost") or step.path.is_dir() or self._kept(change, step).is_dir():
            return diff
        if not (excerpt := self._journal.excerpt(change, step) or self._versions(change, step)):
            return replace(diff, note="Its text is not kept, and the file is large or has changed since.")
        try:
            before, after = (decode(data).content.replace("\r\n", "\n") for data in (excerpt.before, excerpt.after))
        except PackhostError:
            return replace(diff, note="It is not text.")
        if before == after:
            return replace(diff, note="Only its line ends or its encoding changed." if before else "It is empty.")
        lines = changed_lines(before, after, excerpt.skipped_lines)
        if step.kind in ("appended", "cut"):  # Their line numbers are not known.
            lines = (line for line in lines if not line.startswith("@@"))
        if not (shown := list(islice(lines, MAX_SHOWN_LINES))):
            return replace(diff, note="Only a line end changed.")
        return FileDiff(heading, shown, f"Only the first {MAX_SHOWN_LINES:,} lines are shown." * any(lines))

    def _versions(self, change: StoredChange, step: Step) -> Excerpt | None:
        """Work out a step's two versions from what undoing it needs, and from the file if that is as it was left."""
        if step.kind == "deleted":
            return None if (kept := content_at(self._kept(change, step))) is None else Excerpt(0, kept, b"")
        if step.kind in ("appended", "cut"):
            sides = (b"", step.content) if step.kind == "appended" else (step.content, b"")
            return Excerpt(0, *sides) if step.content else None
        with suppress(OSError):
            if (now := content_at(step.path)) is not None and digest(now) == step.digest:
                if step.kind == "patched":
                    return Excerpt(0, apply_delta(now, step.content), now) if change.state != "undone" else None
                return Excerpt(0, now[: int(step.other)] if step.kind == "grew" else step.content, now)
        return None

    def _kept(self, change: StoredChange, step: Step) -> Path:
        return self._journal.trash / change.id / step.other if step.kind == "deleted" else step.path


async def _agreed_already(call: Call, question: Question) -> Answer:
    return Answer.ONCE
