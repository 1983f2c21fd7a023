"""Hides what may be a secret in an entry or a table, so that it can be shown."""

import re
from typing import Any

MASK = "***"

_SECRET_HOLDERS = {"env", "environment", "headers", "http_headers", "oauth", "oauth_client", "auth"}
_HARMLESS_NAME = re.compile(r"PATH|PACKHOST_HOME|XDG_\w+_HOME")
_SECRET_NAME = re.compile(r"(?i)token|secret|passw|key|auth|credential|header")
_ONLY_A_VARIABLE = re.compile(r"(\w+ )?\$?\{[\w:]+(:-)?\}|")
_URL_PARTS = re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=\?)\S*=\S*|(?<=/)(?=[\w-]*\d)[\w=-]{20,}")
_ASSIGNMENT = re.compile(r"([\w-]{1,64}(?:=|: ?))(.+)", re.DOTALL)
_RANDOM_WORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.=+-]{32,}")


def masked(value: Any, name: str = "", *, secret: bool = False) -> Any:
    """`name` is the value's key, or the option before it."""
    match value:
        case dict():
            secret = secret or name in _SECRET_HOLDERS
            return {key: masked(item, key, secret=secret) for key, item in value.items() if item is not None}
        case list():
            options = [word if str(word).startswith("-") and "=" not in str(word) else "" for word in ("", *value)]
            return [masked(item, str(option), secret=secret) for option, item in zip(options, value, strict=False)]
        case str() if _ONLY_A_VARIABLE.fullmatch(value) or _HARMLESS_NAME.fullmatch(name):
            return value
        case str() if secret or _SECRET_NAME.search(name):
            return MASK
        case str() if "://" in value:
            return _URL_PARTS.sub(MASK, value)
        case str() if assignment := _ASSIGNMENT.fullmatch(value):
            return assignment[1] + masked(assignment[2], assignment[1])
        case str() if _RANDOM_WORD.fullmatch(value):
            return MASK
        case _:
            return value
