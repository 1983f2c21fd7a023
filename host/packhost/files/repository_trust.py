"""Remembers which repositories git may run in, inside the folders that a confined program has been allowed to write.

Git runs the programs that a repository's config and hooks name, and a sandbox can guard only a `.git` that exists. So
before the first confined program can write to a folder, the repositories in it are recorded, and any other needs the
user's word. The record outlasts the program, the host and the grant, because what was planted does too.
"""

import json
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import anyio.from_thread

from packhost.calls import Question, current_call
from packhost.errors import PackhostError
from packhost.files.atomic import create, write_private
from packhost.files.writers import FileChanged
from packhost.hooks import Mount
from packhost.versions import file_version, json_digest


@dataclass(frozen=True, slots=True)
class _Record:
    folder: str
    pack: str
    """The first pack that could write there."""
    trusted: dict[str, int]
    """The top of each trusted work tree, with the identity of its `.git`."""

    def covers(self, top: Path) -> bool:
        return top.is_relative_to(self.folder)

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()


class RepositoryTrust:
    """The records of all packs and hosts. A repository is named by the real path of its top. Every method blocks."""

    def __init__(self, mount: Mount) -> None:
        self._pack, self._folder = mount.namespace, mount.state_folder / "repositories"

    def begin(self, folder: Path, tops: Iterable[Path]) -> list[Path]:
        """Record a folder's repositories, unless it was writable before. Return the trusted tops with no `.git`."""
        if not (file := self._file_of(str(folder))).exists():
            record = _Record(
                str(folder), self._pack, {str(top): _identity(top) for top in tops if top.is_relative_to(folder)}
            )
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileChanged):  # Another host came first, and its program may be running.
                create(file, record.encode(), mode=0o600)
        record = _read(file)
        # A new `.git` could get the inode of one that has gone.
        present = {top: identity for top, identity in record.trusted.items() if _identity(Path(top)) == identity}
        if present != record.trusted:
            write_private(file, replace(record, trusted=present).encode())
        return [Path(top) for top, identity in present.items() if not identity]

    def applies_in(self, top: Path) -> bool:
        """Whether a confined program has been able to write any part of this work tree."""
        return any(record.covers(top) or Path(record.folder).is_relative_to(top) for record in self._records())

    def confirm(self, tops: Iterable[Path]) -> None:
        """Ask the user about those of these repositories that a confined program could have made, and raise at a no."""
        records, identities = self._records(), {top: _identity(top) for top in tops}
        doubted = {
            top: record.pack
            for top, identity in identities.items()
            for record in records
            if record.covers(top) and record.trusted.get(str(top)) != identity
        }
        if doubted:
            anyio.from_thread.run(current_call().ask_user, _question(doubted))
            self._add({top: identities[top] for top in doubted})

    def add(self, tops: Iterable[Path]) -> None:
        """Trust these repositories, which the user has approved."""
        self._add({top: _identity(top) for top in tops})

    def _add(self, identities: dict[Path, int]) -> None:
        # If two hosts do this at once, one's addition is lost, which costs only another question.
        for record in self._records():
            if inside := {str(top): identity for top, identity in identities.items() if record.covers(top)}:
                record.trusted.update(inside)
                write_private(self._file_of(record.folder), record.encode())

    def _records(self) -> list[_Record]:
        return list(map(_read, self._folder.glob("*.json")))

    def _file_of(self, folder: str) -> Path:
        return self._folder / f"{json_digest(folder)[:32]}.json"


def _read(file: Path) -> _Record:
    try:
        return _Record(**json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise PackhostError(f"{file} is damaged. Ask the user to delete it, and to restart the client.") from None


def _identity(top: Path) -> int:
    """Return a number that differs once a work tree's `.git` has been made or replaced. With none, it is 0."""
    try:
        status = os.lstat(top / ".git")
    except OSError:
        return 0
    return status.st_ino if stat.S_ISDIR(status.st_mode) else file_version(status)


def _question(doubted: dict[Path, str]) -> Question:
    packs = ", ".join(f'"{pack}"' for pack in sorted(set(doubted.values())))
    return Question(
        action="git to run in repositories that a sandboxed program could have made",
        details={"repositories": sorted(map(str, doubted))},
        reason=f"They appeared after the sandbox of {packs} was allowed to write there, and git would run their hooks "
        "and the programs in their config outside it. A yes is remembered. A program that is still running can go on "
        "changing them, so restart its pack first.",
    )
