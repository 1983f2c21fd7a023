"""Tells which settings are credentials, from the name and the value together.

People choose passwords, so any value under a password's name is one. Tokens are issued, so a single plain word is not.
Under a vaguer name, such as PROJECT_KEY, a value must also look unlike the words and numbers of an identifier.
"""

import base64
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote, unquote_plus

MIN_SECRET_LENGTH = 8

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL_WORDS = {
    *("auth", "authorization", "bearer", "cookie", "credential", "credentials"),
    *("jwt", "key", "pass", "pat", "sig", "signature"),
}
_CREDENTIAL_ENDINGS = ("apikey", "passphrase", "passwd", "password", "secret", "token")
_PASSWORD_NAME = re.compile(r"(passphrase|passwd|password|\bpass|\bpwd|secret)\Z")
_TOKEN_NAME = re.compile(
    r"(token|\bauthorization|\bbearer|\bcookie|\bcredentials?|\bjwt|\bpat"
    r"|(access|admin|api|app|auth|client|encryption|license|master|private|secret|session|signing) ?key)\Z"
)
_PLAIN_WORD = re.compile(r"[A-Z]{,15}|[A-Z]?[a-z]{,15}")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\w ./:@,-]")
_HEX_RUN = re.compile(r"[0-9a-fA-F]{16}")
_HARMLESS_LAST_WORDS = {
    *("audience", "dir", "domain", "email", "enabled", "endpoint", "file", "host", "issuer", "limit", "method", "mode"),
    *("name", "path", "prefix", "provider", "region", "scope", "scopes", "sock", "type", "uri", "url", "user"),
    "username",
}
# Everyone knows these, so masking them would protect nothing and garble every text that has the word.
_STOCK_VALUES = {
    *("changeit", "changeme", "disabled", "external", "internal", "localhost", "minioadmin", "optional", "password"),
    *("placeholder", "postgres", "postgresql", "required", "undefined"),
}
_ASSIGNMENT = re.compile(r"-{,2}([\w-]{1,64})(?:=|: )(.+)", re.DOTALL)
_URL_LOGIN = re.compile(r"://([^\s/:@]*):([^\s/]+)@")
_URL_PARAMETER = re.compile(r"[?&;#]([\w.-]{1,100})=([^\s&;#]+)")


def words_of(name: str) -> list[str]:
    """Split a name such as `sendMail` or `send_mail` into its words."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1024)
def is_credential_name(name: str) -> bool:
    words = words_of(name)
    if not words or words[-1] in _HARMLESS_LAST_WORDS:
        return False
    return words[1:][-1:] == ["pwd"] or any(w in _CREDENTIAL_WORDS or w.endswith(_CREDENTIAL_ENDINGS) for w in words)


def settings_in(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text in a setting with its name: its key, or on a command line the option that it belongs to."""
    match value:
        case dict():
            for key, item in value.items():
                yield from settings_in(item, key)
        case list():
            for before, item in pairwise(["", *value]):
                if isinstance(item, str) and (assignment := _ASSIGNMENT.fullmatch(item)):
                    yield from settings_in(assignment[2], assignment[1])
                else:
                    is_option = str(before).startswith("--") and "=" not in str(before)
                    yield from settings_in(item, str(before)[2:] if is_option and not str(item).startswith("-") else "")
        case str() | int():
            yield name, (text := str(value).strip())
            if text.startswith("{"):
                with suppress(ValueError, RecursionError):
                    yield from settings_in(json.loads(text))


def secrets_in(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret in a setting, which may be a table, or text that holds one as JSON."""
    for setting in settings_in(value, name):
        yield from _secrets_in_text(*setting)


def credentials_in_urls(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each credential in a text's URLs, without percent-decoding it."""
    if "://" in text:
        yield from (("password", password) for _, password in _URL_LOGIN.findall(text))
        yield from ((name, value) for name, value in _URL_PARAMETER.findall(text) if is_credential_name(name))


def _secrets_in_text(name: str, text: str) -> Iterator[tuple[str, str]]:
    if is_credential_name(name):
        scheme, _, rest = text.partition(" ")
        if _is_secret(name, credential := rest.strip() if scheme.lower() in ("bearer", "basic", "token") else text):
            yield name, credential
    for key, spelt in credentials_in_urls(text):
        if _is_secret(key, unquote(spelt)):
            yield from ((key, form) for form in (spelt, unquote(spelt), unquote_plus(spelt)))
    for user, password in _URL_LOGIN.findall(text):
        if _is_secret("password", unquote(password)):
            # As it is sent, in an Authorization header.
            yield "password", base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()


def _is_secret(name: str, value: str) -> bool:
    """Whether a value is a secret, given that its name suggests one."""
    # GOOGLE_APPLICATION_CREDENTIALS and its like say where a secret is.
    is_path = os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117 (these two never raise)
    if len(value) < MIN_SECRET_LENGTH or value.lower() in _STOCK_VALUES or is_path:
        return False
    words = " ".join(words_of(name))
    if _PASSWORD_NAME.search(words):
        return True
    is_clear_name = _TOKEN_NAME.search(words) or any(map(_PASSWORD_NAME.search, words.split()))
    return not (_PLAIN_WORD.fullmatch(value) if is_clear_name else _is_identifier(value))


def _is_identifier(value: str) -> bool:
    """Whether a value is made of words and short numbers, as PLATFORM, created_at and PROJ-1234 are."""
    parts = _IDENTIFIER_PART.findall(value)
    words = [part for part in parts if part.isalpha()]
    is_readable = all(len(word) < 5 or (len(word) < 16 and re.search("(?i)[aeiouy]", word)) for word in words)
    has_short_numbers = all(part.isdigit() and len(part) < 5 for part in parts if not part.isalpha())
    # Random text falls into many tiny parts.
    has_long_parts = sum(map(len, parts)) >= 3.5 * len(parts)
    return bool(words) and is_readable and has_short_numbers and has_long_parts and not _HEX_RUN.search(value)
