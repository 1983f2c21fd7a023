"""From the work tree to a commit and back: add, restore and commit."""

from packhost import PackhostError
from packhost_git.replies import some
from packhost_git.repository import Repository, excluded, words_of
from packhost_git.rewrites import assumed_unchanged, check_rewrite, differing
from packhost_git.saving import save_work, way_back
from packhost_git.state import read_status


def add(repo: Repository, paths: list[str]) -> str:
    """Stage files or folders."""
    if not paths:
        raise PackhostError('Nothing was staged: paths is empty. Name files, or "." for all.')
    pathspecs = repo.pathspecs(paths)
    changed = repo.names("ls-files", "--modified", "--others", "--exclude-standard", *pathspecs)
    closed = sorted({name for name in changed if repo.roots.is_closed(repo.top / name)})
    staged = repo.do("add", "--verbose", *pathspecs, *map(excluded, closed))
    if closed:
        return f"{staged or 'Nothing was staged.'}\nLeft out, as they may hold keys or credentials: {some(closed)}"
    return staged or "Nothing was staged: those paths have no unstaged changes."


def restore(repo: Repository, paths: list[str], staged: bool = False, source: str | None = None) -> str:
    """Discard changes (saved first) or, with staged, unstage."""
    if not paths:
        raise PackhostError('Nothing was restored: paths is empty. Name files, or "." for all.')
    pathspecs = repo.pathspecs(paths)
    origin = [repo.existing_commit(source)] if source else [repo.head_or_empty_tree()] if staged else []
    if staged:
        names = differing(repo, "--cached", *origin, *pathspecs)
    else:
        names = differing(repo, "--ignore-submodules", *origin, *pathspecs) | assumed_unchanged(repo, pathspecs)
        check_rewrite(repo, names)
    if not names:
        raise PackhostError(f"Nothing was restored: no tracked file in {some(paths)} differs. See status.")
    saved = save_work(repo, () if staged else names, "restore")
    options = ["--staged" if staged else "--worktree", *(f"--source={tree}" for tree in origin)]
    repo.do("restore", "--no-recurse-submodules", *options, *pathspecs)
    if staged:
        return f"Reset in the index: {some(sorted(names))}\nTo undo that, call restore with staged and source={saved}."
    return f"Restored: {some(sorted(names))}\n{way_back(saved)}"


def commit(repo: Repository, message: str, amend: bool = False) -> str:
    """Commit what is staged."""
    if not (message.strip() or amend):
        raise PackhostError("Nothing was committed: the message is empty. Only with amend does that keep the old one.")
    replaced = amend and repo.commit_id("HEAD")
    options = ["--file=-" if message.strip() else "--no-edit", *(["--amend"] if amend else [])]
    outcome = repo.attempt("commit", *options, input=message.encode(errors="replace"))
    if outcome.ok:
        return words_of(outcome) + (f"\nThis replaces the commit {replaced}." if replaced else "")
    state = read_status(repo)
    if not (amend or state.staged or state.conflicts):
        raise PackhostError("Nothing was committed, because nothing is staged. Use add first.")
    raise PackhostError(f"Nothing was committed.\n{words_of(outcome)}")
