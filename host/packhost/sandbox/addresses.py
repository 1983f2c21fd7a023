"""Hosts and ports: how they are written, which grant covers one, and which addresses a name may lead to."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv6Address
from typing import Self

from packhost.addresses import LOCALHOST, Address, address_of, ascii_host, is_metadata, is_this_computer, unwrapped

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""A function that returns the addresses of a name, or raises `OSError`."""

_AUTHORITY = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[^:\s\[\]]+))(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(?=.{1,253}\Z)(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")


@dataclass(frozen=True)
class Destination:
    """A host and a port. In a grant, the host may start with `*.`, and no port means any."""

    host: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str, default_port: int | None = None) -> Self:
        """Read `host` or `host:port` in its one normal spelling, or raise `ValueError`."""
        found = _AUTHORITY.fullmatch(text.lower())
        port = int(found["port"]) if found and found["port"] else default_port
        if found and (port is None or 0 < port < 65536):
            with suppress(ValueError):
                host = ascii_host(found["ipv6"] or found["host"])
                if address := address_of(host):
                    return cls(str(address), port)
                if _NAME.fullmatch(host):
                    return cls(host, port)
        raise ValueError('give a host with no scheme or path, as in "example.com", "*.example.com" or "127.0.0.1:8080"')

    @classmethod
    def parse_pattern(cls, text: str) -> Self:
        parent = cls.parse(text.removeprefix("*."))
        return cls(f"*.{parent.host}", parent.port) if text.startswith("*.") else parent

    @property
    def address(self) -> Address | None:
        """The host as an address, or None if it is a name."""
        return address_of(self.host)

    @property
    def is_this_computer(self) -> bool:
        """Whether the host stands for `LOOPBACK`. Another address, such as 127.0.0.2, stands only for itself."""
        return self.host in LOCALHOST if self.address else is_this_computer(self.host.removeprefix("*."))

    def covers(self, other: "Destination") -> bool:
        if self.port not in (None, other.port):
            return False
        if self.host.startswith("*."):
            return not other.address and other.host.endswith(self.host[1:])
        return self.host == other.host or {self.host, other.host} <= set(LOCALHOST)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host


def is_public(address: Address) -> bool:
    carried = unwrapped(address)
    is_site_local = isinstance(carried, IPv6Address) and carried.is_site_local
    return carried.is_global and not (carried.is_multicast or is_site_local or is_metadata(str(address)))


async def resolve(name: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
