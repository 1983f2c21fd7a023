"""Storing, removing and listing the secrets that a config refers to."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Self

from packhost.config.config import Config
from packhost.config.values import stored_secrets_in
from packhost.errors import ConfigError, NotFound, did_you_mean
from packhost.session import Session
from packhost.state import keyring
from packhost.state.secrets import read_secret, secret_file, secret_names, write_secret


@dataclass(frozen=True)
class StoredSecret:
    """A secret's place: the keyring if it has a service, and otherwise a private file."""

    session: Session = field(compare=False)
    service: str
    name: str

    @classmethod
    def named(cls, session: Session, text: str) -> Self:
        if not (match := re.fullmatch(r"([^}=]+)/([^}/=]+)|(\w[\w-]*)", text)):
            raise ConfigError(
                "Name a secret as SERVICE/NAME for the keyring, or as one word for a private file. "
                "Its value is never given on the command line."
            )
        return cls(session, match[1] or "", match[2] or match[3])

    def __str__(self) -> str:
        return f"{self.service}/{self.name}" if self.service else self.name

    @property
    def reference(self) -> str:
        """How a config refers to it."""
        return f"${{{'keyring' if self.service else 'secret'}:{self}}}"

    @property
    def place(self) -> str:
        return "the keyring" if self.service else "a file that only you can read"

    def exists(self) -> bool:
        value = keyring.read(self.session, self.service, self.name) if self.service else read_secret(self.name)
        return value is not None

    def require(self) -> None:
        if not self.exists():
            raise NotFound(f'No secret named "{self}" is stored.{did_you_mean(str(self), _written_names())}')

    def store(self, value: str) -> None:
        if not value.strip():
            raise ConfigError("The value is empty, so nothing was stored.")
        if "\0" in value:
            raise ConfigError("The value holds a NUL character, so nothing was stored. Give it as UTF-8 text.")
        if self.service:
            keyring.write(self.session, self.service, self.name, value)
        else:
            write_secret(self.name, value)

    def remove(self) -> None:
        if self.service:
            keyring.remove(self.session, self.service, self.name)
        else:
            secret_file(self.name).unlink()


def storing_secrets(values: Mapping[str, str]) -> ExitStack:
    """Store new secrets for a trial, and return the stack that removes them again."""
    with ExitStack() as undo:
        for name, value in values.items():
            write_secret(name, value)
            undo.callback(secret_file(name).unlink, missing_ok=True)
        return undo.pop_all()


def known_secrets(config: Config | None) -> dict[str, list[str]]:
    """Return the name of each secret that was stored or that the config refers to, with the packs that use it."""
    users: dict[str, list[str]] = {name: [] for name in _written_names()}
    for table in [*config.packs.values(), *config.hooks] if config else ():
        for name in stored_secrets_in(table.own_keys):
            users.setdefault(name, []).append(table.namespace)
    return dict(sorted(users.items()))


def _written_names() -> Iterator[str]:
    yield from keyring.written_names()
    yield from secret_names()
