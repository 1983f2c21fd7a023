"""Trials, which start packs once under a config that need not be saved yet. That also caches their lists.

A trial is a process of its own, since a host takes over the standard streams and a package may be newly installed.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from packhost import Json, PackhostError, Session
from packhost.manage.config_file import ConfigEdit
from packhost.paging import listed

_TOOLS_SHOWN = 8

Progress = Callable[[str], None]
"""A function that shows the user one line of progress while a task runs."""


class TrialResult(NamedTuple):
    problem: str | None
    tools: list[str]
    warnings: list[str]
    wants_login: bool
    unmatched: Sequence[str] = ()
    """The patterns in its rules that match none of its tools."""
    held_back: Sequence[str] = ()
    """The tools that a lock keeps from models."""
    definitions: Json | None = None
    """What a lock would hold of the pack. A survey gives it only under a lock."""

    def describe(self) -> list[str]:
        lines = [f"Its tools: {listed(self.tools, _TOOLS_SHOWN)}."] if self.tools else []
        if self.held_back:
            lines.append(
                f"The lock holds back these tools: {listed(self.held_back, _TOOLS_SHOWN)}. "
                "Review them with `packhost lock`, or on the page of `packhost ui`."
            )
        return [*([self.problem] if self.problem else lines or ["Its tools: none."]), *self.warnings]


class Trial(NamedTuple):
    packs: dict[str, TrialResult]
    searched: int = 0
    """How many tools the whole config has, if a survey finds that their number puts the host in search mode."""


def try_packs(edit: ConfigEdit, names: list[str], progress: Progress) -> dict[str, TrialResult]:
    return run_trial(edit, names, progress).packs


def run_trial(
    edit: ConfigEdit, names: list[str], progress: Progress, *, survey: bool = False, define: bool = False
) -> Trial:
    """Start some packs. A survey also finds out what they mean for the lock and for the size of the catalogue.

    With `define`, each result has the pack's definitions.
    """
    if not names:
        return Trial({})
    progress(f"Starting {', '.join(names)}...")
    draft, trials = edit.draft, list[Trial]()
    draft.file.parent.mkdir(parents=True, exist_ok=True)  # It is their working folder.

    def on_line(line: str) -> None:
        if isinstance(message := json.loads(line), str):
            progress(message)
        else:
            packs, searched = message
            trials.append(Trial({name: TrialResult(*result) for name, result in packs.items()}, searched))

    command = [sys.executable, "-P", "-m", "packhost.manage.trial_run"]
    request = json.dumps(
        [str(draft.file), draft.text, edit.layered, str(edit.session.project or ""), names, survey, define]
    )
    status = run_reporting(edit.session, command, on_line, input=request)
    if not trials:
        raise PackhostError(f"Starting {', '.join(names)} ended the process, with status {status}.")
    return trials[0]


def run_reporting(
    session: Session, command: list[str], on_line: Progress, input: str = "", stderr: int | None = None
) -> int:
    """Run a program, pass on each line that it prints, and return its exit status."""
    streams: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    with subprocess.Popen(command, cwd=session.folder, env=session.environment, errors="replace", **streams) as child:
        assert child.stdin and child.stdout  # noqa: PT018
        try:
            with suppress(OSError), child.stdin:  # If it has ended already, its exit status says why.
                child.stdin.write(input)
            for line in child.stdout:
                on_line(line.rstrip())
        except BaseException:
            child.kill()
            raise
    return child.returncode
