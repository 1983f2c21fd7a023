"""The rules for which URLs the browser may request. Nothing here touches the network."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from packhost.addresses import (
    METADATA_NAMES,
    METADATA_NETWORKS,
    PAGE_PATH,
    canonical_host,
    is_management_page,
    is_metadata,
    is_this_computer,
)

BLANK = "about:blank"
DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Origin:
    """An origin pattern. `*.host` covers a host and its subdomains, and a missing scheme or port matches any."""

    scheme: str
    host: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = urlsplit(text if "://" in text else f"//{text}")
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment or parts.username)
        is_host = re.fullmatch(r"(\*\.)?[^*\s.][^*\s]*", parts.hostname or "")
        if not (is_host and is_bare and parts.scheme in ("", *DEFAULT_PORTS)):
            raise ValueError(f'"{text}" is not an origin, such as example.com, *.example.com or http://localhost:3000')
        return cls(parts.scheme, canonical_host(is_host[0]), parts.port or DEFAULT_PORTS.get(parts.scheme))

    def covers(self, other: "Origin") -> bool:
        is_under = self.host.startswith("*.") and f".{other.host}".endswith(self.host[1:])
        same_host = is_under or self.host == other.host
        return same_host and self.scheme in ("", other.scheme) and self.port in (None, other.port)


class OriginRules:
    def __init__(self, allowed: Iterable[str] = (), denied: Iterable[str] = ()) -> None:
        self._allowed = [Origin.parse(pattern) for pattern in allowed]
        self._denied = [Origin.parse(pattern) for pattern in denied]
        self.limit_origins = bool(self._allowed or self._denied)

    def suspects(self) -> list[str]:
        """Return globs that cover every URL that could be refused. Intercepting the others would slow pages."""
        ipv4 = [network for network in METADATA_NETWORKS if network.version == 4]
        prefixes = [".".join(str(network.network_address).split(".")[: network.prefixlen // 8]) for network in ipv4]
        return ["*"] if self.limit_origins else [f"*{part}*" for part in [*prefixes, *METADATA_NAMES, "]", PAGE_PATH]]

    def objection(self, url: str) -> str | None:
        """Return why the browser may not request this URL, or None if it may."""
        try:
            parts = urlsplit(url)
            if parts.scheme not in DEFAULT_PORTS:
                return "only http and https addresses open"
            host = canonical_host(parts.hostname or "")
            origin = Origin(parts.scheme, host, parts.port or DEFAULT_PORTS[parts.scheme])
        except ValueError:
            return "it is not a valid address"
        if not origin.host:
            return "it names no host"
        if is_metadata(origin.host):
            return "it is a cloud metadata address"
        if is_management_page(url):
            return "it is the page of `packhost ui`, which only the user may open"
        if any(pattern.covers(origin) for pattern in self._denied):
            return "its origin is in deny_origins"
        if self._allowed and not any(pattern.covers(origin) for pattern in self._allowed):
            return "its origin is not in allow_origins"
        return None


def outside_host(url: str) -> str | None:
    """Return the host of a web page, unless that is this computer."""
    try:
        parts = urlsplit(url.removeprefix("blob:"))
        host = canonical_host(parts.hostname or "") if parts.scheme in DEFAULT_PORTS else ""
    except ValueError:
        return "an invalid address"
    return None if not host or is_this_computer(host) else host


def complete(url: str) -> str:
    """Add a scheme to a URL that lacks one: http for a local host, and https otherwise."""
    url = url.strip()
    is_local = re.match(r"(([\w.-]+\.)?localhost|[\d.]+|\[.*\])($|[:/?#])|[\w-]+:\d{2,5}($|[/?#])", url)
    if not is_local and re.match(r"[a-zA-Z][\w+-]*:", url):
        return url
    return f"{'http' if is_local else 'https'}://{url}"
