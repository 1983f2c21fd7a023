"""Runs the git program: with no shell, no terminal and no editor, and no longer than the call that wants it."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio.from_thread

from packhost import PackhostError

NOT_INSTALLED = "The git program is not on PATH. Install it from https://git-scm.com/downloads and restart the client."

_CANCELLATION_POLL = 0.05
# A commit that turns out empty prints the status, to which commit.verbose would add the patches of closed files.
_OVERRIDES = ["-c", "core.quotePath=false", "-c", "commit.verbose=0"]
_NEVER_ASK = {
    "GIT_EDITOR": ":",
    "GIT_SEQUENCE_EDITOR": ":",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Inherited from whatever started the host, these would point git at another repository, change what a path
# means, or let gpg ask on the client's terminal.
_NEVER_INHERITED = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"),
    *("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
    "GPG_TTY",
}


@dataclass(frozen=True, slots=True)
class Outcome:
    ok: bool
    output: bytes
    remarks: bytes
    """Standard error, where git puts its hooks' output and much of its news as well as its errors."""


def find_git() -> str | None:
    """Never in the working folder, where Windows would look first and a tool may have written."""
    name = "git.exe" if os.name == "nt" else "git"
    candidates = (Path(folder, name) for folder in os.get_exec_path())
    return next((str(path) for path in candidates if path.is_absolute() and shutil.which(str(path))), None)


class Git:
    def __init__(self) -> None:
        self._environment = {name: value for name, value in os.environ.items() if name not in _NEVER_INHERITED}
        self._environment |= _NEVER_ASK
        self._program: str | None = None

    def run(
        self,
        folder: Path,
        arguments: Sequence[str],
        *,
        input: bytes = b"",
        limit: int = -1,
        environment: Mapping[str, str] = {},
    ) -> Outcome:
        """Git is stopped, with success, once it has written `limit` bytes."""
        if any("\0" in argument for argument in arguments):
            raise PackhostError("An argument cannot hold a NUL character.")
        self._program = self._program or find_git()
        if not self._program:
            raise PackhostError(NOT_INSTALLED)
        anyio.from_thread.check_cancelled()
        # Files, since a hook's background job would hold a pipe open long after git has gone.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write(input)
            stdin.seek(0)
            process = subprocess.Popen(
                [self._program, *_OVERRIDES, *arguments],
                cwd=folder,
                env={**self._environment, **environment},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            output = _collect(process, limit)
            stderr.seek(0)
            return Outcome(process.returncode == 0 or len(output) == limit, output, stderr.read())


def _collect(process: subprocess.Popen[bytes], limit: int) -> bytes:
    """Read in a second thread, so that this one can notice that the call was cancelled or timed out."""
    output = b""

    def read(stdout: IO[bytes]) -> None:
        nonlocal output
        with process:
            output = stdout.read(limit)
            if len(output) == limit:
                process.terminate()

    reader = threading.Thread(target=read, args=[process.stdout], name="git", daemon=True)
    reader.start()
    try:
        reader.join(_CANCELLATION_POLL)
        while reader.is_alive():
            anyio.from_thread.check_cancelled()
            reader.join(_CANCELLATION_POLL)
    except BaseException:
        _terminate_family(process.pid)
        reader.join(1)
        raise
    return output


def _terminate_family(pid: int) -> None:
    """Terminate and not kill, so that git removes its lock files."""
    import psutil

    with suppress(psutil.Error):
        git = psutil.Process(pid)
        for process in [git, *git.children(recursive=True)]:
            with suppress(psutil.Error):
                process.terminate()
