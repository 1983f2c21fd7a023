"""Notices when the config is saved. Looking at a few files now and then works on every system and file share."""

import time
from pathlib import Path

from packhost.config.config import Config
from packhost.config.locate import FILE_NAME, load_config, user_config_file
from packhost.config.lock import lock_beside
from packhost.config.trust import trust_folder
from packhost.errors import ConfigError
from packhost.launch import file_version

SETTLING = 0.1


class ConfigWatcher:
    def __init__(self, given: Path | None, in_use: Path | None) -> None:
        """`given` is the `--config` option, and `in_use` the file that the host started with."""
        self._given, self._in_use = given, in_use
        self._seen: object = None

    def saved(self) -> Config | None:
        """The config, if it may have changed since the last look. A broken one raises `ConfigError`. This blocks."""
        if (current := self._look()) == self._seen:
            return None
        # Editors empty or remove a file on their way to saving it.
        while current != self._seen:
            self._seen = current
            time.sleep(SETTLING)
            current = self._look()

        config, in_use = load_config(self._given), self._in_use
        # A file that is gone or no longer trusted must not hand its roots to some other config.
        if in_use and config.file != in_use and (config.notice or not in_use.exists()):
            raise ConfigError(config.notice or f"{in_use} is gone.")
        self._in_use = config.file
        return config

    def _look(self) -> object:
        return [file_version(path) for path in deciding_paths(self._in_use)]


def deciding_paths(in_use: Path | None) -> list[Path]:
    """All that decides which config is loaded, and what it says."""
    own = [in_use, lock_beside(in_use)] if in_use else []
    return [*own, Path(FILE_NAME).absolute(), user_config_file(), trust_folder()]
