"""The steps that a change can take. Each is checked by the roots, stored in the journal, and only then taken.

Other programs take no lock, so no step and no rollback overwrites or removes what the change has not seen.
"""

import errno
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, takewhile
from pathlib import Path

from packhost.errors import PackhostError, explain
from packhost.files import appending, atomic, copying, journal, trees, writers
from packhost.files.delta import apply_delta, make_delta
from packhost.files.diffs import Excerpt, excerpt_of
from packhost.files.journal import Journal, Step, StoredChange
from packhost.files.lock import HistoryUnusable, WriteLocks, check_cancelled
from packhost.files.reads import Reads, Seen, stamp_of
from packhost.files.renames import rename_new, respell
from packhost.files.roots import Roots
from packhost.files.text import missing, open_file
from packhost.files.writers import FileChanged
from packhost.realpath import caseless

SMALL_BYTES = 1 << 20
TURN_SECONDS = 0.02
"""How long a run of quick moves, copies and deletes keeps the lock."""
NEARLY_FULL_BYTES = 16 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Change:
    """One undoable change, whose steps take effect at once. Missing folders are made, and only `write` overwrites."""

    def __init__(
        self, roots: Roots, store: Journal, lock: WriteLocks, entry: StoredChange, reads: Reads, *, permanent: bool
    ) -> None:
        self.id = entry.id
        self.undoable = True
        """False once something that could not be kept has been destroyed."""
        self.remarks: list[str] = []
        """Sentences for the reply, on files that another program is still writing."""
        self._roots, self._journal, self._lock, self._entry, self._reads = roots, store, lock, entry, reads
        self._permanent = permanent
        self._rollback: list[Callable[[], object]] = []

    @property
    def is_empty(self) -> bool:
        """Whether no step has been taken, in which case nothing is stored under the id."""
        return self._entry.number is None

    def take_turn(self, path: str | Path) -> None:
        """Wait for the turn to rewrite a file that may be large. Call this first, so that no small change waits."""
        path = self._roots.locate(path)
        self._lock.acquire(_size_of(path))
        self._lock.acquire(_size_of(path))  # The change that went first may have made it small.

    def write(self, path: str | Path, data: bytes, *, is_copy: bool = False) -> None:
        """Create or replace a file. Through a symlink, that is the file it leads to.

        Raises `FileChanged` if another program has changed the file since this change first looked at it.
        `is_copy` says that the data is stored elsewhere too, so a new file need not wait for the disk.
        """
        path, confirm = self._roots.resolve_rewrite(path)
        self._roots.check_content(path, data)
        confirm(lambda _: data)
        seen = self._reads.pop(path)
        # Trading one lock for the other would let a second change in between the read and the write.
        if seen.data is None or not self._lock.is_held:
            self._lock.acquire(max(_size_of(path), len(data)))
        if seen.data is None and seen.stamp != stamp_of(path):
            raise FileChanged(path)
        if os.path.lexists(path):
            self._overwrite(path, data, seen)
        elif seen.data is None:
            self._make_folders(path.parent)
            excerpt = None if is_copy else excerpt_of(b"", data)
            with self._step(Step("created", path, digest=(digest := trees.digest(data))), excerpt):
                atomic.create(path, data, flush=not is_copy)
            self._rollback.append(partial(_remove_unchanged, path, digest))
        else:
            raise FileChanged(path)

    def append(self, path: str | Path, data: bytes) -> None:
        """Add to the end of a file in place, whatever other programs add, or create the file."""
        path, confirm = self._roots.resolve_rewrite(path)
        if os.path.lexists(path):
            confirm(lambda old: old + data)
        self._lock.acquire(_size_of(path))
        self._reads.pop(path)
        if not os.path.lexists(path):
            self.write(path, data)
            return
        self._writable_links(path)
        opening = appending.read_at(path, 0, SMALL_BYTES)
        self._roots.check_content(path, opening + data if len(opening) < SMALL_BYTES else opening)
        self._append(path, data)

    def mkdir(self, path: str | Path) -> None:
        self._make_folders(self._roots.resolve(path))

    def move(self, source: str | Path, destination: str | Path, *, exact: bool = False) -> None:
        """Move a file, a folder, or a symlink itself. With `exact`, another spelling of the new name may exist."""
        source = self._existing(source, write=True)
        destination = self._free_destination(destination, source, renaming=True, exact=exact)
        self._give_way(source)
        self._roots.check_transfer(source, destination, moving=True)
        self._make_folders(destination.parent)
        self._move(Step("moved", source, str(destination)), source, destination)

    def copy(self, source: str | Path, destination: str | Path) -> None:
        source = self._existing(self._roots.resolve(source), write=False)
        destination = self._free_destination(destination, source)
        self._give_way(source)
        self._roots.check_transfer(source, destination, moving=False)
        self._make_folders(destination.parent)
        with self._step(step := Step("created", destination)) as row, atomic.staged(destination) as draft:
            copying.Mirror(moving=False).update(source, draft, check_cancelled)
            self._journal.amend(row, step := step._replace(digest=trees.fingerprint(draft)))
            check_cancelled()
            rename_new(draft, destination)
        self._reads.forget(destination, is_folder=destination.is_dir())
        self._rollback.append(partial(_remove_unchanged, destination, step.digest))

    def delete(self, path: str | Path) -> None:
        """Delete a file, a folder with all that it holds, or a symlink itself."""
        path = self._existing(path, write=True)
        self._give_way(path)
        if self._reserve_room(path, trees.tree_size(path)) and not (self._permanent and _is_nearly_full(path)):
            try:
                self._trash(path)
            except (HistoryUnusable, OSError) as error:
                if isinstance(error, OSError) and error.errno not in _NO_ROOM:
                    raise
                if not self._permanent:
                    raise PackhostError(
                        f"{path} cannot be kept for undo, so it was not deleted. If it may be lost for good, repeat "
                        f"the call with permanent=true. {explain(error)}"
                    ) from None
            else:
                return
        self._roots.check_removal(path, path, undoable=False)
        with suppress(HistoryUnusable):
            self._journal.add(self._entry, Step("lost", path))
        check_cancelled()
        self.undoable = False
        self._reads.forget(path, is_folder=path.is_dir())
        atomic.remove_whole(path)

    # The next four are only for undoing and rolling back.

    def discard(self, path: Path) -> None:
        """Move something to the trash whatever its size, since it may have become the only copy."""
        self._give_way(path := self._existing(path, write=True))
        self._entry.size += trees.tree_size(path)
        self._trash(path)

    def restore(self, kept: Path, path: Path) -> None:
        """Bring something back from the trash."""
        path = self._free_destination(path, kept, exact=True)
        self._give_way(kept)
        self._roots.check_removal(kept, path, undoable=True)
        self._make_folders(path.parent)
        self._move(Step("created", path, digest=trees.fingerprint(kept)), kept, path)

    def cut(self, path: Path, offset: int, data: bytes) -> None:
        """Take an addition out of a file, and keep all that has been added after it."""
        path, confirm = self._roots.resolve_rewrite(path)
        confirm(lambda old: old[:offset] + old[offset + len(data) :])
        self._lock.acquire(_size_of(path))
        self._writable_links(path)
        with suppress(FileChanged):
            with self._step(Step("cut", path, str(offset), content=data)):
                if not appending.cut_off(path, offset, data):
                    raise FileChanged(path)
            self._entry.size += len(data)
            self._rollback.append(partial(appending.append, path, data))
            return
        self.write(path, _without(path, offset, data, self._reads))

    def roll_back(self) -> list[str]:
        """Take back the steps so far, and return the reasons why any could not be."""
        failures = []
        for reverse in reversed(self._rollback):
            try:
                reverse()
            except (PackhostError, OSError) as error:
                failures.append(explain(error))
        return failures

    def _make_folders(self, path: Path) -> None:
        if absent := list(takewhile(lambda folder: not folder.is_dir(), chain([path], path.parents)))[::-1]:
            self._roots.check_new_folders(absent)
        for folder in absent:
            if os.path.lexists(folder) and not folder.is_dir():
                raise PackhostError(f"{folder} is a file, not a folder.")
            with self._step(Step("made", folder)):
                folder.mkdir(exist_ok=True)
            self._reads.pop(folder)
            self._rollback.append(partial(_remove_if_empty, folder))

    def _overwrite(self, path: Path, data: bytes, seen: Seen) -> None:
        links, old = self._writable_links(path), seen.data
        if old is None and (size := seen.stamp[0]) > journal.MAX_CHANGE_BYTES:
            self._reserve_room(path, size)
        elif old is None:
            old = path.read_bytes()
            if stamp_of(path) != seen.stamp:
                raise FileChanged(path)

        def is_unchanged(file: Path) -> bool:
            return stamp_of(file) == seen.stamp if old is None else atomic.holds(file, old)

        # A long addition is safer from a kill as a replacement, unless that would cut off the file's writer.
        if old is not None and data.startswith(old) and (_is_short(old, data) or writers.find_writer(path)):
            if not is_unchanged(path):
                raise FileChanged(path)
            self._append(path, data[len(old) :])
        elif old is not None and self._reserve_room(path, len(delta := make_delta(data, old))):
            with self._step(
                Step("patched", path, str(zlib.crc32(old)), trees.digest(data), delta), excerpt_of(old, data)
            ):
                atomic.replace(path, data, is_unchanged, links)
            self._rollback.append(partial(_unpatch, path, data, delta, links))
        else:
            with self._step(Step("lost", path)):
                atomic.replace(path, data, is_unchanged, links)
            self.undoable = False

    def _append(self, path: Path, data: bytes) -> None:
        def step_at(offset: int) -> Step:
            return Step("appended", path, str(offset), appending.digest_before(path, offset), data)

        self._entry.size += len(data)
        with self._step(step := step_at(path.stat().st_size)) as row:
            offset = appending.append(path, data)
        self._rollback.append(partial(_unappend, path, offset, data))
        if offset != int(step.other):
            self._journal.amend(row, step_at(offset))
        if writer := writers.find_writer(path, ignored_flags=os.O_APPEND):
            self.remarks.append(f"{writer} has the file open, but not to append, so it may write over the addition.")

    def _trash(self, path: Path) -> None:
        self._roots.check_removal(path, path, undoable=True)
        kept = self._journal.trash / self.id / os.urandom(6).hex()
        self._move(Step("deleted", path, kept.name), path, kept)

    def _move(self, step: Step, source: Path, destination: Path) -> None:
        with self._step(step):
            if step.kind == "deleted":
                destination.parent.mkdir(parents=True, exist_ok=True)
            if _is_respelling(source, destination):
                respell(source, destination)
                self._rollback.append(partial(respell, destination, source))
            else:
                if left := copying.move(source, destination, check_cancelled):
                    self.remarks.append(f"What another program was still writing stays at {left}.")
                self._rollback.append(partial(copying.move, destination, source))
        self._reads.follow(source, destination, is_folder=destination.is_dir())

    @contextmanager
    def _step(self, step: Step, excerpt: Excerpt | None = None) -> Iterator[int]:
        """Store a step for the block to take, and yield its row. A call that has been cancelled takes no more."""
        row = self._journal.add(self._entry, step, excerpt)
        try:
            check_cancelled()
            yield row
        except BaseException:
            self._journal.retract(self._entry, row)
            raise

    def _give_way(self, path: Path) -> None:
        """Let go of the lock if moving, copying or deleting this could keep others waiting."""
        status = path.lstat()
        self._lock.release(0 if trees.is_folder(status) or status.st_size > SMALL_BYTES else TURN_SECONDS)

    def _existing(self, path: str | Path, *, write: bool) -> Path:
        real = self._roots.resolve(path, write=write, follow=False)
        if not os.path.lexists(real):
            raise missing(real)
        return real

    def _free_destination(self, path: str | Path, source: Path, *, renaming: bool = False, exact: bool = False) -> Path:
        """Resolve the destination of `source`, and refuse it if it is taken."""
        real = self._roots.resolve(path, write=True, follow=False, exact=exact)
        if (
            renaming
            and real == source
            and (name := Path(path).name) != real.name
            and caseless(name) == caseless(real.name)
        ):
            real = self._roots.resolve(real.with_name(name), write=True, follow=False, exact=True)
        if os.path.lexists(real):
            if not (renaming and _is_respelling(source, real)):
                raise PackhostError(f"{real} already exists. Give the whole new path, with a name that is free.")
        elif real.is_relative_to(source):
            raise PackhostError(f"{source} cannot go inside itself.")
        return real

    def _reserve_room(self, path: Path, size: int) -> bool:
        """Make room in the history for what is at `path`, unless it is too big and may be lost."""
        if self._entry.size + size <= journal.MAX_CHANGE_BYTES:
            self._entry.size += size
            return True
        if not self._permanent:
            raise PackhostError(
                f"{path} is too big to keep for undo (the limit is {journal.MAX_CHANGE_BYTES >> 20} MB a change), "
                "so nothing was changed. If it may be lost for good, repeat the call with permanent=true."
            )
        return False

    def _writable_links(self, path: Path) -> list[Path]:
        """Refuse anything but a regular file that may be written, and return its other hard links."""
        with open_file(path) as file:
            status = os.fstat(file.fileno())
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", str(path))
        links = self._hard_links(path, status) if status.st_nlink > 1 else []
        if (auto_run := next(filter(self._roots.is_auto_run, links), None)) and not self._roots.is_auto_run(path):
            raise PackhostError(f"{path} is a hard link to {auto_run}, which runs by itself. Change it by that name.")
        for name in (path, *links):
            self._reads.pop(name)  # They are about to change.
        return links

    def _hard_links(self, path: Path, status: os.stat_result) -> list[Path]:
        """Return a file's other hard links. Each must be writable, since all of them will change."""
        found: set[Path] = set()
        for top in dict.fromkeys([path.parent, self._journal.trash, *self._roots.folders]):
            with suppress(OSError):
                found.update(Path(name) for name, other in trees.walk(top) if os.path.samestat(status, other))
            if len(found) >= status.st_nlink:
                live = (name for name in found - {path} if not name.is_relative_to(self._journal.trash))
                return [self._roots.resolve(name, write=True) for name in live]
        raise PackhostError(
            f"{path} has a hard link outside the roots, which would change with it. "
            "To part them, copy the file, delete it, and move the copy back."
        )


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _is_short(old: bytes, data: bytes) -> bool:
    return bool(old) and len(data) - len(old) <= 1 << 16


def _is_respelling(source: Path, destination: Path) -> bool:
    """Whether a name only seems to be taken, because the filesystem ignores case and it is the source's."""
    return (
        destination.parent == source.parent
        and caseless(destination.name) == caseless(source.name)
        and os.path.lexists(destination)
        and destination.name not in os.listdir(destination.parent)  # noqa: PTH208
    )


def _is_nearly_full(path: Path) -> bool:
    """Whether the disk is so full that the point of a delete must be to free space, which the trash may not."""
    return shutil.disk_usage(path.parent).free < NEARLY_FULL_BYTES


def _without(path: Path, offset: int, data: bytes, reads: Reads) -> bytes:
    """Return a file's bytes without an addition, if it is safe to replace the file with them."""
    if not writers.CAN_TELL or path.stat().st_size > journal.MAX_CHANGE_BYTES:
        raise PackhostError(f"More has been added to {path} since, which might be lost, so it was left as it is.")
    whole = path.read_bytes()
    if not whole.startswith(data, offset):
        raise FileChanged(path)
    reads.note(path, whole)
    return whole[:offset] + whole[offset + len(data) :]


def _unappend(path: Path, offset: int, data: bytes) -> None:
    if not appending.cut_off(path, offset, data):
        rest = _without(path, offset, data, Reads())
        atomic.replace(path, rest, partial(atomic.holds, data=rest[:offset] + data + rest[offset:]))


def _unpatch(path: Path, data: bytes, delta: bytes, links: list[Path]) -> None:
    atomic.replace(path, apply_delta(data, delta), partial(atomic.holds, data=data), links)


def _remove_unchanged(path: Path, digest: str) -> None:
    atomic.remove_if(path, lambda aside: trees.fingerprint(aside) == digest)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
