"""Judges the move, copy or removal of a tree by all that it holds.

Some files are a folder's own affair: their names mark them wherever the folder lies, so moving it changes nothing
about them. Almost any project has some, and so has any node_modules.
"""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packhost.errors import PackhostError
from packhost.files.autorun import CONFIG_FOLDERS
from packhost.files.closed import ClosedFiles
from packhost.files.confirmation import Alteration, content_at
from packhost.files.guard import GIT, PROTECTED, Guard, kind_by_name, refuse_protected
from packhost.files.names import DEPENDENCY_FOLDERS, fold
from packhost.files.repositories import is_head
from packhost.files.trees import check_depth, is_link, walk


@dataclass(frozen=True, slots=True)
class TreeChecks:
    """Each method raises at what is refused, and yields what the user has to approve."""

    guard: Guard
    closed_files: ClosedFiles
    closed_error: Callable[[str], PackhostError]

    def transfer(self, source: Path, destination: Path, *, moving: bool) -> Iterator[Alteration]:
        before, after = self.guard.protector(source), self.guard.protector(destination)
        is_config = _is_config_folder(source) or _is_config_folder(destination)
        is_config |= destination.name.casefold().endswith("-packages")  # There, any .pth file starts to run.
        for old, status in walk(source):
            inner = old[len(str(source)) :]
            check_depth(new := str(destination) + inner)
            self._check_stays_closed(old, new, moving=moving)
            if not moving and stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                raise PackhostError(f"{old} is a pipe, socket or device, which cannot be copied.")
            is_dependency = _is_dependency(old, inner) or (moving and _is_dependency(new, inner))
            if is_head(old) and not is_dependency:
                refuse_protected(GIT, new)
            own = None if is_config else _own_kind(inner, status)
            by_name = not own or not (is_dependency or (moving and own not in PROTECTED))
            if moving and (kind := before.of_entry(old, status, by_name=by_name)):
                refuse_protected(kind, old)
                yield Alteration(old, kind, content_at(old), None)
            if kind := after.of_entry(new, status, by_name=by_name):
                refuse_protected(kind, new)
                yield Alteration(new, kind, None, content_at(old))

    def removal(self, tree: Path, at: Path, *, undoable: bool) -> Iterator[Alteration]:
        """Judge the removal of `tree` or, if it is not `at` its place, its return from the trash.

        A folder takes along its own keys, repositories and configs if that can be undone, and its dependencies' always.
        """
        strict = not undoable or _is_config_folder(at)
        protector = self.guard.protector(at if strict else at.parent)
        for entry, status in walk(tree):
            inner = entry[len(str(tree)) :]
            check_depth(path := str(at) + inner)
            is_dependency = _is_dependency(path, inner)
            goes_along = not strict or is_dependency
            if not goes_along and self.closed_files.is_closed(path, entry):
                raise self.closed_error(path)
            if not goes_along and is_head(entry):
                refuse_protected(GIT, path)
            by_name = not (is_dependency or (goes_along and _own_kind(inner, status)))
            if kind := protector.of_entry(path, status, by_name=by_name):
                refuse_protected(kind, path)
                content = content_at(entry)
                yield Alteration(path, kind, content, None) if tree == at else Alteration(path, kind, None, content)

    def _check_stays_closed(self, old: str, new: str, *, moving: bool) -> None:
        """Refuse to copy a closed file, or to open or close one by moving it."""
        if not (moving and self.closed_files.are_judged_alike(old, new)):
            was_closed, will_be_closed = self.closed_files.is_closed(old), self.closed_files.is_closed(new, old)
            if was_closed != will_be_closed or (was_closed and not moving):
                raise self.closed_error(old if was_closed else new)


def _is_config_folder(folder: Path) -> bool:
    return folder.name.casefold() in CONFIG_FOLDERS or bool(kind_by_name(fold(str(folder))))


def _own_kind(inner: str, status: os.stat_result) -> str | None:
    """Return the kind that an entry has by its path inside the tree alone."""
    folded = fold(inner)
    return kind_by_name(folded) or (CONFIG_FOLDERS.get(folded.split("/")[-2]) if is_link(status) else None)


def _is_dependency(path: str, inner: str) -> bool:
    """Whether an entry below the top of a tree belongs to an installed package."""
    return bool(inner) and not DEPENDENCY_FOLDERS.isdisjoint(fold(path).split("/")[:-3])
