"""Which file a link means."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable

from packhost_notes.names import SUFFIX, key, name_of


class Resolver:
    """Obsidian's rules: case is ignored, `.md` is optional, and any tail of a path will do."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[name_of(path)].append(path)

    def resolve(self, target: str, source: str, is_wikilink: bool) -> str | None:
        """The file that `target` means when it is written in the note at `source`."""
        if not target:
            return source
        if target.startswith("/"):
            return self.exactly(target[1:])
        nearby = beside(source, target)
        if is_relative(target):
            return self.exactly(nearby)
        # A Markdown link starts at its own folder first, as it does in every other program.
        if found := (not is_wikilink and self.exactly(nearby)) or self.exactly(target):
            return found
        folder = source[: source.rfind("/") + 1]
        return min(
            self.ending_in(target), key=lambda path: (not path.startswith(folder), len(path), path), default=None
        )

    def exactly(self, target: str) -> str | None:
        """The file whose whole path this is. Of two that differ in case alone, the one spelt the same."""
        wanted = (key(target), key(target) + SUFFIX)
        found = [path for path in self._named(target) if key(path) in wanted]
        return min(found, key=lambda path: (not path.startswith(target), len(path), path), default=None)

    def ending_in(self, target: str) -> list[str]:
        tails = (f"/{key(target)}", f"/{key(target)}{SUFFIX}")
        return [path for path in self._named(target) if f"/{key(path)}".endswith(tails)]

    def _named(self, target: str) -> list[str]:
        return self._by_name.get(name_of(target), [])


def is_relative(target: str) -> bool:
    return target.startswith(("./", "../"))


def beside(source: str, target: str) -> str:
    """The path that `target` spells out when it starts at the folder of `source`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), target))
