"""The keys of mcp.toml that belong to the host. A pack's own keys are checked when it loads."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

ENV_PREFIX = "PACKHOST_"
ENV_DELIMITER = "__"

Seconds = Annotated[float, Field(gt=0, le=1e7)]


class HostConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    hooks: list[str] = []
    """Installed plugins whose stages every call passes through, outermost first."""
    timeout: Seconds = 300
    """Seconds that a pack has to start, or to answer a call."""
    idle_timeout: Seconds | None = None
    """Seconds without a call after which a pack is stopped, and loses its state. The default is never."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """How much `serve` writes to stderr. What mounted servers write there counts as info."""


class PackConfig(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, use_attribute_docstrings=True)

    use: str | None = None
    """The installed pack to load. The default is the table's name."""
    enabled: bool = True
    """A pack that is not enabled is never imported."""
    prefix: bool = True
    """Whether names and URIs carry the namespace."""
    timeout: Seconds | None = None
    """Replaces the host's timeout for this pack."""
    idle_timeout: Seconds | None = None
    """Replaces the host's idle timeout for this pack."""


class ConfigFile(BaseModel):
    """packhost's mcp.toml."""

    model_config = ConfigDict(extra="forbid")

    host: HostConfig = HostConfig()
    packs: dict[str, PackConfig] = {}


class Overrides(BaseSettings, ConfigFile):
    """The same keys, as environment variables."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_nested_delimiter=ENV_DELIMITER)
