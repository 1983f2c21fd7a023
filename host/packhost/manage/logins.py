"""Signing in to a pack's server, and out again."""

from collections.abc import Awaitable, Callable

from packhost.core.host import Host
from packhost.errors import ConfigError, PackhostError, did_you_mean
from packhost.packs.mounted.oauth import log_in, log_out
from packhost.packs.mounted.settings import UrlSettings
from packhost.packs.mounted.sources import UrlSource


async def sign_in(host: Host, name: str, open_url: Callable[[str], Awaitable[object]] | None = None) -> str:
    """Log in, start the pack, and return what the user should be told. By default the user's browser is opened."""
    await log_in(name, _settings(host, name), open_url)
    await (pack := host.pack(name)).start()
    if pack.problem or not pack.listing:
        raise PackhostError(f"Logged in, but {name} did not start. {pack.problem}")
    return f"Logged in. {name} has {len(pack.listing.tools)} tools."


async def sign_out(host: Host, name: str) -> str:
    await log_out(name, _settings(host, name))
    return f"Logged out of {name}."


def _settings(host: Host, name: str) -> UrlSettings:
    if name not in host.config.packs:
        raise ConfigError(f'No pack named "{name}" is enabled.{did_you_mean(name, host.config.packs)}')
    source = host.pack(name).source
    if not (isinstance(source, UrlSource) and source.settings.url.lower().startswith("http")):
        raise ConfigError(f'"{name}" has no http or https url, so there is nothing to log in to.')
    return source.settings
