"""Chooses the config: `--config`, `PACKHOST_CONFIG`, a trusted `./mcp.toml`, the user's file, the defaults."""

import os
from dataclasses import replace
from pathlib import Path

from packhost.config.config import Config, default_config, parse_config
from packhost.config.trust import is_trusted
from packhost.errors import ConfigError
from packhost.folders import config_folder

FILE_NAME = "mcp.toml"
MAX_BYTES = 1024 * 1024


def user_config_file() -> Path:
    return config_folder() / FILE_NAME


def load_config(given: Path | None = None) -> Config:
    if named := given or os.environ.get("PACKHOST_CONFIG"):
        file = Path(named).expanduser().absolute()
        return parse_config(file, read_config_file(file))

    notice = None
    local, users = Path.cwd() / FILE_NAME, user_config_file()
    if local.is_file() and local.parent.resolve() != users.parent.resolve():
        try:
            # Read once, so that the bytes that were trusted are the bytes that are used.
            content = read_config_file(local)
        except ConfigError as error:
            notice = str(error)
        else:
            if is_trusted(local, content):
                return parse_config(local, content)
            notice = (
                f"{local} is ignored: it can start programs, and it is new or has changed since it was trusted. "
                "Read it, then run `packhost trust` in its folder."
            )
    config = parse_config(users, read_config_file(users)) if users.exists() else default_config()
    return replace(config, notice=notice)


def read_config_file(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise ConfigError(f"{file}: no such file. `packhost init` writes one.") from None
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{file}: a config may be at most {MAX_BYTES >> 20} MiB.")
    return content
