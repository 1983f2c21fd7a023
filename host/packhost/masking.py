"""The secrets that this process knows, and their removal from whatever leaves it.

A value is noted as the config is expanded, and so before any pack has been given it.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlsplit

T = TypeVar("T")

SHORTEST = 8

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL_WORDS = {
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "jwt",
    "key",
    "pass",
    "pat",
    "sig",
    "signature",
}
_CREDENTIAL_ENDINGS = ("apikey", "passphrase", "passwd", "password", "secret", "token")
_HARMLESS_LAST_WORDS = {"dir", "endpoint", "file", "method", "mode", "name", "path", "sock", "type", "uri", "url"}

# Longest first, since one secret may hold another. Replaced whole, so that threads can read it with no lock.
_masks: dict[str, str] = {}


@lru_cache(maxsize=1024)
def is_credential_name(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _HARMLESS_LAST_WORDS:
        return False
    return words[1:][-1:] == ["pwd"] or any(w in _CREDENTIAL_WORDS or w.endswith(_CREDENTIAL_ENDINGS) for w in words)


def note_secret(name: str, value: str) -> None:
    global _masks
    if value and value not in _masks:
        forms = {value, quote(value, safe=""), json.dumps(value)[1:-1], repr(value)[1:-1]}
        masks = dict.fromkeys(forms, f"[masked:{name}]") | _masks
        _masks = dict(sorted(masks.items(), key=lambda item: -len(item[0])))


def note_setting(name: str, value: str) -> None:
    """Note the value if its name is a credential's, and any credential in it if it is a URL."""
    if is_credential_name(name):
        scheme, _, credential = value.strip().partition(" ")
        _note_if_long(name, credential.strip() if scheme.lower() in ("bearer", "basic", "token") else value.strip())
    if "://" in value:
        try:
            url = urlsplit(value)
        except ValueError:
            return
        _note_if_long("password", unquote(url.password or ""))
        for key, item in parse_qsl(url.query):
            if is_credential_name(key):
                _note_if_long(key, item)


def has_secrets() -> bool:
    return bool(_masks)


def mask(text: str) -> str:
    for secret, replacement in _masks.items():
        if secret in text:
            text = text.replace(secret, replacement)
    return text


def mask_json(value: T) -> T:
    return map_strings(value, mask) if _masks else value


def mask_in(value: object) -> str | None:
    """A mask that occurs in this JSON value."""
    text = json.dumps(value, ensure_ascii=False)
    return next((replacement for replacement in _masks.values() if replacement in text), None)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each string changed, keys too, other than base64 media."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        media = "data" if value.get("type") in ("image", "audio") else "blob" if "uri" in value else None
        return {
            map_strings(key, change): item if key == media else map_strings(item, change) for key, item in value.items()
        }
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return value


def _note_if_long(name: str, value: str) -> None:
    if len(value) >= SHORTEST:
        note_secret(name, value)
