"""Listings on disk, so that listing a pack does not start it. Several hosts may share the folder."""

import hashlib
import json
import logging
from functools import cache
from importlib.metadata import version
from pathlib import Path

from packhost.files import write_private
from packhost.folders import cache_folder
from packhost.packs.link import Listing

logger = logging.getLogger(__name__)


class CachedListing:
    def __init__(self, identity: object) -> None:
        # Hashed, because settings hold secrets.
        key = json.dumps([_versions(), identity], sort_keys=True, default=str)
        self._file = cache_folder() / "listings" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"

    def load(self) -> Listing | None:
        """None when it is missing, damaged or outdated."""
        try:
            listing = Listing(**json.loads(self._file.read_bytes()))
            fresh = all(Path(file).stat().st_mtime_ns == time for file, time in listing.made_from.items())
        except (OSError, ValueError, TypeError):
            return None
        return listing if fresh else None

    def save(self, listing: Listing) -> None:
        try:
            write_private(self._file, json.dumps(vars(listing)).encode())
        except OSError as error:
            logger.info("The listing could not be cached: %s", error)


@cache
def _versions() -> list[str]:
    return [version("packhost"), version("mcp")]
