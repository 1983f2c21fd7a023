"""Asks the user before an auto-run file is changed, and shows them the change."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import anyio.from_thread

from packhost.calls import MAX_PREVIEW_LENGTH, Question, call_in_context
from packhost.errors import PackhostError
from packhost.files.autorun import is_model_weights
from packhost.files.credentials import as_text
from packhost.files.diffs import changed_lines
from packhost.files.lock import release_lock
from packhost.files.trees import digest, fingerprint, is_link
from packhost.versions import json_digest

MAX_SHOWN_BYTES = 8 << 20

IsClosed = Callable[[str, bytes], bool]


@dataclass(frozen=True, slots=True)
class Alteration:
    """What would become of one auto-run file. None stands for no file."""

    path: str
    kind: str
    before: bytes | None
    after: bytes | None

    @classmethod
    def of_rewrite(cls, path: Path, kind: str, rewrite: Callable[[bytes], bytes]) -> "Alteration":
        before = path.read_bytes() if path.is_file() else None
        return cls(str(path), kind, before, rewrite(before or b""))

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "change"


def content_at(path: str | Path) -> bytes | None:
    """Return what a question shows of a path: a file's bytes, a link's target, or None for anything else."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if is_link(status):
        return b"A link to " + os.fsencode(Path(path).readlink())
    if not stat.S_ISREG(status.st_mode):
        return None
    with Path(path).open("rb") as file:
        if status.st_size <= MAX_SHOWN_BYTES:
            return file.read()
        # Its first bytes tell its format.
        return file.read(4) + f"… [too big to show, with the hash {fingerprint(Path(path))}]".encode()


def confirm(find: Callable[[], Iterable[Alteration]], is_closed: IsClosed, *, must_fit: bool = False) -> None:
    """Get the user's approval for the alterations that `find` gives, and again if they differ after the wait.

    With `must_fit`, a diff that is too long to be shown whole is refused.
    """
    approved: list[Alteration] = []
    while (found := list(filter(_matters, find()))) and found != approved:
        question = _question(found, is_closed)
        if must_fit and len(question.preview) > MAX_PREVIEW_LENGTH:
            raise PackhostError(
                f"{found[0].path} runs by itself, so the user must see each change to it, and this one is too long to "
                "show. Make it in smaller steps."
            )
        _ask(question)
        approved = found


def confirm_unknown(path: Path, kind: str) -> None:
    """Get the user's approval for a call that may change a file in a way that is not known beforehand."""
    reason = f"This call may change {path}, which is or holds {kind}. What is written there can run by itself."
    _ask(Question(reason=reason))


def _matters(one: Alteration) -> bool:
    return one.before != one.after and not is_model_weights(one.path, one.before, one.after)


def _ask(question: Question) -> None:
    if not (call := call_in_context.get(None)):
        raise PackhostError(f"This needs the user's approval, and there is no call to ask in. {question.reason}")
    release_lock()
    anyio.from_thread.run(call.ask_user, question)


def _question(found: list[Alteration], is_closed: IsClosed) -> Question:
    preview = "\n".join(line for one in found for line in _diff(one, is_closed))
    first = found[0]
    versions = [[one.path, *map(_digest_of, (one.before, one.after))] for one in found]
    details = {"files": [f"{one.verb} {one.path}" for one in found]} if found[1:] else {}
    return Question(
        action=f"a tool to change {len(found)} auto-run files" if found[1:] else f"a tool to {first.verb} {first.path}",
        details={**details, "checksum": json_digest(versions)[:32]},
        reason=f"This is {'; '.join(dict.fromkeys(one.kind for one in found))}. What it holds can run by itself.",
        preview=preview,
    )


def _digest_of(data: bytes | None) -> str | None:
    return None if data is None else digest(data)


def _diff(one: Alteration, is_closed: IsClosed) -> Iterator[str]:
    yield f"{one.verb} {one.path!r}"
    before, after = one.before or b"", one.after or b""
    if any(data and is_closed(one.path, data) for data in (before, after)):
        yield "[Not shown, as it may hold keys or credentials.]"
        return
    # A NUL must not hide a script from the user, since a shell would skip it.
    old, new = (as_text(data) or data.decode(errors="replace") for data in (before, after))
    yield from changed_lines(old, new)
