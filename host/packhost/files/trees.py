"""Walking, measuring and hashing folder trees. No symlink or junction is followed."""

import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from packhost.errors import PackhostError
from packhost.realpath import with_separator, without_device_prefix

MAX_DEPTH = 100
"""The most folders that a path may lead through. Each check of a path looks at every one of them."""

_JUNCTION = 0xA0000003
_MAX_STEPS = 1000  # Links can form a loop.


def is_link(status: os.stat_result) -> bool:
    """Whether `lstat` saw a symlink or a junction, which Windows calls a folder."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_folder(status: os.stat_result) -> bool:
    """Whether `lstat` saw a real folder."""
    return stat.S_ISDIR(status.st_mode) and not is_link(status)


def is_link_at(path: str | Path) -> bool:
    """Whether a path is a symlink or a junction. `os.path.islink` knows only the first."""
    try:
        return is_link(os.lstat(path))
    except (OSError, ValueError):
        return False


def is_subfolder(entry: os.DirEntry[str]) -> bool:
    """Whether a walk may enter this: it is a folder, and neither a symlink nor a junction."""
    return entry.is_dir(follow_symlinks=False) and (os.name != "nt" or is_folder(entry.stat(follow_symlinks=False)))


def spellings(path: Path) -> set[str]:
    """Return each form that an absolute path takes as its links are resolved, so every link starts one of them."""
    found, here, rest = {os.path.realpath(path)}, "", list(path.parts)
    for _ in range(_MAX_STEPS):
        if not rest:
            break
        step = os.path.normpath(os.path.join(here, rest.pop(0)))  # noqa: PTH118
        if is_link_at(step):
            found.add(os.sep.join([step, *rest]))  # noqa: PTH118
            rest[:0] = Path(without_device_prefix(str(Path(step).readlink()))).parts
        else:
            here = step
    return found


def check_depth(path: str) -> None:
    """Refuse an absolute path that is nested too deeply."""
    if path.count(os.sep) > MAX_DEPTH + 1:
        raise PackhostError(f"{path[:200]}… is over {MAX_DEPTH} folders deep, which is the limit.")


def walk(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield `top` and all under it, in a fixed order. Paths are strings, since `Path` objects would be much slower."""
    pending = [str(top)]
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(path)
            yield path, status
            if is_folder(status):
                names = sorted(os.listdir(path))  # noqa: PTH208
                pending += [with_separator(path) + name for name in names]
        except FileNotFoundError:  # Another program has removed it since its folder was listed.
            if path == str(top):
                raise


def tree_size(top: Path) -> int:
    return sum(status.st_size for _, status in walk(top))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(top: Path) -> str:
    """Return a hash of a tree's names, contents and link targets. For a file it is the `digest` of its bytes."""
    parts = [(path[len(str(top)) :], _content_of(path, status)) for path, status in walk(top)]
    return parts[0][1] if len(parts) == 1 else digest(ascii(parts).encode())


def _content_of(path: str, status: os.stat_result) -> str:
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            # `file_digest` sets up a buffer that costs more than a small file does.
            return hashlib.file_digest(file, "sha256").hexdigest() if status.st_size >> 18 else digest(file.readall())
    return f"link to {str(Path(path).readlink())!a}" if is_link(status) else stat.filemode(status.st_mode)[0]
