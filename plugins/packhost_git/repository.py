"""Runs git in one repository, and makes a caller's paths and revisions safe for git's command line."""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from packhost import NotFound, PackhostError
from packhost.files import RepositoryTrust, Roots
from packhost_git.program import Git, GitResult
from packhost_git.replies import abridge, some
from packhost_git.stale_locks import clearing_locks_if_killed

_LITERAL = ":(literal)"
_PEELED = "^{commit}"
_URL_LOGIN = re.compile(r"(?<=://)[^\s/]{16,}@|(?<=://)[^\s/:]*:[^\s/]+@")
_FILE_IN_REPORT = re.compile(r"""^(add '|remove '| (?:create|delete) mode \d+ )([^"\n].*?)('?)$""", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Repository:
    git: Git
    roots: Roots
    trust: RepositoryTrust
    top: Path
    """The top of the work tree. Git always runs here, since a folder below may be made to look like a repository."""
    folder: Path
    """The folder that the caller named or, with none, the project or the top."""
    git_folder: Path
    common_folder: Path
    """The git folder that linked worktrees share."""
    lock: threading.Lock
    """The lock that a call holds while it changes the repository."""
    is_implied: bool = False
    """Whether the caller left `repo` out."""
    environment: Mapping[str, str] = field(default_factory=dict)

    def attempt(self, *arguments: str, input: bytes = b"", limit: int = -1) -> GitResult:
        with clearing_locks_if_killed(self.top, self.git_folder, self.common_folder):
            return self.git.run(self.top, arguments, input=input, limit=limit, environment=self.environment)

    def read(self, *arguments: str, input: bytes = b"", limit: int = -1) -> bytes:
        return checked(self.attempt(*arguments, input=input, limit=limit)).output

    def ask(self, *arguments: str) -> str:
        """Run a query and return its stripped output, or an empty string if it fails."""
        outcome = self.attempt(*arguments)
        return outcome.output.decode(sys.getfilesystemencoding(), "surrogateescape").strip() if outcome.ok else ""

    def names(self, command: str, *arguments: str, input: bytes = b"") -> list[str]:
        """Run a command with `-z`, and return the NUL-separated fields that it prints."""
        return os.fsdecode(self.read(command, "-z", *arguments, input=input)).split("\0")[:-1]

    def do(self, *arguments: str, input: bytes = b"") -> str:
        """Make a change, and return what git and its hooks said of it."""
        return self.report(checked(self.attempt(*arguments, input=input)))

    def report(self, outcome: GitResult) -> str:
        """Return git's message, with the files that it has added, created or deleted named as other replies do."""
        show = self.formatter()
        return _FILE_IN_REPORT.sub(lambda line: line[1] + show(line[2]) + line[3], message_of(outcome))

    def commit_id(self, revision: str) -> str:
        """Return a revision's commit id, or an empty string if it has none, like HEAD in a new repository."""
        return self.ask("rev-parse", "--verify", "--quiet", commit(revision))

    def existing_commit(self, revision: str) -> str:
        if found := self.commit_id(revision):
            return found
        raise NotFound(f'"{revision[:200]}" names no commit. See what there is with refs or log.')

    def describe(self, commit_id: str) -> str:
        """Return a commit's short id and its subject."""
        return self.ask("log", "--max-count=1", "--no-show-signature", "--format=%h %s", commit_id, "--")[:200]

    def head_or_empty_tree(self) -> str:
        """Return what the index is compared with: HEAD or, before the first commit, the empty tree."""
        return self.commit_id("HEAD") or self.ask("hash-object", "-t", "tree", "--stdin")

    @contextmanager
    def index_options(self) -> Iterator[list[str]]:
        """Yield options for status and diff. They refresh the index for speed, unless another call holds the lock."""
        alone = self.lock.acquire(blocking=False)
        try:
            yield [] if alone else ["--no-optional-locks", "-c", "diff.autoRefreshIndex=false"]
        finally:
            if alone:
                self.lock.release()

    def with_variables(self, **variables: str) -> "Repository":
        return replace(self, environment={**self.environment, **variables})

    @contextmanager
    def with_scratch_index(self) -> Iterator["Repository"]:
        """Yield this repository with a temporary copy of the index, which can be changed freely."""
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(scratch, "index")
            with suppress(FileNotFoundError):
                shutil.copy2(self.git_folder / "index", index)
            yield self.with_variables(GIT_INDEX_FILE=str(index))

    def state_file(self, *names: str) -> bytes:
        """Read the first of these files that exists in the git folder."""
        return next((path.read_bytes() for name in names if (path := self.git_folder / name).exists()), b"")

    def path_of(self, name: str) -> str:
        """Return a file's path in the work tree, as a string, since making a `Path` costs more than most uses."""
        return f"{self.top}{os.sep}{name}"

    def protected_among(self, names: Iterable[str]) -> set[str]:
        """Return the protected and the auto-run files among these."""
        by_path = {self.path_of(name): name for name in names}
        return {by_path[path] for path in self.roots.protected_among(by_path)}

    def formatter(self) -> Callable[[str], str]:
        """Return a function that gives git's names the form that this pack and the others take back."""
        if self.keeps_names():
            return str
        show = self.roots.formatter()
        return lambda name: show(self.path_of(name.replace("/", os.sep)))

    def keeps_names(self) -> bool:
        """Whether git's own names, which start at the top, are the paths to print."""
        roots = self.roots
        if self.folder == self.top and not (roots.project or roots.is_shared(self.top)):
            return True
        return roots.formatter()(self.top) == "."

    def some(self, names: Iterable[str]) -> str:
        """List the first few of these files, in order."""
        return some(sorted(map(self.formatter(), names)))


def literal(name: str) -> str:
    return _LITERAL + name


def excluded(name: str) -> str:
    return f":(literal,exclude){name}"


def listing(names: Iterable[str], end: str = "\0") -> bytes:
    """Encode names as a command's input. The default terminator suits `-z`."""
    return os.fsencode("".join(name + end for name in names))


def word(text: str) -> str:
    """Return a name or a revision unchanged. Raise if git could take it for an option."""
    if not text or text.startswith("-"):
        raise PackhostError(f'"{text[:200]}" is not a name or a revision: those are not empty, nor start with "-".')
    return text


def commit(revision: str) -> str:
    """Return a revision that can only name a commit. A blob or tree has no path by which to tell if it is closed."""
    if ":" in re.sub(r"\{[^{}]*\}", "", revision):
        raise PackhostError(f'"{revision[:200]}" is not a commit. Give a branch, a tag or a hash, and paths apart.')
    return word(revision) + _PEELED


def commits(revision: str) -> str:
    """Apply `commit` to a single revision, or to both ends of a range: `A..B` or `A...B`."""
    if ends := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", revision):
        return commit(ends[1] or "HEAD") + ends[2] + commit(ends[3] or "HEAD")
    return commit(revision)


def checked(outcome: GitResult) -> GitResult:
    if not outcome.ok:
        raise PackhostError(message_of(outcome))
    return outcome


def message_of(outcome: GitResult) -> str:
    """Return git's output as a terminal would show it, without the marks that `literal` and `commit` add."""
    text = (outcome.output + outcome.remarks).decode(errors="replace").replace(_LITERAL, "").replace(_PEELED, "")
    text = _URL_LOGIN.sub("", text)  # Git hides a remote's password, but not a token in place of the user.
    lines = (line.rstrip().rpartition("\r")[2].removeprefix("\x1b[K") for line in text.split("\n"))
    return abridge("\n".join(lines).strip())
