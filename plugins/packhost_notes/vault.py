"""One vault: the way from an id to a file, and the listing and index that follow the files."""

import hashlib
import os
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import anyio.from_thread
from mcp.server.mcpserver import Context

from packhost import Mount, NotFound, PackhostError, did_you_mean
from packhost.files import Change, History, Roots, Text, read_text
from packhost_notes.graph import Graph
from packhost_notes.listing import Listing
from packhost_notes.names import SUFFIX, id_of, is_hidden, is_note, key, name_of
from packhost_notes.search.index import Index
from packhost_notes.search.meaning import Meanings
from packhost_notes.search.records import FORMAT

MAX_NOTE_BYTES = 10_000_000
MAX_ID = 1000


class Vault:
    def __init__(self, mount: Mount, folder: Path, *, semantic: bool) -> None:
        self.roots = Roots(mount, [folder])
        [self.root] = self.roots.folders
        self.listing = Listing(self.root, self.roots.is_closed)
        self.history = History(mount, self.roots)
        self.meanings = Meanings() if semantic else None
        digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        self._index = Index(
            mount.cache_folder / "notes" / f"{digest}-{FORMAT}.db", lambda path: self.read(path).content
        )

    def index(self, context: Context) -> Index:
        """The index, up to date. The caller hears of progress, and by cancelling stops the work until next time."""
        self._index.update(self.listing.now, partial(_report, context))
        return self._index

    def graph(self, context: Context) -> Graph:
        return Graph(self.index(context), self.listing.now().resolver)

    def read(self, path: str) -> Text:
        file = self.roots.resolve(self.root / path)
        _check_size(path, file.stat().st_size)
        return read_text(file)

    def write(self, change: Change, path: str, data: bytes) -> None:
        _check_size(path, len(data))
        self.root.mkdir(parents=True, exist_ok=True)
        change.write(self.root / path, data)
        self.listing.doubt([path])

    def locate(self, id: str) -> str:
        """The path for a full id. There need be no note there, and if there is, its case may differ."""
        if len(id) > MAX_ID:
            raise PackhostError(f"An id can have {MAX_ID:,} characters at most.")
        if id + SUFFIX in self.listing.now().files:
            return id + SUFFIX
        typed = id.strip().replace("\\", "/")
        path = self.roots.resolve(typed if is_note(typed) else typed + SUFFIX).relative_to(self.root).as_posix()
        if is_hidden(path) or not is_note(path):
            raise PackhostError(
                f'"{id}" cannot be a note. Give a path such as work/plan, where no name starts with a dot.'
            )
        return path

    def existing(self, id: str) -> str | None:
        path = self.locate(id)
        snapshot = self.listing.now()
        found = path if path in snapshot.files else snapshot.resolver.exactly(path)
        if (self.root / (found or path)).is_file() == bool(found):
            return found
        return self.listing.sweep().resolver.exactly(path)  # It came or went too lately to have been reported.

    def vacant(self, id: str, renaming: str | None = None) -> str:
        """The path for a new note. Its folders are those there already, whatever their case in `id`."""
        *folders, name = self.locate(id).split("/")
        known, path = self.listing.now().folders, ""
        for folder in folders:
            path = known.get(key(path + folder), path + folder) + "/"
        path += name
        if (taken := self.existing(id)) and (taken != renaming or taken == path):
            raise PackhostError(f'The note "{id_of(taken)}" exists already. Change it with edit, or choose another id.')
        return path

    def find(self, id: str) -> str:
        """The note with this full id, in any case. Changes go by this, since a guess could hit the wrong note."""
        if path := self.existing(id):
            return path
        raise NotFound(f'There is no note "{id}".{self._suggest(id)}')

    def look_up(self, id: str, context: Context) -> str:
        """Like `find`, but a note's name or alias will do if no other note has it."""
        if path := self.existing(id):
            return path
        named = list(filter(is_note, self.listing.now().resolver.ending_in(id)))
        match named or self.graph(context).with_alias(id):
            case [path]:
                return path
            case []:
                return self.find(id)
            case rivals:
                raise NotFound(f'"{id}" could mean: {", ".join(sorted(map(id_of, rivals))[:20])}. Give the full id.')

    def close(self) -> None:
        self.listing.close()
        self._index.close()

    def _suggest(self, id: str) -> str:
        snapshot = self.listing.now()
        names = get_close_matches(name_of(id), set(map(name_of, snapshot.notes)))
        rivals = [id_of(path) for name in names for path in snapshot.resolver.ending_in(name) if is_note(path)]
        if not rivals:
            return " Use search or list to find its id."
        return did_you_mean(id, rivals) or f' Did you mean "{rivals[0]}"?'


def _check_size(path: str, size: int) -> None:
    if size > MAX_NOTE_BYTES:
        raise PackhostError(f"{path} is over {MAX_NOTE_BYTES:,} bytes, the limit for a note. Split it up.")


def _report(context: Context, done: int, total: int) -> None:
    anyio.from_thread.check_cancelled()
    anyio.from_thread.run(context.report_progress, done, total, "Indexing notes")
