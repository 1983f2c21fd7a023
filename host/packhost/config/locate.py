"""Finds the config: one file that is named, or else the user's file with a project's trusted file on top of it."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from packhost.config.config import Config, build_config, default_config, inherits, parse_config
from packhost.config.layers import Layer
from packhost.config.toml import parse_toml
from packhost.errors import ConfigError
from packhost.folders import config_folder
from packhost.projects import can_be_project
from packhost.session import Session
from packhost.state.trust import is_trusted

FILE_NAME = "mcp.toml"
MAX_BYTES = 1024 * 1024


def user_config_file() -> Path:
    return config_folder() / FILE_NAME


def named_config_file(session: Session, given: Path | None) -> Path | None:
    named = given or session.environment.get("PACKHOST_CONFIG")
    return session.locate(named) if named else None


def project_config_files(session: Session) -> list[Path]:
    """Return the places where a project's file may be, from the project upward. The home folder ends the search."""
    start = session.project or session.folder
    above = takewhile(lambda folder: can_be_project(folder, session.environment), start.parents)
    users = config_folder().resolve()
    return [folder / FILE_NAME for folder in (start, *above) if folder.resolve() != users]


def nearest_project_config(session: Session) -> Path | None:
    """Return the nearest of the project's files that exists, whether or not it is trusted."""
    return next(filter(Path.is_file, project_config_files(session)), None)


def load_config(session: Session, given: Path | None = None) -> Config:
    if file := named_config_file(session, given):
        return parse_config(session, file, read_config_file(file))

    notice = None
    for local in filter(Path.is_file, project_config_files(session)):
        try:
            # Read once, so that the bytes that were trusted are the bytes that are used.
            content = read_config_file(local)
        except ConfigError as error:
            notice = notice or str(error)
            continue
        if is_trusted(local, content):
            return replace(parse_project_config(session, local, content), notice=notice)
        notice = notice or (
            f"{local} is ignored: it can start programs, and it is new or has changed since it was trusted. "
            "Read it, then run `packhost trust` in its folder."
        )
    users = _user_layers()
    return replace(build_config(session, users) if users else default_config(session), notice=notice)


def parse_project_config(session: Session, file: Path, content: bytes) -> Config:
    """Return the config that a project's file gives on top of the user's."""
    layer = Layer(file, parse_toml(file, content))
    is_users = file.parent.resolve() / file.name == config_folder().resolve() / FILE_NAME
    below = _user_layers() if not is_users and inherits(session, layer) else []
    return build_config(session, [*below, layer])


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


def _user_layers() -> list[Layer]:
    file = user_config_file()
    return [Layer(file, parse_toml(file, read_config_file(file)))] if file.exists() else []
