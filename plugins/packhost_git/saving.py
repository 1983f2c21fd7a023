"""Keeps what a call is about to discard, as a commit in the reflog of a ref of its own.

The user's stash list is left alone, and git's own expiry of reflogs bounds what is kept.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from packhost_git.repository import Repository
from packhost_git.rewrites import differing

SAVED = "refs/packhost/saved"

# The user may have no identity set.
_IDENTITY = {f"GIT_{role}_{key}": "packhost" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def save_work(repo: Repository, files: Iterable[str], reason: str) -> str:
    """Commit the index, and on top of that these files as the work tree has them. Return the second commit."""
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(repo.git_folder / "index", index)
        git = partial(repo.read, environment={"GIT_INDEX_FILE": str(index), **_IDENTITY})

        def commit_with(names: Iterable[str], parent: str, message: str) -> str:
            listing = os.fsencode("".join(f"{name}\0" for name in sorted(names)))
            git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=listing)
            tree = git("write-tree").decode().strip()
            return git("commit-tree", tree, *(["-p", parent] if parent else []), "-m", message).decode().strip()

        # A tree cannot hold a conflict, so those files go in as they stand.
        conflicted = differing(repo, "--cached", "--diff-filter=U")
        staged = commit_with(conflicted, repo.commit_id("HEAD"), f"Staged before {reason}")
        git("read-tree", staged)  # Forgets which files were assumed unchanged.
        saved = commit_with(files, staged, f"Work before {reason}")
    keep(repo, saved, reason)
    return saved


def keep(repo: Repository, commit: str, reason: str) -> None:
    repo.read("update-ref", "--create-reflog", "-m", f"before {reason}", SAVED, commit, environment=_IDENTITY)


def way_back(saved: str) -> str:
    return f"What the files held is saved. To get it back, call restore with source={saved} and their paths."
