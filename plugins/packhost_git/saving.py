"""Keeps what a call is about to discard, as a commit in the reflog of a ref of its own.

The user's stash list is left alone, and git's own expiry of reflogs bounds what is kept.
"""

from collections.abc import Callable, Collection, Iterable, Sequence

from packhost import PackhostError
from packhost.files import file_version
from packhost_git.repository import Repository, listing, literal
from packhost_git.rewrites import differing

SAVED = "refs/packhost/saved"
SAVED_ENTRIES = "--grep-reflog=^before "
"""The option of `git log` that picks saved work from the reflog."""

# The user may have no identity set.
_IDENTITY = {f"GIT_{role}_{key}": "packhost" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def after_saving(
    repo: Repository,
    at_risk: Callable[[], set[str]],
    reason: str,
    change: Callable[[], str],
    *,
    always: bool = True,
) -> str:
    """Make a change that may discard some files, and say how to get them back, even if it fails halfway.

    `at_risk` names the files. It is asked again after the save, since another program may have written meanwhile.
    Without `always`, nothing is saved if it names none.
    """
    versions = _versions(repo, at_risk())
    if not (versions or always):
        return change()
    saved = save_work(repo, versions.keys(), reason)
    latest = _versions(repo, at_risk())
    if written := [name for name, version in latest.items() if versions.get(name) != version]:
        raise PackhostError(
            f"Nothing was done, since another program has just written {repo.some(written)}. Try again."
        )
    way_back = f"What the files held is saved. To get it back, call restore with source={saved} and their paths."
    try:
        return f"{change()}\n{way_back}"
    except PackhostError as error:
        raise PackhostError(f"{error}\n{way_back}") from None


def saving_filtered(repo: Repository, reason: str, change: Callable[[], str]) -> str:
    """Make a change that discards nothing that git sees, first saving the files of which it sees only a part."""
    return after_saving(repo, lambda: lossy_files(repo), reason, change, always=False)


def save_work(repo: Repository, files: Collection[str], reason: str) -> str:
    """Commit the index, and on top of that these files as the work tree has them. Return the second commit."""
    # A tree cannot hold a conflict, so those files go in as they stand.
    conflicted = differing(repo, "--cached", "--diff-filter=U")
    with repo.with_variables(**_IDENTITY).with_scratch_index() as scratch:
        _stage(scratch, conflicted)
        staged = _commit_index(scratch, repo.commit_id("HEAD"), f"Staged before {reason}")
        scratch.read("read-tree", staged)  # Forgets which files git was told to overlook.
        _stage(scratch, files)
        _stage_unconverted(scratch, lossy_files(scratch, files))
        saved = _commit_index(scratch, staged, f"Work before {reason}")
    keep(repo, saved, reason, files={*files, *differing(repo, "--cached")})
    return saved


def keep(repo: Repository, commit: str, reason: str, files: Collection[str] = ()) -> None:
    """Add a commit to the saved work. `files` are those of its files that the user has not committed."""
    repo = repo.with_variables(**_IDENTITY)
    repo.read("update-ref", "--create-reflog", "-m", f"before {reason}", SAVED, commit)
    # With the index, git would look through all of it for each file.
    names = listing(f"./{name}" for name in files)
    ignored = files and repo.attempt("check-ignore", "--no-index", "-z", "--stdin", input=names).ok
    if ignored or closed_among(repo, files):
        # git push --mirror sends what the ref points at, but not its reflog.
        empty_tree = repo.read("mktree").decode().strip()
        blank = repo.read("commit-tree", empty_tree, "-m", "Nothing").decode().strip()
        repo.read("update-ref", "-m", "keeps the entry below from being pushed", SAVED, blank)


def keep_tag(repo: Repository, name: str) -> None:
    """Keep a tag's commit and, as the message of a child of that commit, the tag's annotation if it has one."""
    ref, reason = f"refs/tags/{name}", f"deleting the tag {name}"
    target = repo.existing_commit(ref)
    if (annotation := repo.attempt("cat-file", "tag", ref)).ok:
        writer = repo.with_variables(**_IDENTITY)
        child = writer.read("commit-tree", f"{target}^{{tree}}", "-p", target, input=annotation.output)
        keep(repo, child.decode().strip(), f"{reason}, with its annotation")
    keep(repo, target, reason)


def closed_among(repo: Repository, names: Iterable[str]) -> list[str]:
    return sorted({name for name in names if repo.roots.is_closed(repo.path_of(name))})


def refuse_closed(repo: Repository, names: Iterable[str]) -> None:
    """Refuse to discard changes to closed files, which no tool could bring back."""
    if closed := closed_among(repo, names):
        raise PackhostError(
            f"Nothing was done, since that would discard uncommitted keys or credentials: {repo.some(closed)}. "
            "Ask the user to deal with those files first."
        )


def uncommitted(repo: Repository) -> set[str]:
    """Return the tracked files that have staged, unstaged or overlooked changes."""
    changed = differing(repo, "--ignore-submodules") | differing(repo, "--cached", "--ignore-submodules")
    return changed | overlooked_changes(repo)


def overlooked_changes(repo: Repository, pathspecs: Sequence[str] = ()) -> set[str]:
    """Return changed files marked assume-unchanged. No diff shows them, yet restore and reset overwrite them."""
    marked = {entry[2:] for entry in repo.names("ls-files", "-v", *pathspecs) if entry.startswith("h")}
    if not marked:
        return set()
    with repo.with_scratch_index() as scratch:
        scratch.read("update-index", "--no-assume-unchanged", "-z", "--stdin", input=listing(marked))
        return marked & differing(scratch, "--ignore-submodules")


def lossy_files(repo: Repository, names: Collection[str] | None = None) -> set[str]:
    """Return those of these files, or of all tracked ones, of which a filter strips a part, like a notebook's output.

    No diff shows that part, and git drops it whenever it rewrites the file.
    """
    if names is not None and not names:
        return set()
    settings = repo.ask("config", "--name-only", "--get-regexp", r"^filter\.").splitlines()
    if all(setting.startswith("filter.lfs.") for setting in settings):
        return set()
    candidates = listing(repo.names("ls-files") if names is None else names)
    fields = repo.names("check-attr", "--stdin", "filter", input=candidates)
    filters = zip(fields[::3], fields[2::3], strict=True)
    return {name for name, driver in filters if driver not in ("unspecified", "unset", "lfs") and _is_lossy(repo, name)}


def _is_lossy(repo: Repository, name: str) -> bool:
    path = repo.top / name
    if path.is_symlink() or not path.is_file():
        return False
    blob = repo.read("hash-object", "-w", "--", name).decode().strip()
    return repo.read("cat-file", "--filters", f"--path={name}", blob) != path.read_bytes()


def _versions(repo: Repository, names: Iterable[str]) -> dict[str, int]:
    return {name: file_version(repo.path_of(name)) for name in names}


def _stage(repo: Repository, names: Iterable[str]) -> None:
    repo.read("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=listing(sorted(names)))


def _stage_unconverted(repo: Repository, names: Iterable[str]) -> None:
    for name in names:
        mode = repo.names("ls-files", "--stage", "--", literal(name))[0].split()[0]
        blob = repo.read("hash-object", "-w", "--no-filters", "--", name).decode().strip()
        repo.read("update-index", "--cacheinfo", mode, blob, name)


def _commit_index(repo: Repository, parent: str, message: str) -> str:
    tree = repo.read("write-tree").decode().strip()
    return repo.read("commit-tree", tree, *(["-p", parent] if parent else []), "-m", message).decode().strip()
