"""Merge, rebase, cherry-pick and revert, each of which may stop at a conflict."""

import re
from typing import Literal

from packhost import PackhostError
from packhost_git import rewrites
from packhost_git.repository import Repository, commits, word, words_of
from packhost_git.saving import save_work, way_back
from packhost_git.state import conflicts, operation_in_progress

Action = Literal["merge", "rebase", "cherry-pick", "revert", "continue", "skip", "abort"]

_COMMIT_TO_DO = re.compile(rb"^[a-z]+ (?:-[cC] )?([0-9a-f]{4,})\b", re.MULTILINE)


def integrate(repo: Repository, action: Action, revision: str | None = None) -> str:
    """Merge, rebase, cherry-pick or revert."""
    if action in ("continue", "skip", "abort"):
        if revision:
            raise PackhostError(f"{action} takes no revision.")
        return _resume(repo, action)
    if not revision:
        raise PackhostError(f"{action} needs a revision.")
    refuse_if_busy(repo)
    if action == "rebase":
        return rebase(repo, revision)
    if action == "merge":
        check_merge(repo, revision)
        return proceed(repo, "merge", "--no-edit", word(revision))
    # A merge commit stands for what it brought to its first parent.
    picks = [commits(revision)] if ".." in revision else ["--mainline=1", repo.existing_commit(revision)]
    rewrites.check_rewrite(repo, rewrites.by_picks(repo, picks[-1:]))
    return proceed(repo, action, "--no-edit", *picks)


def refuse_if_busy(repo: Repository) -> None:
    if operation := operation_in_progress(repo):
        raise PackhostError(f"A {operation} is in progress. First call integrate with continue or abort.")


def check_merge(repo: Repository, revision: str) -> None:
    names = rewrites.by_merge(repo, repo.existing_commit(revision))
    rewrites.check_rewrite(repo, names | _stashed_meanwhile(repo, "merge"))


def rebase(repo: Repository, revision: str, *options: str) -> str:
    names = rewrites.by_rebase(repo, repo.existing_commit(revision))
    rewrites.check_rewrite(repo, names | _stashed_meanwhile(repo, "rebase"))
    before = repo.commit_id("HEAD")
    return f"{proceed(repo, 'rebase', '--merge', *options, word(revision))}\nBefore, the branch was at {before}."


def proceed(repo: Repository, *arguments: str) -> str:
    """Run a command that may stop part of the way, and if it does, say how to go on."""
    outcome = repo.attempt(*arguments)
    unresolved, operation = conflicts(repo), operation_in_progress(repo)
    if outcome.ok and not (unresolved or operation):
        return words_of(outcome)
    # Git's hints give the same advice as commands for a terminal.
    report = [re.sub(r"(?m)^hint:.*\n?", "", words_of(outcome)).rstrip(), unresolved]
    if operation:
        choices = "continue or abort" if operation == "merge" else "continue, skip or abort"
        report.append(f"The {operation} has stopped. Call integrate with {choices}.")
    raise PackhostError("\n".join(filter(None, report)))


def _resume(repo: Repository, action: str) -> str:
    operation = operation_in_progress(repo)
    if operation is None:
        raise PackhostError(f"There is nothing to {action}: no merge, rebase, cherry-pick or revert is in progress.")
    if (repo.git_folder / "rebase-apply").exists():
        raise PackhostError("Patches are being applied, as by git am. Ask the user to finish that at a terminal.")
    if (operation, action) == ("merge", "skip"):
        raise PackhostError("A merge has no commit to skip. Use continue or abort.")
    if action != "abort":
        still_to_do = _COMMIT_TO_DO.findall(_record(repo, "rebase-merge/git-rebase-todo", "sequencer/todo"))
        rewrites.check_rewrite(repo, rewrites.by_picks(repo, [commit.decode() for commit in still_to_do]))
    if action == "continue":
        return proceed(repo, operation, "--continue")

    start = _record(repo, "rebase-merge/orig-head", "sequencer/head").decode().strip() if action == "abort" else ""
    # Only a rebase resets the files that are changed and not staged.
    if operation == "rebase":
        reset = rewrites.differing(repo, start or "HEAD", "--") | rewrites.assumed_unchanged(repo)
    else:
        reset = rewrites.differing(repo, "--cached", start or "HEAD", "--")
    rewrites.check_rewrite(repo, reset)
    unstaged = rewrites.differing(repo, "--ignore-submodules") | rewrites.assumed_unchanged(repo)
    saved = way_back(save_work(repo, unstaged, f"{operation} --{action}"))
    try:
        return f"{proceed(repo, operation, f'--{action}') or f'Done: {operation} --{action}.'}\n{saved}"
    except PackhostError as error:
        raise PackhostError(f"{error}\n{saved}") from None


def _stashed_meanwhile(repo: Repository, operation: str) -> set[str]:
    if repo.ask("config", "--type=bool", f"{operation}.autoStash") != "true":
        return set()
    return rewrites.differing(repo, repo.head_or_empty_tree(), "--") | rewrites.assumed_unchanged(repo)


def _record(repo: Repository, *names: str) -> bytes:
    """The first of git's records of an operation that exists."""
    return next((path.read_bytes() for name in names if (path := repo.git_folder / name).exists()), b"")
