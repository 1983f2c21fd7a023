"""Adds, removes and lists linked worktrees."""

import os
from dataclasses import replace
from pathlib import Path

from packhost import NotFound, PackhostError
from packhost.files import real_path
from packhost_git.protection import check_protected
from packhost_git.repository import Repository, word
from packhost_git.rewrites import differing
from packhost_git.saving import after_saving, lossy_files, refuse_closed, uncommitted
from packhost_git.state import refuse_if_busy
from packhost_git.trust import check_trusted

MAX_IGNORED_BYTES = 100_000_000
MAX_IGNORED_FILES = 10_000


def worktree(
    repo: Repository, path: str, branch: str | None = None, at: str | None = None, remove: bool = False
) -> str:
    """Add or remove a worktree, a second checkout of a branch. A new branch starts from at."""
    if not path:
        raise PackhostError("path is empty. Name the worktree's folder.")
    # Unlike a file's path, this one names nothing yet, so only a dot folder makes it start at repo.
    from_repo = not repo.is_implied and path.replace(os.sep, "/").split("/")[0] in (".", "..")
    folder = repo.roots.resolve(repo.folder / path if from_repo else path, write=True)
    if not remove:
        return _add(repo, folder, branch or folder.name, at)
    if branch or at:
        raise PackhostError("branch and at are for adding. Removing a worktree keeps its branch.")
    return _remove(repo, folder)


def list_worktrees(repo: Repository) -> str:
    return repo.read("worktree", "list").decode(errors="replace").rstrip()


def _add(repo: Repository, folder: Path, branch: str, at: str | None) -> str:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PackhostError(f"{folder} exists and is not an empty folder. Choose another path.")
    head = repo.existing_commit("HEAD")
    if tip := repo.ask("show-ref", "--verify", "--hash", f"refs/heads/{word(branch)}"):
        if at:
            raise PackhostError(f"The branch {branch} exists already. Leave out at, or choose another name.")
        arguments = [str(folder), branch]
    else:
        remote = repo.ask("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{branch}").split()
        start = at or (remote[0] if len(remote) == 1 else head)
        tip, arguments = repo.existing_commit(start), ["-b", branch, str(folder), start]
    # A file that is harmless here may not be so there, as in a worktree named .vscode.
    there = replace(repo, top=folder, folder=folder)
    names = repo.names("ls-tree", "-r", "--name-only", tip)
    check_protected(there, _guarded_only_in(there, repo, names))
    check_protected(repo, differing(repo, "--diff-filter=d", head, tip, "--"), [tip], [head, tip])
    said = repo.do("worktree", "add", *arguments)
    return f"{said}\nAdded the worktree {folder}, on the branch {branch}. To work there, pass it as repo."


def _guarded_only_in(there: Repository, here: Repository, names: list[str]) -> list[str]:
    guarded = there.protected_among(names)
    return sorted(guarded - here.protected_among(guarded))


def _remove(repo: Repository, folder: Path) -> str:
    listed = repo.read("worktree", "list", "--porcelain").splitlines()
    main, *linked = (real_path(os.fsdecode(line[9:])) for line in listed if line.startswith(b"worktree "))
    if folder not in linked:
        raise NotFound(f"{folder} is not a linked worktree of {main}. List them with refs and kind=worktrees.")
    if any(used and used.is_relative_to(folder) for used in (repo.top, repo.roots.project, *repo.roots.folders)):
        raise PackhostError(f"{folder} is in use as repo, the project or a root, so it cannot be removed from here.")
    if not folder.exists():
        repo.do("worktree", "remove", str(folder))
        return f"Removed the record of the worktree {folder}, whose folder was already gone."
    git_folder = repo.git.run(folder, ["rev-parse", "--absolute-git-dir"]).output.strip()
    if not (folder / ".git").is_file() or not git_folder:
        raise PackhostError(f"{folder / '.git'} is damaged. Ask the user to run git worktree repair.")
    tree = replace(repo, top=folder, folder=folder, git_folder=Path(os.fsdecode(git_folder)))
    check_trusted(tree)
    refuse_if_busy(tree)
    _check_removal(repo, tree)

    def remove() -> str:
        repo.do("worktree", "remove", "--force", str(folder))
        return f"Removed the worktree {folder}. Its branch is kept."

    def at_risk() -> set[str]:
        return uncommitted(tree) | lossy_files(tree) | _skipped(tree) | set(tree.names("ls-files", "--others"))

    return after_saving(tree, at_risk, f"removing the worktree {folder.name}", remove)


def _skipped(tree: Repository) -> set[str]:
    """Return the files marked skip-worktree that are there all the same. No diff shows their changes."""
    marked = (entry[2:] for entry in tree.names("ls-files", "-t") if entry.startswith("S"))
    return {name for name in marked if os.path.lexists(tree.path_of(name))}


def _check_removal(repo: Repository, tree: Repository) -> None:
    """Refuse to remove a worktree that holds something which cannot be saved, or which must stay."""
    tracked, others = tree.names("ls-files"), tree.names("ls-files", "--others")
    if nested := [name for name in tracked + others if os.path.lexists(tree.path_of(f"{name}/.git"))]:
        raise PackhostError(
            f"Nothing was done, since the worktree holds other repositories, which cannot be saved: {tree.some(nested)}"
        )
    ignored = tree.names("ls-files", "--others", "--ignored", "--exclude-standard")
    if len(ignored) > MAX_IGNORED_FILES or sum((tree.top / n).lstat().st_size for n in ignored) > MAX_IGNORED_BYTES:
        raise PackhostError(
            f"Nothing was done, since the worktree's ignored files are too many to save (over {MAX_IGNORED_FILES:,} "
            f"files or {MAX_IGNORED_BYTES // 1_000_000} MB). Delete or move them first: "
            f"{tree.some({name.split('/')[0] for name in ignored})}"
        )
    unsaved = uncommitted(tree) | _skipped(tree) | set(others)
    refuse_closed(tree, unsaved)
    # Committed copies of guarded files, such as a team's hooks, go with their worktree.
    empty_tree = repo.ask("hash-object", "-t", "tree", "--stdin")
    check_protected(tree, [*unsaved, *_guarded_only_in(tree, repo, tracked)], [empty_tree])
