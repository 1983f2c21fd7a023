"""A vault, which maps ids to files and owns the listing and the index."""

import hashlib
import heapq
import os
import re
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import anyio.from_thread
from mcp.server.mcpserver import Context

from packhost import Mount, NotFound, PackhostError, did_you_mean
from packhost.files import Change, FileChanged, History, ImpossibleName, Roots, file_version, is_subfolder, read_text
from packhost.paging import listed
from packhost_notes.documents import readable
from packhost_notes.graph import Graph
from packhost_notes.listing import Stamp, VaultFiles
from packhost_notes.names import SUFFIX, id_of, is_document, is_hidden, is_note, key, name_of
from packhost_notes.search.index import Index
from packhost_notes.search.meaning import Meanings
from packhost_notes.search.records import FORMAT
from packhost_notes.text import NoteText

MAX_NOTE_BYTES = 10_000_000
MAX_ID = 1000
MAX_RIVALS = 20
SHORTLIST = 500

_CONTROLS = frozenset(map(chr, range(32)))


class Vault:
    def __init__(self, mount: Mount, folder: Path, *, semantic: bool) -> None:
        self.roots = Roots(mount, [folder], follow_project=False)
        [self.root] = self.roots.folders
        self.listing = VaultFiles(self.root, lambda file: self.roots.is_hidden(file, whole=True))
        self.history = History(mount, self.roots)
        self.meanings = Meanings() if semantic else None
        digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        index_file = mount.cache_folder / "notes" / f"{digest}-{FORMAT}.db"
        self._index = Index(index_file, self._read_listed)

    def index(self, context: Context) -> Index:
        """Update the index and return it. The caller gets progress reports, and cancelling pauses the work."""
        self._index.update(self.listing.news, partial(_report, context))
        return self._index

    def graph(self, context: Context) -> Graph:
        return Graph(self.index(context), self.listing.now().resolver)

    def read(self, path: str, encoding: str | None = None) -> NoteText:
        return _load(path, self.roots.resolve(self.root / path), encoding)

    def read_to_rewrite(self, change: Change, path: str, encoding: str | None = None) -> NoteText:
        """Read a note once it is this change's turn to rewrite it."""
        change.take_turn(self.root / path)
        return self.read(path, encoding)

    def readable(self, path: str, encoding: str | None = None) -> tuple[NoteText, str]:
        """Return a note, base or canvas, and its text as a reader is shown it."""
        if not is_document(path):
            raise PackhostError(f'"{path}" is an attachment. It can be moved or deleted here, but not read.')
        text = self.read(path, encoding)
        return text, readable(path, text.content)

    def write(self, change: Change, path: str, data: bytes) -> None:
        _check_size(path, len(data))
        self.root.mkdir(parents=True, exist_ok=True)
        change.write(self.root / path, data)
        self.listing.mark_stale([path])

    def create(self, change: Change, path: str, data: bytes) -> None:
        """Write a new note. One that appears at its path after this check is found by the write."""
        if (file := self.roots.resolve(self.root / path)).exists():
            raise FileChanged(file)
        self.write(change, path, data)

    def locate(self, id: str) -> str:
        """Return the path for a full id. The note need not exist, and if it does, its case may differ."""
        if len(id) > MAX_ID:
            raise PackhostError(f"An id can have {MAX_ID:,} characters at most.")
        if id + SUFFIX in self.listing.now().files:
            return id + SUFFIX
        typed = id.strip().replace("\\", "/")
        typed = typed if is_note(typed) else typed + SUFFIX
        path = self.roots.resolve(typed).relative_to(self.root).as_posix()
        if is_hidden(path) or not is_note(path):
            raise PackhostError(
                f'"{id}" cannot be a note. Give a path such as work/plan, where no name starts with a dot.'
            )
        if (self.root / typed).is_symlink():
            raise PackhostError(f'"{id}" is a symlink to "{id_of(path)}". Use that id.')
        return path

    def existing(self, id: str) -> str | None:
        try:
            return self._note_at(self.locate(id))
        except ImpossibleName:
            return None  # It may yet be an alias.

    def vacant(self, id: str, renaming: str | None = None) -> str:
        """Return an unused path for a new note. Existing folders keep their case, whatever it is in `id`."""
        try:
            path = self._respelt(self.locate(id), id)
        except ImpossibleName as error:
            raise ImpossibleName(f"{error} List the title in the note's aliases, and read finds it by that.") from None
        taken = path if (self.root / path).is_symlink() else self._note_at(path)
        if taken and (taken != renaming or taken == path):
            raise PackhostError(f'The note "{id_of(taken)}" exists already. Change it with edit, or choose another id.')
        return path

    def vacant_path(self, typed: str, renaming: str) -> str:
        """Return an unused path for a folder, or for a file that is not a note."""
        path = self._respelt(self._inside(typed), typed)
        if not path or is_hidden(path):
            raise PackhostError(f'"{typed}" cannot be used. Give a path in the vault, where no name starts with a dot.')
        taken = self.folder(f"{path}/") or self._other_file(path)
        if taken and (taken != renaming or taken == path):
            raise PackhostError(f'"{taken}" exists already. Choose another name, or end "to" with / to move into it.')
        return path

    def folder(self, id: str) -> str | None:
        """Return the folder with this path, ignoring case. A note with the same id wins, unless the id ends in `/`."""
        path = ""
        for name in filter(None, id.strip().replace("\\", "/").split("/")):
            path += self._spelling(path, name) + "/"
        if not path or is_hidden(path) or len(path) > MAX_ID or not os.path.isdir(self.root / path):  # noqa: PTH112
            return None
        if self._inside(path) != path[:-1]:
            raise PackhostError(f'"{id}" leads through a symlink. Use the real path.')
        return path[:-1] if id.endswith("/") or not self.existing(id) else None

    def file_at(self, id: str) -> str | None:
        """Return the note with this full id, or else the base, canvas or attachment with this path."""
        return self.existing(id) or self._other_file(id)

    def find_file(self, id: str) -> str:
        return self.file_at(id) or self.find(id)

    def find(self, id: str) -> str:
        """Return the note with this full id, ignoring case. Changes use this, as a guess could hit another note."""
        if path := self.existing(id):
            return path
        if other := self._other_file(id):
            raise PackhostError(f'"{other}" is not a Markdown note, which this needs.')
        raise NotFound(f'There is no note "{id}".{self._suggest(id)}')

    def look_up(self, id: str, context: Context) -> str:
        """Return the file with this full id or, failing that, the only one with this name or alias."""
        if path := self.file_at(id):
            return path
        named = self.listing.now().resolver.ending_in(id)
        named = list(filter(is_note, named)) or named
        match named or self.graph(context).with_alias(id):
            case [path]:
                return path
            case []:
                return self.find(id)
            case rivals:
                ids = listed(sorted(map(id_of, rivals)), MAX_RIVALS)
                raise NotFound(f'"{id}" could mean: {ids}. Give the full id.')

    def left_out(self) -> str:
        """Return a line to end a listing with, if some notes are closed."""
        closed = self.listing.count_closed()
        return f"\n[Not shown, as they may hold keys or credentials: {closed}.]" if closed else ""

    def close(self) -> None:
        if self.meanings:
            self.meanings.close()
        self.listing.close()
        self._index.close()

    def _read_listed(self, path: str, stamp: Stamp) -> NoteText:
        """Read a note for the index. The listing has checked the file with this stamp, so only another needs that."""
        file = self.root / path
        return _load(path, file if file_version(file) == stamp.fingerprint else self.roots.resolve(file))

    def _inside(self, typed: str) -> str:
        return "/".join(self.roots.resolve(typed.strip()).relative_to(self.root).parts)

    def _other_file(self, path: str) -> str | None:
        """Return the file, other than a note, that has this whole path. With no extension, it would look like an id."""
        found = self.listing.now().resolver.exactly(path.strip().replace("\\", "/"))
        return found if found and Path(found).suffix and not is_note(found) else None

    def _respelt(self, path: str, typed: str) -> str:
        """Return a new path with its folders spelt as those that exist are, and its last name as it was typed."""
        if not _CONTROLS.isdisjoint(typed.strip()):
            raise PackhostError("An id cannot hold a line break, a tab or another control character.")
        *folders, name = path.split("/")
        parent = ""
        for folder in folders:
            parent += self._spelling(parent, folder) + "/"
        last = typed.strip().replace("\\", "/").rstrip("/").rpartition("/")[2]
        return parent + next((own for own in (last, last + SUFFIX) if key(own) == key(name)), name)

    def _note_at(self, path: str) -> str | None:
        snapshot = self.listing.now()
        found = path if path in snapshot.files else snapshot.resolver.exactly(path)
        if (self.root / (found or path)).is_file() == bool(found):
            return found
        return self.listing.sweep().resolver.exactly(path)  # It came or went too lately to have been reported.

    def _spelling(self, parent: str, folder: str) -> str:
        alike = []
        with suppress(OSError, ValueError), os.scandir(self.root / parent) as entries:
            alike = [one.name for one in entries if key(one.name) == key(folder) and is_subfolder(one)]
        return folder if folder in alike else min(alike, default=folder)

    def _suggest(self, id: str) -> str:
        snapshot, typed = self.listing.now(), name_of(id)
        # Comparing in full takes seconds in a large vault, so pairs of letters make a shortlist.
        pairs = re.compile(f"(?={'|'.join(re.escape(typed[at : at + 2]) for at in range(min(len(typed), 30)))})")
        shortlist = heapq.nlargest(
            SHORTLIST, snapshot.resolver.by_name, key=lambda name: 2 * len(pairs.findall(name)) - len(name)
        )
        names = get_close_matches(typed, shortlist)
        rivals = [id_of(path) for name in names for path in snapshot.resolver.ending_in(name)]
        if not rivals:
            return " Use search or list to find its id."
        return did_you_mean(id, rivals) or f' Did you mean "{rivals[0]}"?'


def _load(path: str, file: Path, encoding: str | None = None) -> NoteText:
    _check_size(path, file.stat().st_size)
    return NoteText(path, read_text(file, encoding))


def _check_size(path: str, size: int) -> None:
    if size > MAX_NOTE_BYTES:
        raise PackhostError(f"{path} is over {MAX_NOTE_BYTES:,} bytes, the limit for a note. Split it up.")


def _report(context: Context, done: int, total: int) -> None:
    anyio.from_thread.check_cancelled()
    anyio.from_thread.run(context.report_progress, done, total, "Indexing notes")
