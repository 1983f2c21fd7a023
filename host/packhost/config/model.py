"""The keys of mcp.toml that belong to the host. A pack's own keys are checked when it loads."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

ENV_PREFIX = "PACKHOST_"
ENV_DELIMITER = "__"


def as_text(value: object) -> object:
    """Convert a number or a boolean to text, since TOML lets people write `PORT = 80` and `DEBUG = true`."""
    return str(value).lower() if isinstance(value, int | float) else value


def _as_destination(pattern: str) -> str:
    """Reduce a URL or `host:port` to its host, since that is what the host compares."""
    pattern = pattern.strip().lower()
    if url := re.fullmatch(r"\w+://([^/?#]*?)(?::\d+)?([/?#].*)?|([^@/]+\.[^@/]+):\d+", pattern):
        if url[2] not in (None, "/", "/*"):
            raise ValueError(f'a site is known as a whole, so leave out the path: "{url[1]}"')
        return url[1] or url[3] or ""
    return pattern


Destination = Annotated[str, AfterValidator(_as_destination)]
Seconds = Annotated[float, Field(gt=0, le=1e7)]
Tokens = Annotated[int, Field(ge=0)]
Text = Annotated[str, BeforeValidator(as_text)]
VariableName = Annotated[str, Field(pattern=r"^[^=\x00]+$")]
VariableValue = Annotated[str, Field(pattern=r"^[^\x00]*$"), BeforeValidator(as_text)]


class HostConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    inherit: bool = True
    """In a project's file: whether it goes on top of the user's. With false, it is used alone."""
    hooks: list[str] = []
    """Installed plugins whose stages every call passes through, outermost first."""
    timeout: Seconds = 300
    """Seconds that a pack has to start, or to answer a call."""
    idle_timeout: Seconds | None = None
    """Seconds without a call after which a pack is stopped, and loses its state. The default is never."""
    tools: Literal["all", "search", "auto"] = "auto"
    """List every tool, or only the host's, which search the rest. "auto" searches if the list would pass 100 tools."""
    run: bool | None = None
    """Whether to offer host_run, which chains calls in a script. The default is only when tools are searched."""
    max_result_tokens: Tokens = 10_000
    """About how much text one result may put in a model's context. The rest is kept for host_more. 0 is no limit."""
    job_after: Seconds = 0.5
    """Seconds after which a call becomes a task, for a client that has the Tasks extension."""
    secrets: list[str] = []
    """Globs on the names of settings and variables whose values are always masked."""
    not_secrets: list[str] = []
    """Globs on the names of settings and variables whose values are never masked."""
    injection: Literal["ask", "strict", "off"] = "ask"
    """After untrusted text: ask before private data may go to an unknown destination, before every outward or
    irreversible call ("strict"), or never."""
    known: list[Destination] = []
    """Globs on the destinations that need no question, such as "*@example.com" or "docs.python.org"."""
    env: dict[VariableName, VariableValue] = {}
    """Environment variables for every child process. A pack's own `env` wins over them."""
    registry: Annotated[str, Field(pattern=r"^https?://[^\s/?#]+[^\s?#]*$")] = (
        "https://registry.modelcontextprotocol.io"
    )
    """Where `search` and `add` look for servers: any server with the MCP registry's API."""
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
    max_result_tokens: Tokens | None = None
    """Replaces the host's limit on results for this pack."""
    allow: list[str] | None = None
    """Only these tools are listed and callable. Here and below, globs on the pack's own names, with no prefix."""
    deny: list[str] | None = None
    """These tools are neither listed nor callable, even if allowed."""
    ask: list[str] | None = None
    """The user must approve each call of these tools."""
    read_only: bool = False
    """Deny every tool that does not declare itself read-only."""
    allow_resources: bool | None = None
    """Whether its resources are served. By default they follow the rules on its tools that read."""
    allow_prompts: bool | None = None
    """Whether its prompts are served. By default they follow the rules on its tools that read."""
    show: list[str] | None = None
    """These tools stay listed when the rest must be searched for."""
    untrusted: list[str] | None = None
    """The tools whose results others can write. The default is those that may reach the open world."""


class OAuthConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    issuer: str
    """The authorization server whose JWTs are accepted."""
    audience: str
    """The URL at which clients reach this host's /mcp. A JWT must name it."""
    jwks_url: str | None = None
    """Where the issuer's keys are. The default is what its metadata says."""
    scopes: list[str] = []
    """Scopes that a JWT must have."""


class HttpConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    auth: bool = True
    """Whether a token is required. It can be turned off only on loopback."""
    allowed_hosts: list[str] = []
    """Names by which clients reach this host, other than localhost."""
    allowed_origins: list[str] = []
    """Web pages that may call this host, such as "https://app.example.com"."""
    max_body_bytes: PositiveInt = 16 * 1024 * 1024
    """The largest request, or WebSocket message."""
    max_requests_per_second: PositiveInt = 5000
    """For each token."""
    max_calls_in_flight: PositiveInt = 1000
    """For all callers together."""
    oauth: OAuthConfig | None = None


class ConfigFile(BaseModel):
    """packhost's mcp.toml."""

    model_config = ConfigDict(extra="forbid")

    host: HostConfig = HostConfig()
    http: HttpConfig = HttpConfig()
    packs: dict[str, PackConfig] = {}
    hooks: dict[str, dict[str, Any]] = Field({}, description="The settings of each plugin that [host] hooks names.")


class Overrides(BaseSettings, ConfigFile):
    """The same keys, as environment variables."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_nested_delimiter=ENV_DELIMITER)
