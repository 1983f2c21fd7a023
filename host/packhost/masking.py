"""The secrets that this process knows, and their removal from whatever leaves it.

A value is noted as the config is expanded, and so before any pack has been given it.
"""

import base64
import html
import json
import re
import threading
from collections.abc import Callable
from os.path import commonprefix
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from packhost.spotting import SHORTEST, is_credential_name, secrets_in

T = TypeVar("T")

SHORTEST_PIECE = 12
"""Of a secret that a tool has cut in two. Less than this may well be a prefix that all such tokens share."""

_CUTTABLE = re.compile(r"(?=.*\d)\S{16,}")
# What follows a cut in the packs' replies, and read backwards, what comes before one.
_CUT = re.compile(r"\Z|…|\n[\[\]<>]")
# Fields whose values the protocol or a schema goes by. A secret that is a plain word must not change them.
_STRUCTURE = {"level", "method", "mimeType", "mode", "name", "required", "resultType", "role", "type"}

# These are replaced whole, so that threads can read them with no lock.
_masks: dict[str, str] = {}
"""Each spelling of each secret, with its mask. Longest first, since one secret may hold another."""
_cuttable: dict[str, str] = {}
_issued: frozenset[str] = frozenset()
_noting = threading.Lock()


def note_secret(name: str, value: str) -> None:
    """With no value, only the mask is noted: a model may have read it while the secret was still known."""
    global _masks, _cuttable, _issued
    value, replacement = value.strip(), f"[masked:{name}]"
    # A diff or a search shows the lines of a private key one by one.
    cuttable = [line for line in map(str.strip, value.splitlines()) if _CUTTABLE.fullmatch(line)]
    with _noting:
        _issued |= {replacement}
        if value and value not in _masks:
            masks = dict.fromkeys([*_spellings(value), *cuttable], replacement) | _masks
            _masks = dict(sorted(masks.items(), key=lambda item: -len(item[0])))
            _cuttable = dict.fromkeys(cuttable, replacement) | _cuttable


def note_setting(name: str, value: object) -> None:
    if value == "" and is_credential_name(name):
        note_secret(name, "")
    for found in secrets_in(value, name):
        note_secret(*found)


def has_secrets() -> bool:
    return bool(_issued)


def mask(text: str, *, words: bool = True) -> str:
    """Without `words`, a secret that is short or a plain word is let be."""
    masks = _masks
    if present := [secret for secret in masks if secret in text and (words or not _is_word(secret))]:
        # In one pass that steps over masks, since a mask may itself hold a short secret.
        pattern = "|".join([*map(re.escape, _issued), *map(_pattern, present)])
        text = re.sub(pattern, lambda match: masks.get(match[0], match[0]), text)
    for secret, replacement in _cuttable.items():
        if secret[:SHORTEST_PIECE] in text:
            text = _mask_beginnings(text, secret, replacement)
        if secret[-SHORTEST_PIECE:] in text:
            text = _mask_beginnings(text[::-1], secret[::-1], replacement[::-1])[::-1]
    return text


def mask_json(value: T) -> T:
    return _mask_value(value, "") if _masks else value


def mask_in(value: object) -> str | None:
    """A mask that occurs in this JSON value."""
    text = json.dumps(value, ensure_ascii=False)
    return next((replacement for replacement in _issued if replacement in text), None)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each string changed, keys too, other than base64 media."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        media = _media_key(value)
        return {
            map_strings(key, change): item if key == media else map_strings(item, change) for key, item in value.items()
        }
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return value


def _spellings(value: str) -> set[str]:
    data = value.encode(errors="replace")
    quoted = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value))
    encoded = [base64.b64encode(data).decode().rstrip("=")] if len(value) >= SHORTEST else []
    escaped = [quote(data, safe=""), quote_plus(data), html.escape(value), *(text[1:-1] for text in quoted)]
    return {value, *escaped, *encoded}


def _is_word(secret: str) -> bool:
    return len(secret) < SHORTEST or (secret.isalpha() and len(secret) < 2 * SHORTEST)


def _pattern(secret: str) -> str:
    """A short one is masked only where it stands alone, as it does after an escaped line end."""
    literal = re.escape(secret)
    return literal if len(secret) >= SHORTEST else rf"(?:(?<![0-9A-Za-z])|(?<=\\[nrt])){literal}(?![0-9A-Za-z])"


def _mask_beginnings(text: str, secret: str, replacement: str) -> str:
    """Mask the secret's first part wherever the text is cut after it."""
    opening, remainder = secret[:SHORTEST_PIECE], secret[SHORTEST_PIECE:]
    first, *rest = text.split(opening)
    for index, part in enumerate(rest):
        end = len(commonprefix([part[: len(remainder)], remainder]))  # noqa: RUF071 (it is not a path)
        rest[index] = replacement + part[end:] if _CUT.match(part, end) else opening + part
    return "".join([first, *rest])


def _mask_value(value: Any, field: str) -> Any:
    if isinstance(value, str):
        return mask(value, words=field not in _STRUCTURE)
    if isinstance(value, dict):
        media = _media_key(value)
        return {
            _mask_value(key, "name"): _mask_base64(item) if key == media else _mask_value(item, key)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_mask_value(item, field) for item in value]
    return value


def _mask_base64(value: Any) -> Any:
    try:
        content = base64.b64decode(value, validate=True).decode(errors="surrogateescape")
    except (ValueError, TypeError):
        return _mask_value(value, "")
    # Any short run of bytes turns up in a large image by chance.
    masked = mask(content, words="\0" not in content)
    return (
        mask(value, words=False)
        if masked == content
        else base64.b64encode(masked.encode(errors="surrogateescape")).decode()
    )


def _media_key(block: dict[str, Any]) -> str | None:
    return "data" if block.get("type") in ("image", "audio") else "blob" if "uri" in block else None
