"""From the work tree to a commit: add and commit."""

from packhost import PackhostError
from packhost_git.repository import Repository, words_of
from packhost_git.state import read_status


def add(repo: Repository, paths: list[str]) -> str:
    """Stage files or folders; ["."] for all."""
    if not paths:
        raise PackhostError('Nothing was staged: paths is empty. Name files, or "." for all.')
    staged = repo.do("add", "--verbose", *repo.pathspecs(paths))
    return staged or "Nothing was staged: those paths have no unstaged changes."


def commit(repo: Repository, message: str, amend: bool = False) -> str:
    """Commit what is staged. To amend and keep the message, pass ""."""
    if not (message.strip() or amend):
        raise PackhostError("Nothing was committed: the message is empty.")
    replaced = amend and repo.commit_id("HEAD")
    options = ["--file=-" if message.strip() else "--no-edit", *(["--amend"] if amend else [])]
    outcome = repo.attempt("commit", *options, input=message.encode(errors="replace"))
    if outcome.ok:
        return words_of(outcome) + (f"\nThis replaces the commit {replaced}." if replaced else "")
    state = read_status(repo)
    if not (amend or state.staged or state.conflicts):
        raise PackhostError("Nothing was committed, because nothing is staged. Use add first.")
    raise PackhostError(f"Nothing was committed.\n{words_of(outcome)}")
