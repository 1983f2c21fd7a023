"""Questions that wait for the user. An answer is for one exact call by one caller, and is used up by it."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from packhost import Answer, NotFound, PackhostError
from packhost.files import write_private
from packhost.folders import state_folder

REQUEST_LIFETIME = 30 * 60
APPROVAL_LIFETIME = 5 * 60
MAX_WAITING = 200
_ID_LENGTH = 10


@dataclass(frozen=True)
class Request:
    """A question as the user sees it. Its secrets are already masked, and its invisible characters escaped."""

    who: str
    action: str
    details: dict[str, str]
    reason: str = ""
    always: str = ""
    preview: str = ""

    def describe(self) -> str:
        details = (f"{name}: {value}" for name, value in self.details.items())
        # The margin keeps a line of the preview from passing for one of the host's.
        preview = (f"| {line}" for line in self.preview.split("\n") if self.preview)
        return "\n".join(filter(None, [f"{self.action}?", *details, *preview, self.reason]))


def request(fingerprint: str, question: Request) -> str:
    """Store a question under the fingerprint of its call, and return the id that approves it."""
    if len(waiting().keys() - {fingerprint[:_ID_LENGTH]}) >= MAX_WAITING:
        raise PackhostError(f"{MAX_WAITING} calls are waiting for approval already.")
    write_private(_folder() / f"{fingerprint}.asked", json.dumps(asdict(question)).encode())
    return fingerprint[:_ID_LENGTH]


def waiting() -> dict[str, Request]:
    """Return each waiting question by its id, oldest first."""
    found = []
    for file in [*_folder().glob("*.a*"), *_folder().glob("*.declined")]:
        with suppress(OSError, ValueError, TypeError):
            if _has_expired(file):
                file.unlink()
            elif file.suffix == ".asked":
                found.append((file.stat().st_mtime, file.name[:_ID_LENGTH], _parse(file.read_text(encoding="utf-8"))))
    return {id: question for _, id, question in sorted(found, key=lambda each: each[:2])}


def approve(id: str, answer: Answer = Answer.ONCE) -> None:
    file, question = _find(id)
    if answer is Answer.ALWAYS and not question.always:
        raise PackhostError("This call can be approved only once. Leave out --always.")
    store_approval(file.stem, answer)
    file.unlink()


def decline(id: str) -> None:
    file, _ = _find(id)
    write_private(file.with_suffix(".declined"), b"")
    file.unlink()


def use_refusal(fingerprint: str) -> bool:
    """Return whether the user has lately declined a call."""
    return _use(_folder() / f"{fingerprint}.declined") is not None


def store_approval(fingerprint: str, answer: Answer) -> None:
    write_private(_folder() / f"{fingerprint}.approved", answer.encode())


def use_approval(fingerprint: str) -> Answer | None:
    if (answer := _use(_folder() / f"{fingerprint}.approved")) is None:
        return None
    return Answer.ALWAYS if answer == Answer.ALWAYS.encode() else Answer.ONCE


def _use(file: Path) -> bytes | None:
    try:
        expired, answer = _has_expired(file), file.read_bytes()
        file.unlink()  # Only one of two calls that race can succeed in this.
    except OSError:
        return None
    return None if expired else answer


def _find(id: str) -> tuple[Path, Request]:
    files = list(_folder().glob(f"{id}*.asked")) if id in (questions := waiting()) else []
    # There are two if a caller has contrived a second call with the same id.
    if len(files) != 1:
        raise NotFound(f'No call is waiting under the id "{id}". It may have expired.')
    return files[0], questions[id]


def _parse(stored: str) -> Request:
    if stored.startswith("{"):
        return Request(**json.loads(stored))
    action, *details, who = stored.split("\n")  # The first format, which was prose.
    # The lines stay whole: split into names and values, one argument's line could replace another's.
    return Request(who.removeprefix("(asked by ").removesuffix(")"), action.removesuffix("?"), {}, "\n".join(details))


def _has_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > (REQUEST_LIFETIME if file.suffix == ".asked" else APPROVAL_LIFETIME)


def _folder() -> Path:
    return state_folder() / "approvals"
