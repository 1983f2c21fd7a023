"""The tables of mcp.toml that configure a pack or a stage."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import BaseModel, ValidationError

from packhost import Json, did_you_mean
from packhost.apps import has_view, without_view
from packhost.config.layers import SANDBOX_KEY, SOURCE_KEYS, confines
from packhost.config.lock import LockedPack, Pin
from packhost.config.model import HostConfig, PackConfig
from packhost.config.problems import Origin
from packhost.config.rules import ToolRules
from packhost.config.values import (
    NO_PROJECT,
    anchor_paths,
    expand,
    keys_needing_project,
    mentions_project,
    variables_in,
)

Settings = TypeVar("Settings", bound=BaseModel)

BYTES_PER_TOKEN = 4
MIN_BUDGET = 1000


class PackKind(StrEnum):
    """How a pack is run. A table with no `use` has the kind whose name is one of its keys, or else is installed."""

    INSTALLED = "installed"
    SCRIPT = "script"
    COMMAND = "command"
    URL = "url"
    PINNED = "pinned"
    HOST = "host"


@dataclass(frozen=True)
class Table:
    """A `[hooks.NAME]` table, and the base of a pack's. Its own keys are checked only when its plugin loads."""

    section: ClassVar[str] = "hooks"
    host_keys: ClassVar[Collection[str]] = ()

    namespace: str
    origin: Origin
    own_keys: Json = field(default_factory=dict)

    @cached_property
    def project(self) -> Path | None:
        """The project that the table's values depend on, if they do."""
        return self.origin.session.project if mentions_project(self.own_keys) else None

    @cached_property
    def missing_project(self) -> str | None:
        """Why the table cannot be used, if it needs a project and there is none."""
        if self.origin.session.project:
            return None
        key = next(keys_needing_project(self.own_keys, (self.section, self.namespace)), None)
        return str(self.origin.error(key, NO_PROJECT)) if key else None

    def fingerprint(self) -> object:
        """Return a value that differs when the settings do. This does not open the keyring."""
        variables = {name: self.origin.session.environment.get(name) for name in variables_in(self.own_keys)}
        overlay = [self.origin.overlay, sorted(map(str, self.origin.overlay_keys))]
        return [self.own_keys, variables, Path.home(), self.project, overlay]

    def values(self) -> Json:
        """Return the table's own keys with their variables expanded, and add their credentials to the secrets."""
        values: Json = expand(self.own_keys, self.origin, (self.section, self.namespace))
        self.origin.session.secrets.add_setting("", values)
        return values

    def own_values(self) -> Json:
        """Return the values without those that the host reads itself."""
        return {key: value for key, value in self.values().items() if key not in self.host_keys}

    def settings(self, model: type[Settings]) -> Settings:
        extra = model.model_config.get("extra")
        try:
            settings = model.model_validate(self.own_values(), extra=None if extra == "allow" else "forbid")
        except ValidationError as error:
            raise self.origin.invalid(error, model, (self.section, self.namespace), self.host_keys) from None
        return anchor_paths(settings, self.origin.folder_of, (self.section, self.namespace))


@dataclass(frozen=True)
class PackTable(Table):
    """One enabled `[packs.NAME]` table. A mistake in a pack's own keys stops that pack alone."""

    section = "packs"
    host_keys = (*PackConfig.model_fields, SANDBOX_KEY)

    kind: PackKind = PackKind.INSTALLED
    use: str = ""
    """The entry point of an installed pack."""
    prefix: bool = True
    timeout: float = HostConfig().timeout
    idle_timeout: float | None = None
    max_result_tokens: int = 0
    rules: ToolRules = ToolRules()  # noqa: RUF009
    locked: LockedPack | None = None
    """The pack's part of the lock. It is None when there is no lock, and empty when the lock does not name the pack."""
    pin: Pin | None = None
    """What the lock says of its package, if it came from the store."""

    @property
    def is_confined(self) -> bool:
        """Whether the pack has a sandbox. That key is among its own, since a change to it restarts the pack."""
        return confines(self.own_keys)

    @property
    def budget(self) -> int | None:
        """The bytes that one of the pack's results may take, if there is a limit."""
        return max(self.max_result_tokens * BYTES_PER_TOKEN, MIN_BUDGET) if self.max_result_tokens else None

    def holds_back(self, kind: str, definition: Json) -> bool:
        """Whether this item of `tools` or `prompts` is new or has changed since the lock was written."""
        if self.locked is None:
            return False
        accepted = getattr(self.locked, kind).get(definition["name"], {})
        return definition != accepted and not (has_view(accepted) and definition == without_view(accepted))

    def runs_as(self, other: "PackTable") -> bool:
        """Whether a pack that runs under one table can go on under the other with no restart."""
        return (self.use, self.own_keys, self.running_origin) == (other.use, other.own_keys, other.running_origin)

    @property
    def running_origin(self) -> Origin:
        """The origin as the running pack sees it. A mounted server learns of the project only through its settings."""
        if self.kind is PackKind.INSTALLED:
            return self.origin
        return replace(self.origin, session=replace(self.origin.session, project=self.project))

    def refuse_misspelt_source(self) -> None:
        """Explain a table that names no installed pack, if one of its keys is a near miss of `command` or the like."""
        for key in self.own_keys:
            if suggestion := did_you_mean(key, SOURCE_KEYS):
                raise self.origin.error((self.section, self.namespace, key), f"unknown key.{suggestion}")
