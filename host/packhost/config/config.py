"""A config that has been read and checked."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from packhost.calls import HOST_NAMESPACE, Json
from packhost.config.lock import LockedPack, read_lock
from packhost.config.model import ConfigFile, HostConfig, HttpConfig, PackConfig
from packhost.config.problems import invalid, problem_at
from packhost.config.rules import Rules
from packhost.config.toml import parse_toml
from packhost.config.values import anchor_paths, expand, variables_in, with_overrides
from packhost.errors import ConfigError, did_you_mean
from packhost.masking import note_secret, note_setting
from packhost.spotting import secrets_in

Settings = TypeVar("Settings", bound=BaseModel)

SOURCE_KEYS = ("script", "command", "url")
"""Keys that make a table with no `use` something other than an installed pack."""
DEFAULT_PACKS = {"fs": {"use": "filesystem"}, "git": {}, "notes": {}, "browser": {"use": "playwright-browser"}}


@dataclass(frozen=True)
class PackTable:
    """One enabled `[packs.NAME]` table. A mistake in a pack's own keys stops that pack alone."""

    namespace: str
    use: str
    """The entry point, or a source key in angle brackets, such as `<command>`."""
    own_keys: Json = field(default_factory=dict)
    file: Path | None = None
    prefix: bool = True
    timeout: float = HostConfig().timeout
    idle_timeout: float | None = None
    max_result_tokens: int = 0
    rules: Rules = Rules()  # noqa: RUF009
    locked: LockedPack | None = None
    """None when there is no lock. A pack that the lock does not name has an empty one."""

    def holds_back(self, kind: str, definition: Json) -> bool:
        """Whether this item of `tools` or `prompts` is new or has changed since the lock was written."""
        return self.locked is not None and getattr(self.locked, kind).get(definition["name"]) != definition

    def runs_as(self, other: "PackTable") -> bool:
        """Whether a pack that runs under one table can go on under the other with no restart."""
        return (self.use, self.own_keys, self.file) == (other.use, other.own_keys, other.file)

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return self.file.parent if self.file else Path.cwd()

    def refuse_misspelt_source(self) -> None:
        """For a table whose name is no installed pack's."""
        for key in self.own_keys:
            if suggestion := did_you_mean(key, ("use", *SOURCE_KEYS)):
                raise ConfigError(problem_at(self.file, ("packs", self.namespace, key), f"unknown key.{suggestion}"))

    def fingerprint(self) -> object:
        """Differs when the pack's settings do. Finding it does not open the keyring."""
        return [self.own_keys, {name: os.environ.get(name) for name in variables_in(self.own_keys)}, Path.home()]

    def values(self) -> Json:
        """The pack's own keys, with their variables expanded."""
        values: Json = expand(self.own_keys, self.file, ("packs", self.namespace))
        note_setting("", values)
        return values

    def settings(self, model: type[Settings]) -> Settings:
        extra = model.model_config.get("extra")
        try:
            settings = model.model_validate(self.values(), extra=None if extra == "allow" else "forbid")
        except ValidationError as error:
            raise invalid(error, model, self.file, ("packs", self.namespace), PackConfig.model_fields) from None
        return anchor_paths(settings, self.folder)


@dataclass(frozen=True)
class Config:
    file: Path | None
    host: HostConfig
    http: HttpConfig
    packs: dict[str, PackTable]
    """The enabled packs, in the file's order."""
    variables: set[str]
    """The environment variables that it names."""
    notice: str | None = None
    """Why a file that was found is not the one in use."""


def parse_config(file: Path, content: bytes) -> Config:
    return _from_tables(file, parse_toml(file, content))


def default_config() -> Config:
    return _from_tables(None, {"packs": DEFAULT_PACKS})


def _from_tables(file: Path | None, tables: Json) -> Config:
    tables = with_overrides(tables)
    _note_written_secrets(tables.get("packs"))
    try:
        checked = ConfigFile.model_validate(_expand_host_keys(tables, file))
    except ValidationError as error:
        raise invalid(error, ConfigFile, file) from None
    for reserved in ("", HOST_NAMESPACE):
        if reserved in checked.packs:
            raise ConfigError(problem_at(file, ("packs", reserved), "a pack cannot have this name. Rename the table."))
    lock = read_lock(file) if file else None
    packs = {
        name: _pack_table(name, pack, checked.host, file, None if lock is None else lock.get(name, LockedPack()))
        for name, pack in checked.packs.items()
        if pack.enabled
    }
    return Config(file, checked.host, checked.http, packs, variables_in(tables))


def _pack_table(
    name: str, pack: PackConfig, host: HostConfig, file: Path | None, locked: LockedPack | None
) -> PackTable:
    own_keys = pack.model_extra or {}
    kinds = [kind for kind in SOURCE_KEYS if kind in own_keys]
    if len(kinds) > 1 and not pack.use:
        raise ConfigError(problem_at(file, ("packs", name), f"give only one of {' and '.join(kinds)}."))
    use = pack.use or (f"<{kinds[0]}>" if kinds else name)
    return PackTable(
        name,
        use,
        own_keys,
        file,
        pack.prefix,
        timeout=pack.timeout or host.timeout,
        idle_timeout=pack.idle_timeout or host.idle_timeout,
        max_result_tokens=host.max_result_tokens if pack.max_result_tokens is None else pack.max_result_tokens,
        rules=Rules(pack.allow, pack.deny, pack.ask, pack.show, pack.read_only),
        locked=locked,
    )


def _note_written_secrets(packs: object) -> None:
    """A tool may read the config, so those of a table that is disabled or wrong are masked too."""
    for name, secret in secrets_in(packs):
        if "${" not in secret and not secret.startswith("~/"):
            note_secret(name, secret)


def _expand_host_keys(tables: Json, file: Path | None) -> Json:
    expanded = tables | {name: expand(tables[name], file, (name,)) for name in ("host", "http") if name in tables}
    if isinstance(packs := tables.get("packs"), dict):
        expanded["packs"] = dict(packs)
        for name, table in packs.items():
            if isinstance(table, dict):
                ours = {key: table[key] for key in PackConfig.model_fields if key in table}
                expanded["packs"][name] = table | expand(ours, file, ("packs", name))
    return expanded
