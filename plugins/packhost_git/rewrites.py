"""Works out which files a git command is about to write, and refuses it if one of them must stay as it is.

Two kinds are kept: those that the file layer guards, such as the live config, and those that git does not track.
Git itself overwrites an ignored file without a word, and nothing could bring it back.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from packhost import PackhostError
from packhost_git.protection import check_protected
from packhost_git.published import published_among
from packhost_git.repository import Repository, listing, literal
from packhost_git.trust import check_incoming_submodules

_NAMES = ("--name-only", "--no-renames")
_EACH_PAIR = ("diff-tree", "--stdin", "-r", "--root", "--no-commit-id")
_RENAMES_AS_MERGE_SEES_THEM = ("--name-status", "--find-renames", "-l7000", "--diff-filter=R")


def check_rewrite(
    repo: Repository, names: Collection[str], incoming: Sequence[str] = (), sources: Sequence[str] = ()
) -> None:
    """Refuse to overwrite protected or untracked files, and ask about auto-run ones. See `check_protected`."""
    check_incoming_submodules(repo, names)
    check_protected(repo, _in_submodules(repo, names))
    if untracked := _untracked_in_the_way(repo, names):
        raise PackhostError(
            f"Nothing was done, since git would overwrite files that it does not track: {repo.some(untracked)}. "
            "Move them away first."
        )
    check_protected(repo, names, incoming, sources)


def differing(repo: Repository, *subject: str) -> set[str]:
    """Return the names of the files that `git diff` reports."""
    return set(repo.names("diff", *_NAMES, *subject))


def check_switch(repo: Repository, tip: str) -> None:
    check_rewrite(repo, differing(repo, repo.head_or_empty_tree(), tip, "--"), [tip], _head_and(repo, tip))


def check_merge(repo: Repository, theirs: str) -> None:
    bases = repo.ask("merge-base", "--all", "HEAD", theirs).split()
    head = repo.commit_id("HEAD")
    if not bases or bases == [head]:
        check_switch(repo, theirs)
        return
    changed = _changed(repo, [f"{theirs} {base}" for base in bases]) & differing(repo, "HEAD", theirs, "--")
    check_rewrite(repo, _renamed_to(repo, changed, bases))
    _refuse_carried_edits(repo, changed, theirs, bases, [f"{head} {base}" for base in bases])
    check_rewrite(repo, changed, [theirs], _head_and(repo, theirs))


def check_rebase(repo: Repository, revision: str) -> None:
    """Check both steps of a rebase: checking out the upstream, and replaying the branch."""
    upstream = repo.existing_commit(revision)
    bases = repo.ask("merge-base", "--all", "HEAD", upstream).split()
    is_ahead = bases == [upstream] and repo.ask("merge-base", "--fork-point", revision) in ("", upstream)
    if is_ahead and not repo.read("rev-list", "--merges", "--max-count=1", f"{upstream}..HEAD", "--"):
        return  # Git will find nothing to do.
    incoming = differing(repo, "HEAD", upstream, "--")
    check_rewrite(repo, incoming, [upstream], _head_and(repo, upstream))
    if branch := _with_first_parents(repo, [f"{upstream}..HEAD"]):
        check_rewrite(repo, _changed(repo, branch), [pair.split()[0] for pair in branch])
        _refuse_carried_edits(repo, incoming, upstream, bases, branch)


def check_picks(repo: Repository, revisions: Sequence[str], *, reverting: bool = False) -> None:
    """Check the files that a cherry-pick or a revert of these commits may write, following renames."""
    pairs = _with_first_parents(repo, revisions)
    changed = _changed(repo, pairs)
    # Looking for renames is slow, and whatever a series changes has one of its two ends to start from.
    ends = {pair.split()[0] for pair in pairs} ^ {parent for pair in pairs for parent in pair.split()[1:]}
    check_rewrite(repo, _renamed_to(repo, changed, ends))
    check_rewrite(repo, changed, [pair.split()[-1 if reverting else 0] for pair in pairs])


def _head_and(repo: Repository, commit: str) -> list[str]:
    return list(filter(None, [repo.commit_id("HEAD"), commit]))


def _refuse_carried_edits(repo: Repository, incoming: set[str], theirs: str, bases: list[str], ours: list[str]) -> None:
    """Refuse a merge that would carry our edits into a published auto-run file, by following a rename.

    `ours` are our own changes, each as a commit and what it is compared with. Git follows renamed folders too.
    """
    if published := published_among(repo, incoming, [theirs]):
        edited = {part for name in _changed(repo, ours) for part in _ancestry(name)}
        renames = ((old, new) for old, new in _renames(repo, theirs, bases) if new in published)
        check_protected(repo, [new for old, new in renames if edited & (set(_ancestry(old)) - set(_ancestry(new)))])


def _with_first_parents(repo: Repository, revisions: Sequence[str]) -> list[str]:
    output = repo.read("rev-list", "--no-walk", "--parents", "--stdin", input=listing(revisions, "\n")).decode()
    return [" ".join(line.split()[:2]) for line in output.splitlines()]


def _changed(repo: Repository, pairs: Iterable[str]) -> set[str]:
    return set(repo.names(*_EACH_PAIR, *_NAMES, input=listing(pairs, "\n")))


def _renamed_to(repo: Repository, names: set[str], bases: Iterable[str]) -> set[str]:
    """Return the new names of these files where HEAD has renamed them, or their folders. A merge follows those."""
    names = {name for name in names if not os.path.lexists(repo.path_of(name))}
    renames = _renames(repo, repo.commit_id("HEAD"), bases) if names else []
    moved = {new for old, new in renames if old in names}
    folders = {PurePosixPath(old).parent: PurePosixPath(new).parent for old, new in renames}
    for path in map(PurePosixPath, names):
        # Git takes a folder for renamed only when it has gone.
        gone = (folder for folder in path.parents if folder in folders and not (repo.top / folder).exists())
        moved.update(str(folders[folder] / path.relative_to(folder)) for folder in gone)
    return moved


def _renames(repo: Repository, commit: str, bases: Iterable[str]) -> list[tuple[str, str]]:
    pairs = [f"{commit} {base}" for base in bases]
    fields = repo.names(*_EACH_PAIR, *_RENAMES_AS_MERGE_SEES_THEM, input=listing(pairs, "\n"))
    return list(zip(fields[1::3], fields[2::3], strict=True))


def _in_submodules(repo: Repository, names: Collection[str]) -> list[str]:
    """Return the files of the submodules among these names, if `submodule.recurse` makes git update them."""
    if not names or repo.ask("config", "--type=bool", "submodule.recurse") != "true":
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
    """Return `a`, `a/b` and `a/b/c` for `a/b/c`."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
