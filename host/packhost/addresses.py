"""How a host is spelt, and whether it is this computer or a cloud's metadata service. Nothing here uses the network."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

LOOPBACK = ("127.0.0.1", "::1")
LOCALHOST = ("localhost", *LOOPBACK)
"""The spellings that every program takes for this computer. Use these where a mistake would grant something."""
OUTSIDE_URL = re.compile(r"https?://(?!(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$))", re.IGNORECASE)
"""Matches the start of a web address whose host is not plainly one of `LOCALHOST`."""
PAGE_PATH = "/packhost-ui/"
"""The start of every path of the page that `packhost ui` serves."""

METADATA_NAMES = {"metadata", "metadata.google.internal", "metadata.goog", "metadata.tencentyun.com", "instance-data"}
METADATA_NETWORKS = [
    ip_network("169.254.0.0/16"),  # Link-local, where most clouds put it.
    ip_network("fe80::/10"),
    ip_network("fd00:ec2::/32"),  # AWS
    ip_network("fd20:ce::254"),  # Google
    ip_network("168.63.129.16"),  # Azure
    ip_network("100.100.100.200"),  # Alibaba
    ip_network("192.0.0.192"),  # Oracle
]
_MAX_NAME_LENGTH = 255
_NAT64 = ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ip_network("::/96")


def ascii_host(host: str) -> str:
    """Return a host in lower-case ASCII with no final dot, as a browser would look it up, or raise `ValueError`."""
    if not host.isascii():
        import idna  # Python's own codec follows older rules, by which straße.test is strasse.test.

        if len(host) > _MAX_NAME_LENGTH:
            raise ValueError("The host's name is too long.")
        labels = idna.uts46_remap(host, std3_rules=False).split(".")
        host = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    return host.lower().removesuffix(".")


def canonical_host(host: str) -> str:
    """Like `ascii_host`, but also read an IPv4 address that is written as one number, in octal or hex, or in IPv6."""
    host = ascii_host(host)
    with suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(host))
    if isinstance(address := address_of(host), IPv6Address):
        return str(unwrapped(address) if address.ipv4_mapped or address in _NAT64 else address)
    return host


def address_of(host: str) -> Address | None:
    """Return the address that a host spells in the standard way, with or without brackets, or None for a name."""
    if host[-1:].isdigit() or host.endswith("]") or ":" in host:
        with suppress(ValueError):
            return ip_address(host.strip("[]"))
    return None


def unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 address only carries, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address.ipv4_mapped or address in _NAT64 or address in _IPV4_COMPATIBLE:
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def origin_of(url: str) -> str:
    """Return a URL's scheme, host and port. The rest may hold a password or a token, and so is not to be shown."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def is_this_computer(host: str) -> bool:
    """Whether a host in lower case is localhost, a name under it, or an address that leads back here."""
    if address := address_of(host):
        return address.is_loopback or address.is_unspecified
    return bool(re.fullmatch(r"([\w.-]+\.)?localhost", host))


def is_metadata(host: str) -> bool:
    """Whether a host, however it is spelt, is a cloud's metadata service, which hands out the machine's credentials."""
    host = canonical_host(host)
    if address := address_of(host):
        return any(unwrapped(address) in network for network in METADATA_NETWORKS)
    return host in METADATA_NAMES


def is_management_page(url: str) -> bool:
    """Whether a URL may be the page of `packhost ui`, which is the user's alone. Its port is not known."""
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.path.startswith(PAGE_PATH) and is_this_computer(canonical_host(parts.hostname or ""))
    return False
