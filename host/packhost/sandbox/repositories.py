"""Tells the git pack which repositories were in a writable grant before a confined program could make any."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packhost.files import RepositoryTrust
from packhost.sandbox.view import Access, View

_SUBMODULE_PATH = re.compile(rb"^\s*path\s*=\s*(.*\S)", re.MULTILINE)


def guard_repositories(view: View, writable: Sequence[Path], trust: RepositoryTrust) -> None:
    """Record the repositories of a surveyed view, and seal the folders of submodules that are not checked out.

    Git would enter such a folder as soon as it held a `.git`.
    """
    tops = [path.parent for path in view.rules if path.name == ".git"]
    # Whoever grants a `.git` by name has accepted what git runs, and may want to check a submodule out.
    seals = all(folder.name != ".git" for folder in writable)
    for folder in writable:
        for top in trust.begin(folder, _with_submodules(tops)):
            if seals and view.access_to(top) is Access.WRITE and _is_empty_folder(top):
                view.rules[top] = Access.READ
                view.pin(top)


def _with_submodules(tops: Sequence[Path]) -> Iterator[Path]:
    for top in tops:
        yield top
        if (file := top / ".gitmodules").is_file():
            folders = (top / os.fsdecode(name) for name in _SUBMODULE_PATH.findall(file.read_bytes()))
            yield from filter(_is_empty_folder, folders)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve() == path and not any(path.iterdir())
