"""The keys of a table that mounts a server."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from packhost.addresses import origin_of
from packhost.config.model import Text


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https", "ws", "wss") or not parts.hostname or parts.port == 0:
        raise ValueError("give a whole address that starts with http://, https://, ws:// or wss://")
    return url


def _check_header(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("a header can hold only printable ASCII characters")
    return value


Header = Annotated[Text, StringConstraints(strip_whitespace=True), AfterValidator(_check_header)]


class _Settings(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class ServerSettings(_Settings):
    era: Literal["client", "handshake", "modern"] = "client"
    """Which protocol to prefer with a server that speaks both. By default, the client's own."""
    per_caller: bool = False
    """Whether each caller of `serve --http` gets an instance of its own. Set it for a server that holds state."""
    max_instances: Annotated[int, Field(ge=1)] = 16
    """With `per_caller`, the most callers that can have an instance at once."""


class ProcessSettings(ServerSettings):
    args: list[Text] = []
    """Its arguments."""
    env: dict[str, Text] = {}
    """Its environment, beyond a few basics such as PATH and HOME."""
    cwd: Path = Path()
    """Its working folder. The default is this file's folder."""


class CommandSettings(ProcessSettings):
    command: Annotated[str, Field(min_length=1)]
    """A program that serves MCP on stdio: a name on PATH, or a path. No shell is involved."""


class PinnedSettings(ProcessSettings):
    pinned: Annotated[str, Field(pattern=r"^(npm|pypi|mcpb|oci):.")]
    """A package that `packhost add` has installed, such as "npm:name@1.2.3". mcp.lock holds its hashes."""
    engine_args: list[Text] = []
    """For a container image, the options of `docker run` or `podman run`."""


class ScriptSettings(ProcessSettings):
    script: Path
    """A Python file. Its typed functions become tools, unless it defines a server."""


class OAuthClient(_Settings):
    issuer: str
    """The authorization server that knows this client."""
    client_id: str
    client_secret: str | None = None
    redirect_uri: str | None = None
    """A loopback address, if the registration fixes one."""


class UrlSettings(ServerSettings):
    url: Annotated[str, AfterValidator(_check_url)]
    """A Streamable HTTP, SSE or WebSocket endpoint."""
    headers: dict[Header, Header] = {}
    """Sent with every request."""
    scopes: list[str] | None = None
    """What `packhost login` asks for. The default is what the server suggests."""
    oauth_client: OAuthClient | None = None
    """For an authorization server that does not let clients register themselves."""

    @property
    def has_authorization(self) -> bool:
        return "authorization" in map(str.lower, self.headers)

    @property
    def shown_url(self) -> str:
        """Return only the scheme and host of the URL, since the rest may contain a key."""
        return origin_of(self.url)
