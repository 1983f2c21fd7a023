"""Finds git's hooks and config files, including those that cannot be recognised by their names."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from packhost.files.trees import is_link_at, spellings
from packhost.programs import NO_WINDOW, find_program
from packhost.session import Session
from packhost.versions import file_versions

TIMEOUT = 5


def is_git_folder(folder: str, gaining: str = "") -> bool:
    """Whether git would take this for a repository's own folder, as it does a bare one, once it holds `gaining`."""
    return all(name == gaining or os.access(f"{folder}{os.sep}{name}", os.F_OK) for name in ("HEAD", "objects", "refs"))


def is_head(path: str) -> bool:
    """Whether this is the HEAD file of such a folder."""
    folder, _, name = path.rpartition(os.sep)
    return name == "HEAD" and is_git_folder(folder)


class GitPlaces:
    """The hooks and config files of the repositories around a path. Git is asked again only when one has changed."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._known: dict[str, dict[str, int]] = {}

    def around(self, path: Path) -> tuple[list[str], list[str]]:
        """Return every spelling of git's own folders, and of the hooks and configs, that apply to `path`."""
        internals, hooks = list[str](), list(self._of(path.anchor))  # The user's config holds outside a repository too.
        folder, child = str(path), ""
        while folder != path.anchor:
            if os.access(git_folder := f"{folder}{os.sep}.git", os.F_OK):
                hooks += self._of(folder)
                internals += spellings(Path(git_folder)) if is_link_at(git_folder) else [git_folder]
            elif is_git_folder(folder, gaining=child):
                internals.append(folder)
            folder, child = os.path.split(folder)
        return internals, hooks

    def _of(self, work_tree: str) -> Iterable[str]:
        known = self._known.get(work_tree)
        if known is None or known != file_versions(known):
            places = set(_ask_git(Path(work_tree), self._session))
            known = self._known[work_tree] = file_versions(form for place in places for form in spellings(place))
        return known


def _ask_git(work_tree: Path, session: Session) -> Iterator[Path]:
    hook_folders = [work_tree / ".git" / "hooks"]
    yield from (work_tree / ".git", work_tree / ".git" / "config", Path.home() / ".gitconfig")
    # Without git there are no settings, and no hook can run.
    if git := find_program("git", session.environment, project=session.project):
        yield git  # It may be a link that leads into a root.
    for origin, key, value in _config_of(work_tree, git, session) if git else ():
        yield origin
        if key == "core.hookspath" and value:
            hook_folders.append(work_tree / os.path.expanduser(value))  # noqa: PTH111
        elif key.startswith("include") and key.endswith(".path") and value:
            yield origin.parent / os.path.expanduser(value)  # noqa: PTH111
    for folder in hook_folders:
        yield folder
        with suppress(OSError):
            yield from [hook for hook in folder.iterdir() if hook.is_symlink()]


def _config_of(work_tree: Path, git: Path, session: Session) -> Iterator[tuple[Path, str, str]]:
    """Yield the file, key and value of each git setting."""
    import subprocess

    command = [str(git), "-C", str(work_tree), "config", "--list", "--show-origin", "--null"]
    environment = session.environment
    with suppress(FileNotFoundError):
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            creationflags=NO_WINDOW,
        )
        # Not `os.fsdecode`, which on Windows raises at a name that was saved in a code page.
        fields = done.stdout.decode(sys.getfilesystemencoding(), "surrogateescape").split("\0")
        for origin, setting in zip(fields[::2], fields[1::2], strict=False):
            if origin.startswith("file:"):
                key, _, value = setting.partition("\n")
                yield work_tree / origin.removeprefix("file:"), key, value
