"""The locks that make commands and hosts take turns at changing a config, its lock file or a server's folder."""

import os
from pathlib import Path

from filelock import FileLock

from packhost.files.trees import digest
from packhost.folders import state_folder


def edit_lock(path: Path) -> FileLock:
    """Return the lock for a file or a folder. It lies in the state folder, so nothing is left beside the path."""
    (locks := state_folder() / "edits").mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(locks / digest(os.fsencode(path.resolve())))
