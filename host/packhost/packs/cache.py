"""Listings on disk, so that listing a pack does not start it.

Several hosts may share the folder. Nothing here fails: without the cache, a pack is simply started.
"""

import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from packhost.errors import PackhostError
from packhost.files import write_private
from packhost.folders import cache_folder
from packhost.packs.link import Listing, Source, modification_times


class CachedListing:
    def __init__(self, source: Source) -> None:
        self._source = source

    def load(self) -> Listing | None:
        """None when it is missing, damaged or outdated."""
        try:
            listing = Listing(**json.loads(self._file(".json").read_bytes()))
            return listing if modification_times(listing.made_from) == listing.made_from else None
        except (OSError, ValueError, TypeError, PackhostError):
            return None

    def save(self, listing: Listing) -> None:
        with suppress(OSError, PackhostError):
            write_private(self._file(".json"), json.dumps(vars(listing)).encode())
            self._file(".letdown").unlink()

    def note_letdown(self) -> None:
        """Remember that the pack failed or was too slow, so that no later list waits for it."""
        with suppress(OSError, PackhostError):
            write_private(self._file(".letdown"), b"")

    def has_let_down(self) -> bool:
        with suppress(OSError, PackhostError):
            return self._file(".letdown").exists()
        return False

    def _file(self, suffix: str) -> Path:
        # Hashed, because settings hold secrets.
        key = json.dumps([_versions(), self._source.identity()], sort_keys=True, default=str)
        return cache_folder() / "listings" / f"{hashlib.sha256(key.encode()).hexdigest()}{suffix}"


@cache
def _versions() -> list[str]:
    return [version("packhost"), version("mcp")]
