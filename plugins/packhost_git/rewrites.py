"""Works out which files a git command is about to write, and refuses it if one of them must stay as it is.

Two kinds must: those that the file layer protects, such as the live config, and those that git does not track.
Git itself overwrites an ignored file without a word, and nothing could bring it back.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from packhost import PackhostError
from packhost_git.replies import some
from packhost_git.repository import Repository, literal

_NAMES = ("--name-only", "--no-renames")
_EACH_PAIR = ("diff-tree", "--stdin", "-r", "--root", "--no-commit-id")
_RENAMES_AS_MERGE_SEES_THEM = ("--name-status", "--find-renames", "-l7000", "--diff-filter=R")


def check_rewrite(repo: Repository, names: Collection[str]) -> None:
    refuse_protected(repo, [*names, *_in_submodules(repo, names)])
    if untracked := _untracked_in_the_way(repo, names):
        raise PackhostError(
            f"Nothing was done, since git would overwrite files that it does not track: {some(untracked)}. "
            "Move them away first."
        )


def refuse_protected(repo: Repository, names: Iterable[str]) -> None:
    if protected := sorted(name for name in names if repo.roots.is_protected(repo.top / name)):
        raise PackhostError(
            f"Nothing was done, since git would rewrite {some(protected)}. Such files decide which programs run, "
            "so no tool may change them. Leave them out, or ask the user to do this at a terminal."
        )


def differing(repo: Repository, *subject: str) -> set[str]:
    """The names in `git diff`."""
    return set(repo.names("diff", *_NAMES, *subject))


def assumed_unchanged(repo: Repository, pathspecs: Sequence[str] = ()) -> set[str]:
    """Files whose changes no diff shows, and which restore, stash and a hard reset overwrite all the same."""
    return {entry[2:] for entry in repo.names("ls-files", "-v", *pathspecs) if entry.startswith("h")}


def by_merge(repo: Repository, theirs: str) -> set[str]:
    incoming = differing(repo, repo.head_or_empty_tree(), theirs, "--")
    bases = repo.ask("merge-base", "--all", "HEAD", theirs).split()
    if not bases:
        return incoming
    changed = _changed(repo, [f"{theirs} {base}" for base in bases]) & incoming
    return changed | _where_they_moved(repo, changed, bases)


def by_rebase(repo: Repository, upstream: str) -> set[str]:
    """It checks out the upstream, and then replays the branch."""
    return differing(repo, "HEAD", upstream, "--") | _changed(repo, _with_first_parents(repo, [f"{upstream}..HEAD"]))


def by_picks(repo: Repository, revisions: Sequence[str]) -> set[str]:
    """For cherry-pick and revert, which are merges with a commit's parent, or the commit, as the base."""
    pairs = _with_first_parents(repo, revisions)
    changed = _changed(repo, pairs)
    return changed | _where_they_moved(repo, changed, {commit for pair in pairs for commit in pair.split()})


def _with_first_parents(repo: Repository, revisions: Sequence[str]) -> list[str]:
    lines = repo.read("rev-list", "--no-walk", "--parents", "--stdin", input=_lines(revisions)).decode().splitlines()
    return [" ".join(line.split()[:2]) for line in lines]


def _changed(repo: Repository, pairs: Iterable[str]) -> set[str]:
    return set(repo.names(*_EACH_PAIR, *_NAMES, input=_lines(pairs)))


def _where_they_moved(repo: Repository, names: set[str], bases: Iterable[str]) -> set[str]:
    """A merge follows a file, or its folder, to wherever HEAD has renamed it since the base."""
    head = repo.commit_id("HEAD")
    fields = repo.names(*_EACH_PAIR, *_RENAMES_AS_MERGE_SEES_THEM, input=_lines(f"{head} {base}" for base in bases))
    renames = dict.fromkeys(zip(fields[1::3], fields[2::3], strict=True))
    moved = {new for old, new in renames if old in names}
    folders = {PurePosixPath(old).parent: PurePosixPath(new).parent for old, new in renames}
    for path in map(PurePosixPath, names):
        # Git takes a folder for renamed only when it has gone.
        gone = (folder for folder in path.parents if folder in folders and not (repo.top / folder).exists())
        moved.update(str(folders[folder] / path.relative_to(folder)) for folder in gone)
    return moved


def _in_submodules(repo: Repository, names: Iterable[str]) -> list[str]:
    """The files of those that are submodules, if the user has git update these too."""
    if repo.ask("config", "--type=bool", "submodule.recurse") != "true":
        return []
    submodules = [literal(name) for name in names if (repo.top / name / ".git").exists()]
    return repo.names("ls-files", "--recurse-submodules", "--", *submodules) if submodules else []


def _untracked_in_the_way(repo: Repository, names: Collection[str]) -> list[str]:
    if not names:
        return []
    others = repo.names("ls-files", "--others", "--directory", "--no-empty-directory")
    # The first list misses a folder that has taken the place of a tracked file.
    untracked = {name.rstrip("/") for name in others + repo.names("ls-files", "--killed")}
    holding_untracked = {folder for name in untracked for folder in _ancestry(name)}
    found: set[str] = set()
    for name in names:
        ancestry = _ancestry(name)
        if name in holding_untracked or not untracked.isdisjoint(ancestry):
            found.update(part for part in ancestry if _blocks(repo, part, is_target=part == name))
    return sorted(found)


def _blocks(repo: Repository, name: str, *, is_target: bool) -> bool:
    path = repo.top / name
    if path.is_symlink() or not path.is_dir():
        return os.path.lexists(path)
    return is_target and not (path / ".git").is_file()  # Git leaves a submodule's folder alone.


def _ancestry(name: str) -> list[str]:
    """`a`, `a/b` and `a/b/c` for the last of those."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))
