"""Keeps git out of a repository that a sandboxed program could have planted, until the user vouches for it."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from packhost.files import real_path
from packhost_git.repository import Repository

_SUBMODULE = re.compile(rb"\x00160000 [^\t]*\t([^\0]+)")


def check_trusted(repo: Repository) -> None:
    """Check a repository and its submodules, in each of which even a status starts git."""
    if repo.trust.applies_in(repo.top):
        repo.trust.confirm([repo.top])
        _check_submodules(repo)


def check_incoming_submodules(repo: Repository, names: Iterable[str]) -> None:
    """Check the repositories that lie where git is about to write, since a commit may make submodules of them."""
    if repo.trust.applies_in(repo.top):
        _check_inside(repo, [name for name in names if os.path.lexists(repo.path_of(f"{name}/.git"))])


def _check_submodules(repo: Repository) -> None:
    entries = b"\0" + repo.read("ls-files", "--stage", "-z")
    _check_inside(repo, map(os.fsdecode, _SUBMODULE.findall(entries)))


def _check_inside(repo: Repository, names: Iterable[str]) -> None:
    tops = [repo.top / name for name in names]
    # Even one with no `.git`, since a running program could put that there after the check.
    repo.trust.confirm(map(real_path, tops))
    for top in tops:
        # Git enters no link, and from a folder with no usable `.git` it would find the outer repository again.
        if top.resolve() == top and os.path.lexists(top / ".git"):
            inner = replace(repo, top=top).with_variables(GIT_DIR=".git")
            if inner.attempt("rev-parse").ok:
                _check_submodules(inner)
