"""What the tools share, and how they word paths, sizes and long answers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packhost import PackhostError
from packhost.files import Change, History, Roots, missing

MAX_REPLY = 30_000
"""Characters, not counting a closing note."""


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


def page(lines: Sequence[str], offset: int = 0, *, rest: str | None = None) -> str:
    """As many lines from `offset` as a reply holds. `rest` says how to get the others, if not by offset."""
    if offset >= len(lines) > 0:
        raise PackhostError(f"The offset {offset} is past the last of {len(lines)} results.")
    end, room = offset, MAX_REPLY
    while end < len(lines) and (room := room - len(lines[end]) - 1) >= 0:
        end += 1
    note = [f"[{len(lines) - end:,} more. {rest or f'Go on with offset={end}.'}]"] if end < len(lines) else []
    return "\n".join([*lines[offset:end], *note])


def word_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000 or unit == "GB":
            break
        size /= 1000
    return f"{size:.{0 if unit == 'B' else 1}f} {unit}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
