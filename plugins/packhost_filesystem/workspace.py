"""What the tools share, and how they word paths, sizes and long answers."""

import codecs
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from packhost import PackhostError, page_size
from packhost.files import Change, History, Roots, missing

T = TypeVar("T")

MAX_REPLY = 30_000
"""Bytes of UTF-8, as the host counts, without a closing note. By default the host cuts at 40,000."""


@dataclass(frozen=True, slots=True)
class Workspace:
    roots: Roots
    history: History
    search_seconds: float

    def folder(self, path: str) -> Path:
        real = self.roots.resolve(path)
        if not real.is_dir():
            raise PackhostError(f"{path} is a file, not a folder.") if real.exists() else missing(real)
        return real

    def show(self, path: str | Path) -> str:
        """The shortest form of an absolute path that a tool takes back."""
        first = str(self.roots.folders[0])
        shown = "." if str(path) == first else str(path).removeprefix(first.rstrip(os.sep) + os.sep)
        return (f"./{shown}" if shown.startswith("~") else shown).replace(os.sep, "/")


def receipt(change: Change) -> str:
    return f"Undo id: {change.id}" if change.undoable else "This was permanent: it cannot be undone."


def page(items: Sequence[T], offset: int = 0, word: Callable[[T], str | None] = str, *, rest: str | None = None) -> str:
    """As many items from `offset` as a reply holds, a line each. `word` gives None for one that must not show."""
    if offset >= len(items) > 0:
        raise PackhostError(f"The offset {offset} is past the last of {len(items)} results.")
    lines, room = [], page_size(MAX_REPLY)
    for index in range(offset, len(items)):
        if line := word(items[index]):
            if (room := room - bytes_in(line) - 1) < 0:
                lines.append(f"[{len(items) - index:,} more. {rest or f'Go on with offset={index}.'}]")
                break
            lines.append(line)
    return "\n".join(lines)


def bytes_in(text: str) -> int:
    """A lone surrogate counts as the U+FFFD that is sent for it."""
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def fitting(text: str, room: int) -> str:
    """The longest start of `text` that takes at most `room` bytes."""
    data = text[:room].encode(errors="surrogatepass")[:room]
    return codecs.getincrementaldecoder("utf-8")("surrogatepass").decode(data)


def word_size(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
