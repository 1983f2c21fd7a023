"""mcp.lock: the definitions that the user has accepted, and the pins of the servers that came from the store.

The two parts are independent. Once definitions are locked, any others are held back from the model. A pin holds back
nothing.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from packhost.calls import Json
from packhost.errors import ConfigError
from packhost.files import write_atomically
from packhost.versions import json_digest

LOCK_NAME = "mcp.lock"
REMOTE = "remote"
"""The package of a pin whose server has a URL."""


class LockedPack(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: str | None = None
    """None for a pack that the lock does not name."""
    instructions: str | None = None
    tools: dict[str, Json] = {}
    prompts: dict[str, Json] = {}
    templates: dict[str, Json] = {}


class Pin(BaseModel):
    """One version of a server from the store."""

    model_config = ConfigDict(frozen=True)

    package: str
    """The same as `pinned` in its table."""
    contents: Json = {}
    """The exact versions and the hashes of all that it installs, in a form that depends on the kind of package."""
    program: str = ""
    source: str = ""
    """The address or the path of a bundle."""
    checks: dict[str, str] = {}
    """The verdict of each check when it was pinned."""
    registry: str = ""
    server: str = ""
    """Its name in the registry, if it came from one."""
    server_version: str = ""
    repository: str = ""
    answers: dict[str, list[str]] = {}
    """The user's settings, for the next version. A secret is only referred to."""
    keys: Json = {}
    """The keys that the store wrote in its table, by which an update tells what the user has changed since."""

    @property
    def digest(self) -> str:
        return json_digest([self.package, self.contents, self.program])


class Lock(BaseModel):
    model_config = ConfigDict(frozen=True)

    packs: dict[str, LockedPack] | None = None
    """None if no definitions are locked."""
    pins: dict[str, list[Pin]] = {}
    """Each server's version in use, and the one before it. The table decides which is which."""

    def pin_of(self, namespace: str, table: Json) -> Pin | None:
        package = table.get("pinned") or ("url" in table and REMOTE)
        return next((pin for pin in self.pins.get(namespace, ()) if pin.package == package), None)

    def with_pins(self, name: str, pins: list[Pin], definitions: dict[str, LockedPack] | None = None) -> "Lock":
        """Return a lock with one server's pins replaced. Definitions are added only to a lock that has some."""
        packs = None if self.packs is None else self.packs | (definitions or {})
        return Lock(packs=packs, pins={each: kept for each, kept in (self.pins | {name: pins}).items() if kept})

    def as_bytes(self) -> bytes:
        """Return the file's content. It is sorted, indented and ASCII, so that a diff of it can be read."""
        # Format 1 where it will do, since a teammate may have an older release.
        lock = {"format": 1, **self.model_dump(exclude={"pins"})}
        if self.pins:
            lock |= {"format": 2, **self.model_dump(include={"pins"}, exclude_defaults=True)}
        return json.dumps(lock, indent=2, sort_keys=True).encode() + b"\n"


class _LockFile(Lock):
    format: Literal[1, 2]
    packs: dict[str, LockedPack] | None

    @model_validator(mode="after")
    def _has_definitions(self) -> Self:
        if self.format == 1 and self.packs is None:
            raise ValueError("format 1 always locks definitions")
        return self


def lock_beside(config_file: Path) -> Path:
    return config_file.with_name(LOCK_NAME)


def read_lock(config_file: Path) -> Lock:
    """Return the lock, which is empty if there is no file. A damaged one raises: ignoring it would allow all."""
    file = lock_beside(config_file)
    try:
        read = _LockFile.model_validate(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return Lock()
    except (OSError, ValueError, RecursionError) as error:
        reason = "it is not a lock of format 1 or 2" if isinstance(error, ValidationError) else error
        raise ConfigError(f"{file}: {reason}. Restore it, or delete it and run `packhost lock`.") from None
    return Lock(packs=read.packs, pins=read.pins)


def change_lock(config_file: Path, change: Callable[[Lock], Lock]) -> None:
    """Change the lock beside a config, as it is now. A lock with nothing left in it is deleted."""
    from packhost.state.edits import edit_lock  # Not at every launch.

    with edit_lock(file := lock_beside(config_file).resolve()):
        if (new := change(old := read_lock(config_file))) == old:
            return
        if new == Lock():
            file.unlink()
        else:
            write_atomically(file, new.as_bytes())
