"""Finds the protected and auto-run files that appear in a writable grant while a program runs.

A mount can guard only a file that exists, so these are dealt with afterwards. The host cannot tell whether the program
or the user made one, so it asks, and never deletes.
"""

import logging
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packhost.calls import Call, Question
from packhost.errors import PackhostError, explain
from packhost.files import RepositoryTrust
from packhost.paging import listed
from packhost.sandbox.survey import Survey
from packhost.threads import run_in_thread

logger = logging.getLogger(__name__)

MAX_NAMED = 20
HELD_SUFFIX = "~held"


@dataclass
class Additions:
    """What has appeared in one pack's grants. All of the pack's programs share this."""

    namespace: str
    trust: RepositoryTrust
    unreviewed: dict[Path, str] = field(default_factory=dict)
    """Each path that the user has not been asked about, with its kind."""
    kept_at: dict[Path, float] = field(default_factory=dict)

    def find(self, surveys: Sequence[Survey], since: float) -> dict[Path, str]:
        """Return what is new since these surveys were made, and log it. This blocks."""
        found = {
            path: kind for survey in surveys for path, kind in survey.additions() if self.kept_at.get(path, 0) < since
        }
        unlogged = [path for path in found if path not in self.unreviewed]
        self.unreviewed = self.unreviewed | found
        if unlogged:
            logger.warning("%s", self._warning(unlogged))
        return found

    def warnings(self) -> list[str]:
        present = _still_there(self.unreviewed)
        return [self._warning(present)] if present else []

    async def review(self, found: dict[Path, str], call: Call, *, in_one_call: bool) -> list[str]:
        """Ask whether to keep what a finished run has left, and return the notes for its reply.

        If no one can be asked, only a run that began and ended `in_one_call` is taken to have made the files.
        """
        if not found or not (found := await run_in_thread(_still_there, found)):
            return []
        question = Question(
            action=f'the pack "{self.namespace}" to leave new files that can run code',
            details={"during": call.published, "files": [f"{path} ({kind})" for path, kind in found.items()]},
            reason=f"They appeared while its command ran, and would act outside the sandbox. A no adds {HELD_SUFFIX} "
            "to their names.",
        )
        try:
            await call.ask_user(question)
        except PackhostError:
            if not in_one_call and call.notes.get("decision") != "declined":
                return [self._warning(found)]
            notes = [await run_in_thread(_hold, path) for path in found]
            advice = "Such files can run code outside the sandbox, so only the user can give them their names back."
            return [*notes[:MAX_NAMED], advice]
        await run_in_thread(self.trust.add, [path.parent for path in found if path.name == ".git"])
        self.kept_at = self.kept_at | dict.fromkeys(found, time.monotonic())
        self.unreviewed = {path: kind for path, kind in self.unreviewed.items() if path not in found}
        return []

    def _warning(self, paths: Iterable[Path]) -> str:
        names = listed(list(map(str, paths)), MAX_NAMED)
        return (
            f'These appeared while the pack "{self.namespace}" could write there, and can run code outside its '
            f"sandbox: {names}. The user should check any that they did not make."
        )


def _still_there(found: dict[Path, str]) -> dict[Path, str]:
    return {path: kind for path, kind in found.items() if os.path.lexists(path)}


def _hold(path: Path) -> str:
    """Give a file a name under which nothing runs it, and say what was done."""
    held = path.with_name(path.name + HELD_SUFFIX)
    while os.path.lexists(held):
        held = held.with_name(f"{path.name}~{os.urandom(2).hex()}{HELD_SUFFIX}")
    try:
        if path.parent.resolve() != path.parent:  # Another run may have put a link there since.
            raise PackhostError("its folder has been moved")
        path.rename(held)
    except (OSError, PackhostError) as error:
        return f"{path} was not approved, and could not be renamed: {explain(error)}"
    return f"{path} was not approved, and is now {held.name}."
