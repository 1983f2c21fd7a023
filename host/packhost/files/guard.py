"""The one guard. A closed file holds secrets, so no tool uses it; a protected one runs code, so no tool changes it.

Paths are compared in their folded spelling on every system: refusing too much on one beats too little on another.
"""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from packhost.files import names
from packhost.files.names import compile_patterns, fold
from packhost.files.repositories import GitPlaces
from packhost.hooks import Mount

GIT = "git's internals, config or hooks"
HOST = "the host's config, state, environment or scripts"
CLIENT = "an MCP client's config"

_PRIVATE_KEY = re.compile(rb"\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY")


class Guard:
    def __init__(self, mount: Mount, roots: Sequence[Path], open_files: Sequence[str]) -> None:
        self._mount, self._roots = mount, tuple(roots)
        self._private = (fold(os.path.realpath(mount.state_folder)), fold(os.path.realpath(mount.cache_folder)))
        self._closed = compile_patterns(names.CREDENTIALS)
        self._opened = compile_patterns([*names.HARMLESS, *open_files])
        by_name = {GIT: names.GIT_FILES, HOST: names.HOST_FILES, CLIENT: names.CLIENT_FILES}
        self._protected = {kind: compile_patterns(patterns) for kind, patterns in by_name.items()}
        self._git = GitPlaces()

    def is_closed(self, path: str | Path) -> bool:
        folded = fold(str(path))
        if folded.startswith(self._private):
            return True
        return bool(self._closed.search(folded) or _is_private_key(str(path))) and not self._opened.search(folded)

    def protector(self, top: Path) -> Callable[[Path], str | None]:
        """A quick function that names what protects `top`, or a path under it, as things stand now."""
        host, linked = _real_places(tuple(self._mount.host_paths()), self._roots, second=int(time.monotonic()))
        places = {GIT: tuple(map(fold, self._git.around(top))), HOST: host, CLIENT: linked}

        def protection(path: Path) -> str | None:
            folded = fold(str(path))
            for kind, pattern in self._protected.items():
                if pattern.search(folded) or folded.startswith(places[kind]):
                    return kind
            return None

        return protection


@lru_cache(maxsize=8)
def _real_places(
    host_paths: tuple[Path, ...], roots: tuple[Path, ...], second: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The host's paths and clients' configs, and where they lead. That is slow to learn, so it is kept for a second."""

    def places(paths: Sequence[Path]) -> tuple[str, ...]:
        return tuple({fold(form) for path in paths for form in (str(path), os.path.realpath(path))})

    def everywhere(files: list[str]) -> list[Path]:
        return [folder / file for folder in (Path.home(), *roots) for file in files]

    return places([*host_paths, *everywhere(names.HOST_FILES)]), places(everywhere(names.LINKABLE_FILES))


def _is_private_key(path: str) -> bool:
    if os.path.splitext(path)[1].lower() in names.KEY_SUFFIXES and os.path.isfile(path):  # noqa: PTH113, PTH122
        with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return bool(_PRIVATE_KEY.match(file.read(64)))
    return False
