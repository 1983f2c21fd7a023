"""Finds a client's file, and the client of a file."""

import os
import sys
from pathlib import Path

from packhost.clients.jsonc import JsonDocument
from packhost.clients.table import CLIENTS, OTHER, Client
from packhost.config.edit import Document, TomlDocument


def user_file(client: Client) -> Path | None:
    """None for a client whose servers are entered in its own window."""
    candidates = [file for place in client.files for file in _files_at(place)]
    return next(filter(Path.exists, candidates), candidates[-1]) if candidates else None


def project_files(client: Client) -> list[Path]:
    """Those of the working folder. In the home folder, some have the same name as the user's own."""
    found = sorted(Path.cwd().glob(client.project_file)) if client.project_file else []
    users = user_file(client)
    return [file for file in found if file.is_file() and not (users and users.resolve() == file.resolve())]


def read_document(file: Path) -> Document:
    return (TomlDocument if file.suffix.lower() == ".toml" else JsonDocument).read(file)


def identify(document: Document) -> tuple[Client, Path | None]:
    """Whose file this is, and the project that it belongs to, if any."""
    file = document.file
    for client in CLIENTS.values():
        if (users := user_file(client)) and users.resolve() == file.resolve():
            return client, None
    for client in CLIENTS.values():
        if client.project_file and file.match(client.project_file):
            return client, file.parents[client.project_file.count("/")]
    # A copy, or the file of a client that is not in the table.
    keys = [key for key in document.data if key in {client.key for client in CLIENTS.values()}]
    if keys and OTHER.key not in keys:
        return next(client for client in CLIENTS.values() if client.key == keys[0]), None
    return OTHER, None


def _files_at(place: str) -> list[Path]:
    choices, _, rest = place.removeprefix("{").partition("}/")
    for choice in choices.split("|"):
        name, _, below = choice.partition("/")
        if folder := _folder(name):
            return sorted((folder / below).glob(rest)) if "*" in rest else [folder / below / rest]
    return []


def _folder(name: str) -> Path | None:
    match name:
        case "home":
            return Path.home()
        case "xdg":
            return _folder("XDG_CONFIG_HOME") or Path.home() / ".config"
        case "apps" if sys.platform == "darwin":
            return Path.home() / "Library/Application Support"
        case "apps":
            return _folder("APPDATA") or _folder("xdg")
        case "APPDATA" | "LOCALAPPDATA" if os.name != "nt":
            return None  # WSL can inherit these.
        case _:
            return Path(value).absolute() if (value := os.environ.get(name)) else None
