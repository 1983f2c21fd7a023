"""Walks a folder breadth first, so that a listing which is cut short still has the top of the tree."""

import os
import stat
from collections import deque
from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple

from packhost.files import Roots, is_link, with_separator


class FolderItem(NamedTuple):
    name: str
    """The path, relative to where the walk began."""
    mode: int
    size: int
    modified: float
    closed: bool = False
    """Whether it has a credential's name and is closed. Other files are not read, which keeps a walk quick."""
    unreadable: bool = False

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode) and not self.closed


def walk(
    roots: Roots, top: Path, depth: float, excluded: Callable[[str], bool] = lambda _: False
) -> Generator[FolderItem, None, None]:
    """Yield the entries down to `depth`, without entering links, closed folders or `.git`.

    A folder that turns out to be unreadable is yielded a second time, marked so.
    """
    pending: deque[tuple[FolderItem | None, int]] = deque([(None, 1)])
    while pending:
        folder, level = pending.popleft()
        prefix = f"{folder.name}/" if folder else ""
        try:
            children = os.scandir(with_separator(top) + folder.name.replace("/", os.sep) if folder else top)
        except OSError:  # `os.access` knows neither Windows' ACLs nor the folders that macOS keeps private.
            if not folder:
                raise
            yield folder._replace(unreadable=True)
            continue
        with children:
            for child in children:
                if not excluded(name := prefix + child.name) and (entry := _describe(roots, child, name)):
                    yield entry
                    enter = stat.S_ISDIR(entry.mode) and not (entry.closed or entry.unreadable or child.name == ".git")
                    if enter and level < depth:
                        pending.append((entry, level + 1))


def _describe(roots: Roots, child: os.DirEntry[str], name: str) -> FolderItem | None:
    try:
        status = child.stat(follow_symlinks=False)
    except FileNotFoundError:
        return None
    except PermissionError:
        return FolderItem(name, 0, 0, 0, roots.has_credential_name(child.path), unreadable=True)
    mode = stat.S_IFLNK if is_link(status) else status.st_mode
    unreadable = stat.S_ISDIR(mode) and not os.access(child.path, os.R_OK | os.X_OK)
    closed = roots.has_credential_name(child.path) and roots.is_hidden(child.path)
    return FolderItem(name, mode, status.st_size, status.st_mtime, closed, unreadable)
