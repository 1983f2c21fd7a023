"""Refuses to let git rewrite a protected file, and asks the user before it rewrites an auto-run file."""

from collections.abc import Iterable, Iterator, Sequence

from packhost import PackhostError
from packhost_git.published import published_among
from packhost_git.repository import Repository, literal

INDEX = ""
"""What stands for the index among commits."""
_LINK, _SUBMODULE = "120000", "160000"


def check_protected(
    repo: Repository, names: Iterable[str], incoming: Sequence[str] = (), sources: Sequence[str] = ()
) -> None:
    """Check the files that git is about to write.

    Their new content comes from the commits in `incoming`. Without those it cannot be shown, so the user is not asked.
    `sources` are the commits that both the old and the new content come from, if those are known.
    """
    guarded = repo.protected_among(names)
    if guarded and sources:
        guarded -= published_among(repo, guarded, sources)
    if refused := {name for name in guarded if not (incoming and repo.roots.is_auto_run(repo.path_of(name)))}:
        raise PackhostError(
            f"Nothing was done, since git would rewrite {repo.some(refused)}. Such files decide which programs "
            "run, so no tool may change them. Leave them out, or ask the user to do this at a terminal."
        )
    if guarded:
        repo.roots.confirm_writes(_versions(repo, sorted(guarded), incoming))


def _versions(repo: Repository, names: list[str], commits: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yield each distinct version that these files have in the commits, or None for a file that one of them lacks."""
    entries = [_entries(repo, commit, names) for commit in commits]
    for name in names:
        for entry in dict.fromkeys(found.get(name) for found in entries):
            yield repo.path_of(name), _content(repo, *entry) if entry else None


def _entries(repo: Repository, commit: str, names: list[str]) -> dict[str, tuple[str, str]]:
    """Return the mode and the object id of each of these files."""
    command = ["ls-files", "--stage"] if commit == INDEX else ["ls-tree", "-r", commit]
    rows = (entry.split("\t", 1) for entry in repo.names(*command, "--", *map(literal, names)))
    return {name: (about.split()[0], about.split()[1 if commit == INDEX else 2]) for about, name in rows}


def _content(repo: Repository, mode: str, object_id: str) -> bytes:
    if mode == _SUBMODULE:
        return f"A submodule at {object_id}".encode()
    return b"A link to " * (mode == _LINK) + repo.read("cat-file", "blob", object_id)
