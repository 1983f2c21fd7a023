"""One vault: the way from an id to a file, and the listing and index that follow the files."""

import hashlib
import os
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import anyio.from_thread
from mcp.server.mcpserver import Context

from packhost import Mount, NotFound, PackhostError, did_you_mean
from packhost.files import Roots, Text, read_text
from packhost_notes.listing import Listing
from packhost_notes.names import SUFFIX, id_of, is_hidden, is_note, key, name_of
from packhost_notes.search.index import Index
from packhost_notes.search.records import FORMAT

MAX_NOTE_BYTES = 10_000_000
MAX_ID = 1000


class Vault:
    def __init__(self, mount: Mount, folder: Path) -> None:
        self.roots = Roots(mount, [folder])
        [self.root] = self.roots.folders
        self.listing = Listing(self.root, lambda path: False)
        digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        self._index = Index(
            mount.cache_folder / "notes" / f"{digest}-{FORMAT}.db", lambda path: self.read(path).content
        )

    def index(self, context: Context) -> Index:
        """The index, up to date. The caller hears of progress, and by cancelling stops the work until next time."""
        self._index.update(self.listing.now, partial(_report, context))
        return self._index

    def read(self, path: str) -> Text:
        file = self.roots.resolve(self.root / path)
        if file.stat().st_size > MAX_NOTE_BYTES:
            raise PackhostError(f"{path} is larger than {MAX_NOTE_BYTES:,} bytes, the limit for a note. Split it up.")
        return read_text(file)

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
        if path not in self.listing.now().files and (self.root / path).is_file():
            self.listing.doubt([path])  # It is too new to have been reported.
        snapshot = self.listing.now()
        return path if path in snapshot.files else snapshot.resolver.exactly(path)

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
        match named or self.called(id, context):
            case [path]:
                return path
            case []:
                return self.find(id)
            case rivals:
                raise NotFound(f'"{id}" could mean: {", ".join(sorted(map(id_of, rivals))[:20])}. Give the full id.')

    def called(self, alias: str, context: Context) -> list[str]:
        sql = "SELECT path FROM aliases JOIN notes ON note = id WHERE key = ? ORDER BY path"
        return [path for (path,) in self.index(context).select(sql, key(alias))]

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


def _report(context: Context, done: int, total: int) -> None:
    anyio.from_thread.check_cancelled()
    anyio.from_thread.run(context.report_progress, done, total, "Indexing notes")
