"""Tells the hooks that a team has published from those that a tool could have committed.

Hooks are protected files, but many projects track theirs, and an ordinary pull or switch has to bring them along.
"""

from collections.abc import Iterable, Sequence

from packhost_git.repository import Repository, literal

_USUAL_FOLDERS = (".husky/", ".githooks/")
_USUAL_FILES = (".pre-commit-config.yaml", "lefthook.yml")
_MAIN_LINES = [f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")]


def published_hooks(repo: Repository, names: Iterable[str], commits: Sequence[str]) -> set[str]:
    """The hooks among these files that each commit has as the upstream, or origin's main branch, once had them."""
    folders = (*_USUAL_FOLDERS, *_configured_folder(repo))
    hooks = [name for name in names if name.startswith(folders) or name in _USUAL_FILES]
    upstream = repo.ask("rev-parse", "--symbolic-full-name", "@{upstream}")
    lines = [*_MAIN_LINES, *([upstream] if upstream.startswith("refs/remotes/") else [])]
    published = repo.ask("for-each-ref", "--format=%(objectname)", *lines).split()

    def is_published(name: str, commit: str) -> bool:
        last_change = repo.read("rev-list", "--max-count=1", commit, "--", literal(name)).decode().strip()
        return not (last_change and repo.read("rev-list", "--max-count=1", last_change, "--not", *published, "--"))

    return {name for name in hooks if published and all(is_published(name, commit) for commit in commits)}


def _configured_folder(repo: Repository) -> list[str]:
    folder = (repo.top / repo.ask("config", "--type=path", "core.hooksPath")).resolve()
    return [f"{folder.relative_to(repo.top).as_posix()}/"] if repo.top in folder.parents else []
