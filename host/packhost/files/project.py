"""The one rule, for all packs, of where relative paths start and of how a path is printed."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from packhost.calls import call_in_context
from packhost.realpath import real_path, with_separator
from packhost.session import Session

_real_folder = lru_cache(maxsize=64)(real_path)  # Every check of every path asks for the project and the home folder.


def current_project(host: Session) -> Path | None:
    """Return the real path of the calling client's project or, outside a call, of the host's."""
    call = call_in_context.get(None)
    project = (call.caller.session if call else host).project
    return project and _real_folder(project)


def projects_around(path: Path, own: Path | None, scripts: Sequence[Path]) -> list[Path]:
    """Return the folders at or above a path that another client may have open, and run these relative `scripts` in.

    They are the repositories or, with none and outside the caller's `own` project, the folders that hold such a script.
    """
    home = _real_folder(Path.home())
    folders = [folder for folder in (path, *path.parents) if not home.is_relative_to(folder)]
    repositories = [folder for folder in folders if os.path.lexists(folder / ".git")]
    if repositories or (own and path.is_relative_to(own)):
        return repositories
    return [folder for folder in folders if any(os.path.lexists(folder / script) for script in scripts)]


def _start_among(roots: Sequence[Path], project: Path | None) -> Path:
    """Return the folder where relative paths start: the project if it lies in a root, or else the first root."""
    return project if project and any(map(project.is_relative_to, roots)) else roots[0]


def path_formatter(
    roots: Sequence[Path], project: Path | None, other_packs: Iterable[Sequence[Path]]
) -> Callable[[str | Path], str]:
    """Return a function that prints a real path: relative, unless another pack would take that for another file."""
    start = _start_among(roots, project) if roots else None
    elsewhere = [other for other in other_packs if other and _start_among(other, project) != start]
    # A pack that starts at the project would find a namesake there for any relative path, such as README.md.
    is_misread = any(_start_among(other, project) == project for other in elsewhere)
    prefix = with_separator(start) if start and not is_misread else None
    disputed = tuple(with_separator(root) for other in elsewhere for root in other)

    def format_path(path: str | Path) -> str:
        shown, whole = str(path), with_separator(path)
        if prefix and whole.startswith(prefix) and not whole.startswith(disputed):
            shown = shown[len(prefix) :] or "."
        return (f"./{shown}" if shown.startswith("~") else shown).replace(os.sep, "/")

    return format_path
