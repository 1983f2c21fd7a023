"""Gives each file one path, so that comparing two real paths tells whether they are the same place.

`os.path.realpath` is not enough. Where a filesystem ignores case or Unicode form, as a Mac's does, it keeps each name
as it was typed. The fast launch uses this module, so it imports little.
"""

# ruff: noqa: PTH118, PTH208 (every path of every call passes here, and strings are much quicker than `Path` objects)

import os
import re
import time
import unicodedata
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_LARGE_FOLDER = 1000
_ASCII_SWAP = {code: code ^ 32 for code in (*range(65, 91), *range(97, 123))}


def real_path(path: str | Path) -> Path:
    """Return a path with its links resolved and its names spelt as the disk has them. It need not exist."""
    return Path(stored_spelling(os.path.realpath(without_device_prefix(str(path)))))


def stored_spelling(path: str, known: Container[str] = ()) -> str:
    """Return an absolute path with each name that exists spelt as its folder lists it. No link is resolved.

    `known` holds real paths, such as the roots, whose spelling needs no second look.
    """
    names: list[str] = []
    while path not in known:
        folder, name = os.path.split(path)
        if not name:
            break
        names.append(_stored_name(folder, name) if _has_other_spellings(folder, name) else name)
        path = folder
    return os.path.join(path, os.sep.join(reversed(names))) if names else path


def caseless(name: str) -> str:
    """Return a form of a name that is the same whatever its case and Unicode form."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def with_separator(folder: str | Path) -> str:
    """Return the text that each path inside a folder starts with."""
    return str(folder).rstrip(os.sep) + os.sep


def without_device_prefix(path: str, *, windows: bool = os.name == "nt") -> str:
    r"""Return the usual form of a path such as `\\?\C:\work`, which programs written in Rust give on Windows."""
    prefix = re.match(r"(?i)[/\\]{2}\?[/\\](?:(?=[a-z]:)|(UNC)(?=[/\\]))", path) if windows else None
    return ("\\" if prefix[1] else "") + path[prefix.end() :] if prefix else path


def with_device_prefix(path: str) -> str:
    """Return the form of a normal, absolute Windows path that may be of any length and hold any name."""
    if path.startswith("\\\\"):
        return path if path[2:4] == "?\\" else rf"\\?\UNC{path[1:]}"
    return rf"\\?\{path}"


def _has_other_spellings(folder: str, name: str) -> bool:
    """Whether a name and another spelling of it both exist. Where case matters, this spares listing the folder."""
    others = {name.swapcase()} if name.isascii() else {name.translate(_ASCII_SWAP), name.upper(), name.lower()}
    if not name.isascii():
        others |= {unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)}
    others.discard(name)
    prefix = with_separator(folder)
    for other in others:
        if os.path.lexists(prefix + other):
            return os.path.lexists(prefix + name)
    return False


def _stored_name(folder: str, name: str) -> str:
    # A batch asks about every file of a folder in turn, so a long listing is trusted until the next second.
    if name in (recent := _recent_listing(folder, int(time.monotonic()))):
        return name
    with suppress(OSError):
        names = os.listdir(folder)
        if len(names) > _LARGE_FOLDER:
            recent.update(names)
        if name in names:
            return name
        wanted = caseless(name)
        if len(alike := [other for other in names if caseless(other) == wanted]) == 1:
            return alike[0]
        status = os.lstat(os.path.join(folder, name))  # It may be a short name, such as `PROGRA~1`.
        for other in alike or names:
            with suppress(FileNotFoundError):
                if os.path.samestat(status, os.lstat(os.path.join(folder, other))):
                    return other
    return name


@lru_cache(maxsize=32)
def _recent_listing(folder: str, second: int) -> set[str]:
    return set()
