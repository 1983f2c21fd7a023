"""Reverses the stored steps of a change, each only if that overwrites nothing that came later."""

import os
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from packhost.errors import PackhostError
from packhost.files.appending import digest_before, read_at
from packhost.files.change import Change
from packhost.files.delta import apply_delta
from packhost.files.journal import Step
from packhost.files.lock import release_lock
from packhost.files.reads import note_read
from packhost.files.trees import digest, fingerprint, is_link_at


class Conflict(Exception):
    """A later change stands in the way. The message is a clause that describes it."""


def reverse(step: Step, change: Change, trash: Path, *, interrupted: bool) -> None:
    """Reverse a step as part of `change`. If its own change was `interrupted`, it may have been taken only in part."""
    path = step.path
    match step.kind:
        case "patched" | "wrote" | "grew":
            _reverse_write(step, change)
        case "appended" | "cut":
            _reverse_append(step, change, interrupted)
        case "created":
            release_lock()  # Hashing a tree can take long.
            if not os.path.lexists(path) or fingerprint(path) != step.digest:
                raise _changed(path)
            change.discard(path)
        case "made" if _holds_only(path, step.other):
            change.discard(path)
        case "moved":
            if not os.path.lexists(step.other):
                raise Conflict(f"{step.other} has gone since")
            _check_free(path)
            change.move(step.other, path, exact=True)
        case "deleted":
            _check_free(path)
            change.restore(trash / step.other, path)


def with_folders_joined(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps to reverse, with one for each chain of made folders that holds nothing else by then.

    That step is the outermost folder's, and its `other` is the innermost folder. Each step checks its whole path, so
    one for every folder would take quadratic time.
    """
    innermost = ""
    for step, earlier in zip_longest(steps, steps[1:]):
        is_inner = earlier and step.kind == earlier.kind == "made" and step.path.parent == earlier.path
        if is_inner and _names_in(earlier.path) == [step.path.name] and (innermost or _names_in(step.path) == []):
            innermost = innermost or str(step.path)
        else:
            yield step._replace(other=innermost) if innermost else step
            innermost = ""


def was_taken(step: Step) -> bool:
    """Whether a step really happened. It is stored first, so a killed process may not have taken it."""
    exists = os.path.lexists(step.path)
    match step.kind:
        case "patched":
            return not _is_file(step.path) or zlib.crc32(step.path.read_bytes()) != int(step.other)
        case "wrote":
            return not exists or fingerprint(step.path) != digest(step.content)
        case "grew" | "appended":
            return not exists or step.path.stat().st_size != int(step.other)
        case "cut":
            return not _is_file(step.path) or read_at(step.path, int(step.other), len(step.content)) != step.content
        case "created":
            return exists and bool(step.digest)
        case "made":
            return exists
    return not exists


def _reverse_write(step: Step, change: Change) -> None:
    change.take_turn(path := step.path)
    if not _is_file(path) or digest(data := path.read_bytes()) != step.digest:
        raise _changed(path)
    note_read(path, data)
    if step.kind == "wrote":
        change.write(path, step.content)
    elif step.kind == "grew":
        change.cut(path, int(step.other), data[int(step.other) :])
    elif zlib.crc32(old := apply_delta(data, step.content)) == int(step.other):
        change.write(path, old)
    else:
        raise PackhostError(f"The stored version of {path} is damaged, so the file was left as it is.")


def _reverse_append(step: Step, change: Change, interrupted: bool) -> None:
    path, offset = step.path, int(step.other)
    if not _is_file(path):
        raise _changed(path)
    if step.kind == "cut":
        if path.stat().st_size < offset:
            raise _changed(path)
        change.append(path, step.content)
        return
    found = read_at(path, offset, len(step.content))
    is_intact = step.content.startswith(found) if interrupted else step.content == found
    if not is_intact or digest_before(path, offset) != step.digest:
        raise _changed(path)
    if found:
        change.cut(path, offset, found)


def _holds_only(folder: Path, innermost: str) -> bool:
    """Whether a folder is empty, but for the folders that lead to `innermost` if that is given."""
    for name in Path(innermost).relative_to(folder).parts if innermost else ():
        if _names_in(folder) != [name]:
            return False
        folder /= name
    return _names_in(folder) == []


def _names_in(folder: Path) -> list[str] | None:
    return os.listdir(folder) if folder.is_dir() and not is_link_at(folder) else None  # noqa: PTH208


def _check_free(path: Path) -> None:
    if os.path.lexists(path) and path.name in os.listdir(path.parent):  # noqa: PTH208
        raise Conflict(f"something new is at {path}")


def _is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _changed(path: Path) -> Conflict:
    return Conflict(f"{path} has changed since")
