"""The links between notes. The index keeps them as written, since what one means changes as files come and go."""

import json
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from packhost_notes.names import key, name_of
from packhost_notes.resolver import Resolver
from packhost_notes.search.index import Index

_LINKS = "SELECT path, line, target, is_wikilink FROM links JOIN notes ON note = id"


class Mention(NamedTuple):
    source: str
    line: int
    target: str
    is_wikilink: bool


class Graph:
    def __init__(self, index: Index, resolver: Resolver) -> None:
        self._index, self._resolver = index, resolver

    def destination(self, mention: Mention) -> str | None:
        """Return the file that a link leads to. A wikilink that names no file may name an alias."""
        found = self._resolver.resolve(mention.target, mention.source, mention.is_wikilink)
        return found or (min(self.with_alias(mention.target), default=None) if mention.is_wikilink else None)

    def with_alias(self, alias: str) -> list[str]:
        rows = self._index.select("SELECT path FROM aliases JOIN notes ON note = id WHERE key = ?", key(alias))
        return [path for (path,) in rows]

    def outgoing(self, path: str) -> list[Mention]:
        return self._mentions("WHERE path = ?", path)

    def incoming(self, path: str) -> list[Mention]:
        aliases = self._index.select("SELECT key FROM aliases JOIN notes ON note = id WHERE path = ?", path)
        mentions = self.naming([path, *(alias for (alias,) in aliases)])
        return [mention for mention in mentions if mention.source != path and self.destination(mention) == path]

    def naming(self, paths: Iterable[str]) -> list[Mention]:
        """Return every link that could mean one of these files."""
        return self._mentions("WHERE name IN (SELECT value FROM json_each(?))", json.dumps([*map(name_of, paths)]))

    def through_folders(self) -> list[Mention]:
        return self._mentions("WHERE instr(target, '/')")

    def broken(self) -> list[Mention]:
        # Most links are the bare name of a file, which leads somewhere from any note.
        names = self._index.select("SELECT DISTINCT name FROM links")
        unknown = json.dumps([name for (name,) in names if name not in self._resolver.by_name])
        doubtful = self._mentions("WHERE instr(target, '/') OR name IN (SELECT value FROM json_each(?))", unknown)

        @cache  # The notes of a folder tend to share their links, and each leads to the same place from all of them.
        def is_broken(folder: str, target: str, is_wikilink: bool) -> bool:
            return not self.destination(Mention(folder, 0, target, is_wikilink))

        return [link for link in doubtful if is_broken(link.source[: link.source.rfind("/") + 1], *link[2:])]

    def unread(self) -> list[str]:
        """Return the notes that could not be read, whose links are therefore unknown."""
        sql = "SELECT path FROM notes WHERE doubt NOT NULL AND problem NOT NULL ORDER BY path"
        return [path for (path,) in self._index.select(sql)]

    def with_queries(self) -> list[str]:
        """Return the files that hold a base or another query, which can name files in ways that are not links."""
        return [path for (path,) in self._index.select("SELECT path FROM notes WHERE has_query")]

    def _mentions(self, condition: str, *parameters: str) -> list[Mention]:
        return [
            Mention(*row) for row in self._index.select(f"{_LINKS} {condition} ORDER BY path, position", *parameters)
        ]
