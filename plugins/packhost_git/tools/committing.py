"""The commit tool, which also amends and squashes."""

import re

from packhost import PackhostError
from packhost.paging import plural
from packhost_git.repository import Repository, message_of
from packhost_git.saving import save_work
from packhost_git.state import read_status, refuse_if_busy, shallow_note


def commit(repo: Repository, message: str, amend: bool = False, squash_after: str | None = None) -> str:
    """Commit the staged changes, amend the last commit, or squash the commits after a revision into one."""
    if squash_after:
        if amend:
            raise PackhostError("Nothing was committed: give amend or squash_after, not both.")
        return _squash(repo, message, squash_after)
    if not (message.strip() or amend):
        raise PackhostError("Nothing was committed: the message is empty. Only with amend does that keep the old one.")
    replaced = amend and repo.commit_id("HEAD")
    said = _commit(repo, message, amend=amend)
    return said + (f"\nThis replaces the commit {replaced}." if replaced else "")


def _commit(repo: Repository, message: str, *, amend: bool = False) -> str:
    options = ["--file=-" if message.strip() else "--no-edit", *(["--amend"] if amend else [])]
    outcome = repo.attempt("commit", *options, input=message.encode(errors="replace"))
    if outcome.ok:
        return repo.report(outcome)
    state = read_status(repo)
    if not (amend or state.staged or state.conflicts):
        raise PackhostError("Nothing was committed, because nothing is staged. Use add first.")
    raise PackhostError(f"Nothing was committed.\n{message_of(outcome)}")


def _squash(repo: Repository, message: str, revision: str) -> str:
    refuse_if_busy(repo)
    before = repo.existing_commit("HEAD")
    root = _root_after(repo, revision)
    # From where the branch left it. Squashing onto a main that has moved on would revert what main has gained.
    base = repo.ask("merge-base", before, root or repo.existing_commit(revision))
    if not base or (base == before and not root):
        raise PackhostError(f"Nothing was squashed: this branch has no commits after {revision[:200]}.")
    if not root and repo.attempt("diff", "--cached", "--quiet", "--no-ext-diff", base, "--").ok:
        raise PackhostError("Nothing was squashed: together those commits change nothing. To drop them, use reset.")
    span = before if root else f"{base}..{before}"
    log = repo.read("log", "-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--format=%B", span, "--")
    messages = log.decode(errors="replace").split("\0")[:-1]
    save_work(repo, (), "squash")
    try:
        repo.read("update-ref", "-m", "squash", "HEAD", base, before)
        said = _commit(repo, message if message.strip() else "\n".join(messages), amend=bool(root))
    except BaseException:
        # A hook has refused, or the call has timed out. This does nothing unless HEAD is still at the base.
        repo.git.roll_back(repo.top, ["update-ref", "-m", "squash: failed", "HEAD", before, base])
        raise
    return (
        f"{said}\nThis replaces {plural(len(messages), 'commit')}. "
        f"To get back to before, call reset with mode=soft and revision={before}."
    )


def _root_after(repo: Repository, revision: str) -> str:
    """Return the first commit if the revision lies just before it, as HEAD~3 does when there are three commits."""
    steps = re.fullmatch(r"(.+)(?:\^1?|~([1-9]\d{0,8})?)", revision)
    if not steps or repo.commit_id(revision) or not (root := repo.commit_id(f"{steps[1]}~{int(steps[2] or 1) - 1}")):
        return ""
    if note := shallow_note(repo):  # Its oldest commit only seems to be the first.
        raise PackhostError(f"Nothing was squashed: {revision[:200]} is not here.{note}")
    return root
