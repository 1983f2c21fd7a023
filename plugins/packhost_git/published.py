"""Tells the auto-run files that a team has published from those that a tool could have committed.

Many projects track their hooks, editor settings or dev container, and a pull or a switch has to bring them along.
Only a main branch counts: any other may be a stranger's pull request, and a hook that it brings would run at once.
"""

from collections.abc import Iterable, Sequence

from packhost_git.repository import Repository

# In a fork, the project's own remote is by custom named upstream.
_MAIN_LINES = [
    f"refs/remotes/{remote}/{name}" for remote in ("origin", "upstream") for name in ("HEAD", "main", "master")
]
# With -c, a merge counts for the files that it has unlike any of its parents.
_CHANGED_BY_EACH = ("diff-tree", "--stdin", "-r", "-c", "--root", "--no-commit-id", "--name-only", "--no-renames")


def published_among(repo: Repository, names: Iterable[str], commits: Sequence[str]) -> set[str]:
    """Return the auto-run files that each commit has as a main line once had them."""
    if not (auto_run := {name for name in repo.protected_among(names) if repo.roots.is_auto_run(repo.path_of(name))}):
        return set()
    if not (published := repo.ask("for-each-ref", "--format=%(objectname)", *_MAIN_LINES).split()):
        return set()
    unpublished = repo.read("rev-list", *commits, "--not", *published, "--")
    return auto_run.difference(repo.names(*_CHANGED_BY_EACH, input=unpublished))
