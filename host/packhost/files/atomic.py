"""Atomic file operations, which leave either the old state or the new one, whatever interrupts them."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from packhost.errors import PackhostError, explain
from packhost.files.metadata import copy_access, copy_attributes
from packhost.files.names import DRAFTS
from packhost.files.renames import exchange, rename_new
from packhost.files.trees import is_folder, walk
from packhost.files.writers import FileChanged, find_writer, is_in_use, open_alone, refuse_if_held, when_free
from packhost.realpath import with_device_prefix

_CHUNK = 1 << 18

draft_prefix: ContextVar[str] = ContextVar("draft_prefix", default="")
"""Starts the name of each draft. It tells whose they are, so that only a killed change's are cleared up."""


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace or create `path`, which must not be a symlink.

    A file keeps its mode, owner, ACL and extended attributes; `mode` is for a new one.
    """
    with staged(path) as draft:
        _write_draft(draft, data, path, mode)
        when_free(path, lambda: draft.replace(path))
    _flush_folder(path.parent)


def write_private(path: Path, data: bytes) -> None:
    """Write one of the host's own records, which only this user may read."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, data, mode=0o600)


def create(path: Path, data: bytes, *, mode: int = 0o666, flush: bool = True) -> None:
    """Write a new file, unless another program makes one there first. With `flush`, wait until it is on the disk."""
    with staged(path) as draft:
        _write_draft(draft, data, path, mode, flush=flush)
        try:
            rename_new(draft, path)
        except FileExistsError:
            raise FileChanged(path) from None
    if flush:
        _flush_folder(path.parent)


def replace(path: Path, data: bytes, is_expected: Callable[[Path], bool], links: Iterable[Path] = ()) -> None:
    """Replace a file and its hard links, unless another program has changed it or is writing it.

    The file is checked just before it is replaced. What was displaced is checked again, and put back if it differs.
    """
    with staged(path) as draft:
        _write_draft(draft, data, path, 0o666)
        refuse_if_held(path)
        if not is_expected(path):
            raise FileChanged(path)
        try:
            is_displaced = _swap(draft, path)
        except OSError as error:
            if not is_in_use(error):
                raise
            _rewrite_in_place(path, data, is_expected, draft)
            return
        if is_displaced and (find_writer(draft) or not is_expected(draft)):
            if _swap(draft, path) and (find_writer(draft) or not holds(draft, data)):
                raise FileChanged(path, f" It saved twice, and its other version is in {keep_beside(draft, path)}.")
            raise FileChanged(path)
    for link in links:
        with staged(link) as twin:
            os.link(path, twin)
            when_free(link, partial(twin.replace, link))
    _flush_folder(path.parent)


def write_over(path: Path, data: bytes, is_expected: Callable[[Path], bool]) -> None:
    """Do as `replace` does for a text file, but keep it the same file to a mount on it, unless it has to shrink.

    Blank lines claim the space first and one call writes the rest, so a kill or a full disk does no harm.
    """
    refuse_if_held(path)
    if not is_expected(path):
        raise FileChanged(path)
    if len(data) < path.stat().st_size:
        replace(path, data, is_expected)
        return
    with when_free(path, lambda: path.open("r+b", buffering=0)) as file:
        size = file.seek(0, os.SEEK_END)
        try:
            while (missing := len(data) - file.tell()) > 0:
                file.write(b"\n" * missing)
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
        while rest := data[file.tell() :]:
            file.write(rest)
        os.fsync(file.fileno())


def remove_if(path: Path, is_expected: Callable[[Path], bool]) -> None:
    """Remove a file or a tree, unless another program has changed it. It is checked where none can reach it."""
    aside, expected = set_aside(path), False
    try:
        expected = not find_writer(aside) and is_expected(aside)
    finally:
        if not expected:
            put_back(aside, path)
    if not expected:
        raise FileChanged(path)
    remove(aside)


def remove_whole(path: Path) -> None:
    """Remove a file or a tree. Windows would stop halfway at an open file, so there a rename fails first."""
    if sys.platform != "win32":
        remove(path)
        return
    aside = set_aside(path)
    try:
        remove(aside)
    except OSError:
        put_back(aside, path)
        raise


def set_aside(path: Path) -> Path:
    """Give something a temporary name, under which no other program looks for it."""
    return when_free(path, lambda: path.rename(draft_beside(path)))


def holds(path: Path, data: bytes) -> bool:
    """Whether a path is a regular file with exactly these bytes."""
    with suppress(FileNotFoundError):
        if stat.S_ISREG((status := path.lstat()).st_mode) and status.st_size == len(data):
            with path.open("rb", buffering=0) as file:
                done = 0
                while (chunk := file.read(_CHUNK)) and data.startswith(chunk, done):
                    done += len(chunk)
                return not chunk and done == len(data)
    return False


def put_back(aside: Path, path: Path) -> Path:
    """Give something its name back or, if that has been taken, one like it. Returns the name."""
    try:
        rename_new(aside, path)
    except FileExistsError:
        return keep_beside(aside, path)
    return path


def keep_beside(draft: Path, path: Path) -> Path:
    # The new part goes first, since the end of a name can be what closes a file.
    return draft.rename(path.with_name(f"conflict-{os.urandom(3).hex()}-{path.name[-60:]}"))


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path` to build something at. Whatever is left there is removed."""
    draft = draft_beside(path)
    try:
        yield draft
    except OSError as error:
        if error.errno and error.filename in (None, str(draft), draft):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            remove(draft)


def remove(path: Path) -> None:
    """Remove a file, or a tree with whatever is read-only in it. No symlink or junction is followed."""
    if sys.platform == "win32":  # This form reaches paths of over 260 characters, as those in the trash can be.
        path = Path(with_device_prefix(os.path.normpath(path.absolute())))
    if not is_folder(status := path.lstat()):
        make_removable(path, status)
        path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        for name, status in walk(path):
            make_removable(Path(name), status)
        shutil.rmtree(path)


def make_removable(path: Path, status: os.stat_result) -> None:
    """Lift a read-only mode that would stop a removal: a folder's anywhere, and on Windows a file's too."""
    in_the_way = is_folder(status) or (sys.platform == "win32" and stat.S_ISREG(status.st_mode))
    if in_the_way and not status.st_mode & stat.S_IWUSR:
        path.chmod(status.st_mode | stat.S_IRWXU)


def remove_drafts(folder: Path, prefix: str) -> None:
    """Remove the temporary files that a killed process left in a folder."""
    with suppress(OSError):
        for draft in folder.glob(DRAFTS.replace("*", prefix + "[0-9a-f]" * 12)):
            remove(draft)


def draft_beside(path: Path) -> Path:
    return path.with_name(DRAFTS.replace("*", draft_prefix.get() + os.urandom(6).hex()))


def _swap(draft: Path, path: Path) -> bool:
    """Put `draft` at `path`, and return whether what was there is now at `draft`."""
    if exchange(draft, path):
        return True
    if sys.platform == "win32":  # A second link to a file that a program has open could not be removed again.
        draft.replace(path)
        return False
    with staged(path) as displaced:
        with suppress(OSError):  # Not every filesystem has hard links.
            os.link(path, displaced)
        draft.replace(path)
        if is_kept := displaced.exists():
            displaced.rename(draft)
    return is_kept


def _rewrite_in_place(path: Path, data: bytes, is_expected: Callable[[Path], bool], draft: Path) -> None:
    """Write over a file, as when Windows will not replace one that a program is reading. `draft` holds `data` too."""
    with when_free(path, lambda: open_alone(path)) as file:
        if not is_expected(path):
            raise FileChanged(path)
        whole = keep_beside(draft, path)  # This write is not atomic, so a whole version has to outlive a kill.
        try:
            file.truncate(len(data))  # First, since a full disk or a mapped file fails here, with nothing changed.
        except OSError as error:
            remove(whole)
            raise PackhostError(
                f"{path} is open in another program, and could not be resized: {error.strerror}. Close it, and retry."
            ) from None
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        except OSError as error:
            raise PackhostError(f"{path} may be half written: {explain(error)}. Its new version is {whole}.") from None
    with suppress(OSError):
        when_free(whole, whole.unlink)


def _write_draft(draft: Path, data: bytes, original: Path, mode: int, *, flush: bool = True) -> None:
    replacing = os.access(original, os.F_OK)
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if replacing else mode)) as file:
        if replacing:
            copy_access(original, status := original.stat(), draft)  # Before there is anything to read.
        file.write(data)
        if flush:
            file.flush()
            os.fsync(file.fileno())
    if replacing:  # Once it is closed, since Windows encrypts no open file.
        copy_attributes(original, status, draft)
        os.utime(draft)


def _flush_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the system offers that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
