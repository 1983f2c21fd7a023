"""Finds the repository that a call means, and makes sure that it is the user's own and lies within the roots."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packhost import NotFound, PackhostError
from packhost.files import RepositoryTrust, Roots, file_version, is_subfolder, real_path
from packhost_git.program import Git
from packhost_git.replies import some
from packhost_git.repository import Repository, checked, message_of
from packhost_git.trust import check_trusted

SEARCH_DEPTH = 3
MAX_FOLDERS_SEARCHED = 2_000

_locks: dict[Path, threading.Lock] = {}


@dataclass(frozen=True, slots=True)
class _Layout:
    git_folder: Path
    common_folder: Path
    """The folder that linked worktrees share. Without them, it is the git folder."""

    def stamp(self, top: Path) -> list[int]:
        """Return a value that changes whenever a file that decides the layout does."""
        deciders = [top / ".git", self.common_folder / "config"]
        deciders += [self.git_folder / name for name in ("HEAD", "commondir", "gitdir", "config.worktree")]
        # A folder's times change with every command, but its inode shows whether a link now leads elsewhere.
        return [path.stat().st_ino if path.is_dir() else file_version(path) for path in deciders]


class Repositories:
    def __init__(self, roots: Roots, trust: RepositoryTrust) -> None:
        self.roots, self._trust = roots, trust
        self.git = Git(roots.session)
        # Asking git for the layout each time would double the cost of a call.
        self._verified: dict[Path, tuple[_Layout, object]] = {}

    def open(self, repo: str | None, paths: Sequence[str] = ()) -> Repository:
        """Open the repository that is named, or else that of the paths, or else the project's, or else the only one."""
        folder = self._named(repo) if repo else self._implied(paths)
        if not folder.is_dir():
            raise NotFound(f"{folder} is not a folder. Set repo to a folder in a repository.")
        top = top_above(folder)
        if top is None:
            raise NotFound(f"{folder} is not in a git work tree. Choose another repo, or make one with init.")
        if not self.roots.contains(top):
            raise PackhostError(
                f"{folder} is part of the repository {top}, which is outside the roots. Add it to them."
            )
        layout, stamp = self._verified.get(top, (None, None))
        if layout is None or layout.stamp(top) != stamp:
            layout = self._verify(top)
            self._verified[top] = layout, layout.stamp(top)
        lock = _locks.setdefault(layout.common_folder, threading.Lock())
        folders = top, folder, layout.git_folder, layout.common_folder
        check_trusted(opened := Repository(self.git, self.roots, self._trust, *folders, lock, is_implied=not repo))
        return opened

    def create(self, path: str) -> str:
        folder = self.roots.resolve(path, write=True)
        if _is_top(folder):
            raise PackhostError(f"{folder} is a repository already.")
        folder.mkdir(parents=True, exist_ok=True)
        return checked(self.git.run(folder, ["init"])).output.decode(errors="replace").strip()

    def _named(self, repo: str) -> Path:
        folder = self.roots.resolve(repo)
        # Inside a project, a repository beside it can still be named from the first root.
        if not folder.exists() and (beside := self.roots.folders[0] / repo).exists():
            return self.roots.resolve(beside)
        return folder

    def _implied(self, paths: Sequence[str]) -> Path:
        project = self.roots.project
        own = project and top_above(project)
        tops = {top for path in paths if (top := self._top_holding(path, own))}
        if len(tops) > 1:
            raise PackhostError(f"The paths are in several repositories. Call once for each of: {_listed(tops)}")
        if project and own and tops <= {own}:
            return project
        return tops.pop() if tops else self._only_repository([project] if project else self.roots.folders)

    def _top_holding(self, path: str, own: Path | None) -> Path | None:
        """Return the top of the repository that a path lies in. A submodule itself belongs to the one around it."""
        file = self.roots.locate(path)
        if file == self.roots.start:
            return own
        try:
            real = self.roots.resolve(file, follow=False)
        except PackhostError:
            if Path(path).is_absolute():
                raise
            return None  # It may yet make sense from the top of a repository.
        around = top_above(real.parent)
        if around and not self.roots.contains(around):
            around = None
        return real if not around and _is_top(real) else around

    def _only_repository(self, places: Sequence[Path]) -> Path:
        self.roots.resolve(".")  # Explains a lack of roots.
        found = sorted({folder for place in places for folder in _repositories_at(place)})
        if not found:
            raise NotFound(
                f"No repository was found in {_listed(places)}, {SEARCH_DEPTH} levels deep. "
                f"Set repo to one, or make one with init."
            )
        if len(found) > 1:
            raise PackhostError(f"There are several repositories. Set repo to one of: {_listed(found)}")
        return found[0]

    def _verify(self, top: Path) -> _Layout:
        outcome = self.git.run(top, ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"])
        if not outcome.ok:
            raise PackhostError(f"{top} is not a usable repository. {message_of(outcome)}")
        work_tree, *folders = (real_path(top / os.fsdecode(line)) for line in outcome.output.splitlines())
        layout = _Layout(*folders)
        if work_tree != top or layout.git_folder == top:
            raise PackhostError(f"{top / '.git'} is damaged, or belongs to another work tree than {top}.")
        if not (all(map(self.roots.contains, folders)) or self._points_back_at(layout.git_folder, top)):
            raise PackhostError(f"{top / '.git'} leads to {layout.common_folder}, which is outside the roots.")
        return layout

    def _points_back_at(self, git_folder: Path, top: Path) -> bool:
        """Whether this is a linked worktree or a submodule: the git folders of those point back at them."""
        with suppress(FileNotFoundError):
            return real_path(git_folder / os.fsdecode((git_folder / "gitdir").read_bytes().strip())) == top / ".git"
        work_tree = self.git.run(top, ["config", "--local", "core.worktree"]).output.strip()
        return bool(work_tree) and real_path(git_folder / os.fsdecode(work_tree)) == top


def top_above(folder: Path) -> Path | None:
    """Return the top of the work tree. Unlike git, never stop at a folder that only looks like a bare repository."""
    return next(filter(_is_top, [folder, *folder.parents]), None)


def _listed(folders: Iterable[Path]) -> str:
    return some(sorted(map(str, folders)))


def _is_top(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _repositories_at(root: Path) -> list[Path]:
    """Return the outermost repositories in a root or, failing those, the root itself if it is part of one."""
    found: list[Path] = []
    level, allowance = [root], MAX_FOLDERS_SEARCHED
    for depth in range(SEARCH_DEPTH + 1):
        tops = set(filter(_is_top, level))
        found += tops
        parents = [folder for folder in level if folder not in tops] if depth < SEARCH_DEPTH else []
        if (allowance := allowance - len(parents)) < 0:
            # What was found so far may not be the only one, and a call must not change the wrong repository.
            known = f", such as {_listed(found)}" if found else ""
            raise PackhostError(f"{root} has too many folders to search. Set repo to a repository{known}.")
        level = [child for parent in parents for child in _subfolders(parent)]
    return found or ([root] if top_above(root) else [])


def _subfolders(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if is_subfolder(entry) and not entry.name.startswith("."):
                yield Path(entry)
