"""Calls that wait for `packhost approve`. An approval is for one exact call by one caller, and is used up by it."""

import hashlib
import json
import re
import time
from contextlib import suppress
from pathlib import Path

from packhost.errors import NotFound, PackhostError
from packhost.files import write_private
from packhost.folders import state_folder

REQUEST_LIFETIME = 30 * 60
APPROVAL_LIFETIME = 5 * 60
MAX_WAITING = 200
_ID_LENGTH = 10


def fingerprint(call: object) -> str:
    return hashlib.sha256(json.dumps(call, sort_keys=True, default=str).encode()).hexdigest()


def request(call: str, description: str) -> str:
    """Note a call by its fingerprint, and return the id that approves it."""
    if len(waiting().keys() - {call[:_ID_LENGTH]}) >= MAX_WAITING:
        raise PackhostError(f"{MAX_WAITING} calls are waiting for approval already.")
    write_private(_folder() / f"{call}.asked", description.encode(errors="replace"))
    return call[:_ID_LENGTH]


def waiting() -> dict[str, str]:
    """The description of each waiting call, by id."""
    found = {}
    for file in sorted(_folder().glob("*.a*")):
        with suppress(OSError):
            if _has_expired(file):
                file.unlink()
            elif file.suffix == ".asked":
                found[file.name[:_ID_LENGTH]] = file.read_text(encoding="utf-8")
    return found


def approve(id: str) -> None:
    files = list(_folder().glob(f"{id}*.asked")) if re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", id) else []
    # Two, if a caller has contrived a second call with the same id.
    if len(files) != 1 or _has_expired(files[0]):
        raise NotFound(f'No call is waiting under the id "{id}". It may have expired.')
    files[0].touch()
    files[0].replace(files[0].with_suffix(".approved"))


def use_approval(call: str) -> bool:
    file = _folder() / f"{call}.approved"
    try:
        expired = _has_expired(file)
        file.unlink()  # Only one of two calls that race can succeed in this.
    except OSError:
        return False
    return not expired


def _has_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > (REQUEST_LIFETIME if file.suffix == ".asked" else APPROVAL_LIFETIME)


def _folder() -> Path:
    return state_folder() / "approvals"
