"""Decides which folders a search covers, and runs it over them within one deadline."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from packhost import current_caller
from packhost_filesystem.deadline import Gathered
from packhost_filesystem.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Scope:
    places: list[Path]
    """The real paths of the folders, or of the one file, to search."""
    left_out: list[str]

    @classmethod
    def of(cls, workspace: Workspace, path: str | None) -> "Scope":
        """Return the scope of a search: the path if there is one, or else the project, or else every root."""
        roots = workspace.roots
        if not path and not roots.project and (present := [root for root in roots.folders if root.is_dir()]):
            return cls(present, [f"{root} (missing)" for root in roots.folders if root not in present])
        place = roots.resolve(path or ".")
        if not current_caller().bounded:  # A program would take a hint on where else to look for one more result.
            return cls([place], [])
        beyond = [root for root in roots.folders if not root.is_relative_to(place)]
        around = [] if path else [f"the rest of {root}" for root in beyond if place.is_relative_to(root)]
        return cls([place], [*around, *(str(root) for root in beyond if not place.is_relative_to(root))])

    def search(
        self, workspace: Workspace, search_one: Callable[[Workspace, Path], Gathered[T]]
    ) -> tuple[Gathered[T], str]:
        """Search each place in turn. Return the results, each once, and a note that names what was not searched."""
        deadline = time.monotonic() + workspace.search_seconds
        items: list[T] = []
        stopped, left_out = None, list(self.left_out)
        for index, place in enumerate(self.places):
            seconds = round(deadline - time.monotonic(), 1) if index else workspace.search_seconds
            if seconds <= 0:
                left_out.append(f"{place} (out of time)")
                continue
            found = search_one(replace(workspace, search_seconds=seconds), place)
            items += found.items
            stopped = stopped or found.stopped
        note = f"\n[Not searched: {', '.join(left_out)}. To search there, set path.]" if left_out else ""
        # One root may lie inside another.
        return Gathered(list(dict.fromkeys(items)), stopped), note
