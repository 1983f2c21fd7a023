"""Finds the destinations in a call's arguments: hosts, addresses, accounts and named recipients.

A destination is a string in lower case. A URL stands for its host. Every pattern runs in linear time.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import unquote

from packhost.addresses import address_of, ascii_host
from packhost.bulk import parse_json, slices
from packhost.secrets.detect import words_of

# In prose, a bare name counts as a host only under one of these, since `main.py` and `README.md` are hosts too.
_COMMON_DOMAINS = frozenset(
    re.findall(
        r"\w+",
        """com net org edu gov info biz io co dev ai me ly gg tv xyz top site online cloud tech club shop icu tk onion
        us uk de fr nl ru cn jp kr br au ca ch eu es se ir ua test example invalid""",
    )
)
# These also end the names of files and attributes, so they count only before a path.
_DOMAINS_BEFORE_A_PATH = frozenset(
    re.findall(
        r"\w+",
        """app page run link live fun lol pro space store website click world win work cc pw ws su to in it at be is no
        pl cz dk fi ml ga cf gq sh""",
    )
)
_SCHEMES = (
    r"https?|wss?|[st]?ftps?|ssh|scp|rsync|git|svn|smb|nfs|(?:web)?davs?|smtps?|imaps?|ldaps?|s3|gs|tcp|udp|telnet"
    r"|gopher|ircs?|grpcs?|mqtts?|amqps?|socks[45]h?|rediss?|mysql|mssql|postgres(?:ql)?|mongodb(?:\+srv)?"
)
_AUTHORITY = re.compile(rf"(?:(?:{_SCHEMES}):[/\\]{{2}}|https?:(?=[\w/\\]))[/\\]*+([^\s/?#]++)")
_HOST = re.compile(r"\[[\da-f:.]++\]|[\w.%-]++")
_MAILBOX = re.compile(r"(?<![\w.%+'=-])[\w.%+'=-]++\"?@(?:[\w-]++(?:\.[\w-]++)++|\[[\w:.]++\])")
_DOTTED_NAME = re.compile(r"(?<![\w.-])[.-]*+([\w-]++(?:\.[\w-]++)++)(?![@(])(?=((?::\d++)?/[\w/.-]{0,200}+\??)?)")
_ACCOUNT = re.compile(
    r"(?<![\w+])(?:[a-z]{2}\d{2}(?=\w{11})[a-z\d]{0,4}\d{7}[a-z\d]{0,20}|\+\d{8,15}|0x[\da-f]{40})(?!\w)"
)
_DIGEST = re.compile(r"[a-f]{2}\d++[a-f][\da-f]*+")
_FILLERS = frozenset({"id", "name", "number", "list"})


class Role(Enum):
    """What an argument's name says about its value."""

    PLACE = auto()
    RECIPIENT = auto()
    CONTACT = auto()
    """A recipient, unless the tool stays on this computer."""
    POSSIBLE = auto()
    """A recipient only in a tool that sends, since `to` may as well be a date or the end of a relation."""


_ROLES = {
    word: role
    for role, words in {
        Role.PLACE: "url uri href host hostname domain endpoint webhook website",
        Role.RECIPIENT: "recipient cc bcc payee beneficiary",
        Role.CONTACT: "receiver participant attendee invitee iban phone wallet",
        Role.POSSIBLE: "to address email account channel chat user username target destination owner repo repository",
    }.items()
    for word in words.split()
}


def fold(text: str) -> str:
    """Return text in the form in which destinations are found and compared."""
    for _ in range(2):  # A URL inside another's query is encoded twice.
        text = unquote(text)
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).replace("。", ".")).lower()


def texts_in(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each key, string and integer of a JSON value, with the name of the argument that holds it."""
    pending = [(name, value)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, dict):
            for key, item in reversed(value.items()):
                # In `{"recipient": {"id": 7}}`, the outer name is the one that tells.
                pending += (name if key in _FILLERS else key, item), ("", key)
        elif isinstance(value, list | tuple):
            pending += ((name, item) for item in reversed(value))
        elif type(value) is int:
            yield name, str(value)


def in_arguments(arguments: object, roles: Collection[Role], named: Collection[str] = ()) -> Iterator[str]:
    """Yield the destinations that are spelt out anywhere, and the values of arguments with these roles or names."""
    for name, text in texts_in(arguments):
        if text.lstrip().startswith(("{", "[")):  # Many servers take JSON inside a string.
            with suppress(ValueError, RecursionError):
                yield from in_arguments({name: parse_json(text)}, roles, named)
                if name not in named and _role_of(name) in roles:
                    name = ""  # Its parts have been judged under that name.
        if name in named:
            yield from in_recipients(text)
        elif (role := _role_of(name)) in roles:
            yield from in_address(text) if role is Role.PLACE else in_recipients(text)
        elif Role.PLACE in roles:
            for lines in slices(text, "\n"):  # No destination has white space in it.
                for words in slices(lines, " "):
                    yield from _in_prose(words, hosts_only=Role.RECIPIENT not in roles)


def _in_prose(text: str, *, hosts_only: bool) -> Iterator[str]:
    yield from in_text(fold(text), hosts_only=hosts_only)
    if "%" in text or not text.isascii():  # Folding may have made a slash, behind which a host would hide.
        for authority in _AUTHORITY.findall(text.lower()):
            if "@" in authority:
                yield from _hosts_in(fold(authority.rpartition("@")[2]))


def in_text(folded: str, *, hosts_only: bool = False) -> Iterator[str]:
    """Yield the destinations that can be told by their form."""
    if ":" in folded:
        for authority in _AUTHORITY.findall(folded):
            yield from _hosts_in(authority)
    if "@" in folded:
        if not hosts_only:
            yield from (mailbox.lstrip("'") for mailbox in _MAILBOX.findall(folded) if not _is_version(mailbox))
        folded = _MAILBOX.sub(" ", folded)
    if "." in folded:
        for name in _DOTTED_NAME.finditer(folded):
            if _is_host(name[1], name[2] or "", is_in_path=folded.endswith("/", 0, name.start())):
                yield _canonical(name[1])
    if not hosts_only:
        yield from (account for account in _ACCOUNT.findall(folded) if not _DIGEST.fullmatch(account))


def in_address(url: str) -> Iterator[str]:
    """Yield the host of a URL that may lack its scheme, and any host that the rest of it passes on."""
    url = re.sub(r"[\t\r\n]", "", url).strip()  # As URL parsers do.
    # The host is found before anything is decoded, or `known.com%2f@other.com` would pass for known.com.
    if start := re.match(rf"(?i)(?:(?:{_SCHEMES}):[/\\]*+|//|(?![a-z][\w+.-]*+:(?!\d)|[/.]))([^/?#]++)", url):
        for authority in dict.fromkeys([start[1], start[1].partition("\\")[0]]):  # Parsers differ on a backslash.
            yield _canonical(re.sub(r":\d*+\Z", "", fold(authority.rpartition("@")[2])))
        # Names in a path are mostly files and packages, as in /socket.io/, so only whole URLs count there.
        for authority in _AUTHORITY.findall(rest := fold(url[start.end() :])):
            yield from _hosts_in(authority)
        for authority in re.findall(r"=[/\\]{2}([^\s/?#]++)", rest):
            yield from _hosts_in(authority)
    else:
        yield from in_text(fold(url))


def in_recipients(text: str) -> Iterator[str]:
    """Yield each recipient in a list such as `Ada <ada@example.com>, bob`."""
    if "://" in text:
        yield from in_address(text)
        yield from in_text(fold(text))
        return
    for part in re.split(r"[,;\n]", re.sub(r'"[^"@]*+"(?=\s*+<)', "", text)):
        if folded := fold(part).strip():
            found = list(in_text(folded))
            if "@" in folded:
                # An address may hold signs that prose does not, so it also counts exactly as it is written.
                yield from (each for each in found if "@" in each)
                yield from (word.removeprefix("mailto:") for word in re.split(r"[\s<>]", folded) if "@" in word)
            else:
                yield from found or [folded]


def _is_host(name: str, path: str, *, is_in_path: bool) -> bool:
    """Whether a dotted name with no scheme is a host, and not a file or an attribute."""
    domain = name.rpartition(".")[2]
    if path and not is_in_path and domain in _DOMAINS_BEFORE_A_PATH:
        return True
    return path.endswith("?") or name.startswith("www.") or domain in _COMMON_DOMAINS or bool(address_of(name))


def _hosts_in(authority: str) -> Iterator[str]:
    """Yield each host that a URL in prose may lead to, since its end is not marked."""
    *before, last = authority.split("@")
    for part in [*(part for part in before if "." in part or "\\" in part), last]:
        if (host := _HOST.match(part)) and (name := _canonical(host[0])):
            yield name


def _canonical(host: str) -> str:
    """Return a host in ASCII, so that the user can tell it from one that looks the same."""
    host = host.rstrip(".")
    with suppress(ValueError):
        return ascii_host(host)
    return host


def _is_version(mailbox: str) -> bool:
    """Whether this is a package, such as `react@18.2.0`."""
    domain = mailbox.rpartition("@")[2]
    return domain.rpartition(".")[2].isdigit() and not address_of(domain)


def _role_of(name: str) -> Role | None:
    return _role_of_ending(name[-50:]) if name else None


@lru_cache(maxsize=1024)
def _role_of_ending(name: str) -> Role | None:
    words = [word.removesuffix("es" if word.endswith("sses") else "s" * (word != "address")) for word in words_of(name)]
    words = [word for word in words if word not in _FILLERS]
    if not words or words[-1] not in _ROLES:
        return None
    # In `recipient_account`, the first word says more than the last.
    return _ROLES.get(words[0], Role.POSSIBLE) if _ROLES[words[-1]] is Role.POSSIBLE else _ROLES[words[-1]]
