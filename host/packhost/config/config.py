"""A config that has been read and checked."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from packhost.calls import HOST_NAMESPACE, Json
from packhost.config.layers import SOURCE_KEYS, Layer, add_up
from packhost.config.lock import LockedPack, read_lock
from packhost.config.model import ConfigFile, HostConfig, HttpConfig, PackConfig
from packhost.config.problems import Origin
from packhost.config.rules import ToolRules
from packhost.config.tables import PackKind, PackTable, Table
from packhost.config.toml import parse_toml
from packhost.config.values import expand, needs_project, variables_in, with_overrides
from packhost.environment import exporting
from packhost.errors import ConfigError
from packhost.secrets.masking import Secrets
from packhost.session import Session

DEFAULT_PACKS = {"fs": {"use": "filesystem"}, "git": {}, "notes": {}, "browser": {"use": "playwright-browser"}}


@dataclass(frozen=True)
class Config:
    layers: list[Layer]
    """The files that add up to this config, with the user's before the project's."""
    session: Session
    host: HostConfig
    http: HttpConfig
    packs: dict[str, PackTable]
    """The enabled packs, in the file's order."""
    hooks: list[Table]
    """The plugins whose stages every call passes through, outermost first."""
    variables: set[str]
    """The environment variables that the file names."""
    disabled: list[str]
    """The namespaces of the packs that are not enabled."""
    notice: str | None = None
    """Why a file that was found is not the one in use."""
    is_named: bool = False
    """Whether the user named the file, so that no project's file can go on top of it."""

    @property
    def files(self) -> list[Path]:
        return [layer.file for layer in self.layers if layer.file]

    @property
    def file(self) -> Path | None:
        """The topmost file, or None for the default config."""
        return self.layers[-1].file

    def files_of(self, namespace: str) -> list[Path]:
        """Return the files that have a table for a pack."""
        return [layer.file for layer in self.layers if layer.file and namespace in layer.packs]

    def learn_secrets(self) -> None:
        """Expand every table, so that one pack's secret is masked in another's results from the start. This blocks."""
        for table in [*self.packs.values(), *self.hooks]:
            with suppress(ConfigError):  # Starting the pack reports it.
                table.values()


def parse_config(session: Session, file: Path, content: bytes) -> Config:
    """Return the config that one file gives alone."""
    return replace(build_config(session, [Layer(file, parse_toml(file, content))]), is_named=True)


def default_config(session: Session) -> Config:
    return build_config(session, [Layer(None, {"packs": DEFAULT_PACKS})])


def inherits(session: Session, layer: Layer) -> bool:
    """Whether a project's file goes on top of the user's."""
    origin, host = Origin(layer.file, session), with_overrides(layer.tables, session.environment).get("host")
    keys = {"inherit": host["inherit"]} if isinstance(host, dict) and "inherit" in host else {}
    try:
        return HostConfig.model_validate(expand(keys, origin, ("host",))).inherit
    except ValidationError as error:
        raise origin.invalid(error, HostConfig, ("host",)) from None


def build_config(session: Session, layers: list[Layer]) -> Config:
    """Check one layer, or the sum of two."""
    tables, origin = layers[0].tables, Origin(layers[0].file, session)
    if len(layers) > 1:
        tables, overlay_keys = add_up(tables, layers[1].tables)
        origin = Origin(origin.file, session, layers[1].file, overlay_keys)
    tables = with_overrides(tables, session.environment)
    _add_written_secrets(session.secrets, tables, layers)
    try:
        checked = ConfigFile.model_validate(_expand_host_keys(tables, origin))
    except ValidationError as error:
        raise origin.invalid(error, ConfigFile) from None
    for name in checked.packs.keys() & {"", HOST_NAMESPACE}:
        raise origin.error(("packs", name), "a pack cannot have this name. Rename the table.")
    for name in checked.hooks.keys() - checked.host.hooks:
        raise origin.error(("hooks", name), "this plugin is not in use. Add its name to hooks under [host].")
    origin = replace(origin, session=exporting(session, checked.host.env))
    locks = {layer.file: read_lock(layer.file) for layer in layers if layer.file}
    packs = {}
    for name, pack in checked.packs.items():
        if pack.enabled:
            own_origin = origin.of_table(("packs", name), leaving_out=PackConfig.model_fields)
            files = [own_origin.file, *([layers[-1].file] if name in layers[-1].packs else [])]
            locked = _locked(name, [locks[file].packs for file in files if file])
            table = _pack_table(name, pack, checked.host, own_origin, locked)
            packs[name] = (
                replace(table, pin=locks[own_origin.file].pin_of(name, table.own_keys)) if own_origin.file else table
            )
    hooks = [Table(name, origin.of_table(("hooks", name)), checked.hooks.get(name, {})) for name in checked.host.hooks]
    disabled = [name for name in checked.packs if name not in packs]
    return Config(layers, session, checked.host, checked.http, packs, hooks, variables_in(tables), disabled)


def _locked(name: str, locks: list[dict[str, LockedPack] | None]) -> LockedPack | None:
    """Return a pack's entry in the topmost of its files' locks that names it, or None if they have no lock."""
    present = [lock for lock in reversed(locks) if lock is not None]
    return next((lock[name] for lock in present if name in lock), LockedPack()) if present else None


def _pack_table(name: str, pack: PackConfig, host: HostConfig, origin: Origin, locked: LockedPack | None) -> PackTable:
    own_keys = pack.model_extra or {}
    kinds = [PackKind(key) for key in SOURCE_KEYS if key in own_keys and not pack.use]
    if len(kinds) > 1:
        raise origin.error(("packs", name), f"give only one of {' and '.join(kinds)}.")
    return PackTable(
        name,
        origin,
        own_keys,
        kind=kinds[0] if kinds else PackKind.INSTALLED,
        use="" if kinds else pack.use or name,
        prefix=pack.prefix,
        timeout=pack.timeout or host.timeout,
        idle_timeout=pack.idle_timeout or host.idle_timeout,
        max_result_tokens=host.max_result_tokens if pack.max_result_tokens is None else pack.max_result_tokens,
        rules=ToolRules(
            pack.allow,
            pack.deny,
            pack.ask,
            pack.show,
            pack.read_only,
            pack.allow_resources,
            pack.allow_prompts,
            untrusted=pack.untrusted,
        ),
        locked=locked,
    )


def _expand_host_keys(tables: Json, origin: Origin) -> Json:
    if not origin.session.project and "host" in tables:
        tables = tables | {"host": _without_project(tables["host"])}
    expanded = tables | {name: expand(tables[name], origin, (name,)) for name in ("host", "http") if name in tables}
    if isinstance(packs := tables.get("packs"), dict):
        expanded["packs"] = dict(packs)
        for name, table in packs.items():
            if isinstance(table, dict):
                ours = {key: table[key] for key in PackConfig.model_fields if key in table}
                expanded["packs"][name] = table | expand(ours, origin, ("packs", name))
    return expanded


def _without_project(value: object) -> object:
    """Leave out the keys that need a project, since the host must start before a client can name one."""
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if not (isinstance(item, str) and needs_project(item))}
    return {key: _without_project(item) for key, item in kept.items()}


def _add_written_secrets(secrets: Secrets, tables: Json, layers: list[Layer]) -> None:
    """Learn the secrets that are written in a config, even one that is wrong, since a tool may read the file."""
    with suppress(ValidationError, TypeError, KeyError):  # Checking the whole config reports these.
        names = HostConfig(
            **{key: tables["host"][key] for key in ("secrets", "not_secrets") if key in tables.get("host", ())}
        )
        secrets.declare(names.secrets, names.not_secrets)
    for each in [tables, *(layer.tables for layer in layers if layer.tables != tables)]:
        secrets.add_setting("", [each.get(section) for section in ("host", "packs", "hooks")], expanded=False)
