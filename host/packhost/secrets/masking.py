"""Masks known secrets in whatever leaves the host. They are learnt from the config before any pack is given them."""

import base64
import heapq
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from os.path import commonprefix
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from packhost.bulk import MANY, as_json, batches, chunks, contains, decode_base64, offsets
from packhost.escape import replace_surrogates
from packhost.secrets.detect import MIN_SECRET_LENGTH, is_credential_name, secrets_in, settings_in

T = TypeVar("T")

MIN_PIECE_LENGTH = 12
"""The shortest piece of a truncated secret that is masked. A shorter one may be a prefix that many tokens share."""

_CUTTABLE = re.compile(r"(?=.*\d)\S{16,}")
# What follows a cut in the packs' replies, and read backwards, what comes before one.
_CUT = re.compile(r"\Z|…|\n[\[\]<>]")
# Fields whose values the protocol or a schema goes by. A secret that is a plain word must not change them.
_STRUCTURE = {"level", "method", "mimeType", "mode", "name", "required", "resultType", "role", "type"}
# In JSON, what shows that an object may have a `_media_key`, under which a secret would be in base64.
_SIGNS_OF_MEDIA = ('"type":"image"', '"type":"audio"', '"blob":')


class Secrets:
    """A set of secrets, each with the mask that takes its place. Threads may share it."""

    def __init__(self, pattern: Callable[[str], str] | None = None) -> None:
        """Start an empty set. `pattern` returns the regular expression that matches just one spelling of a secret."""
        self._pattern_for = pattern or pattern_for
        # These three are replaced whole, so that they can be read with no lock. The longest spelling comes first.
        self._masks: dict[str, str] = {}
        self._cuttable: dict[str, str] = {}
        self._issued = frozenset[str]()
        self._lock = threading.Lock()
        self._always: Sequence[str] = ()
        self._never: Sequence[str] = ()
        self.from_keyring: dict[tuple[str, str], str] = {}

    def __bool__(self) -> bool:
        return bool(self._issued)

    def declare(self, always: Sequence[str], never: Sequence[str]) -> None:
        """Take the user's word on which settings are secrets and which are not. Both are globs on their names."""
        self._always, self._never = always, never
        with self._lock:
            gone = {mask for mask in self._issued if _matches(mask.removeprefix("[masked:")[:-1], never)}
            self._masks = {spelling: mask for spelling, mask in self._masks.items() if mask not in gone}
            self._cuttable = {line: mask for line, mask in self._cuttable.items() if mask not in gone}

    def add(self, name: str, value: str) -> None:
        """Add a named secret. An empty one only adds its mask, which a model may have read in an earlier run."""
        self.add_masked(value.strip(), f"[masked:{name}]")

    def add_masked(self, value: str, mask: str) -> None:
        # A diff or a search shows the lines of a private key one by one.
        cuttable = [line for line in map(str.strip, value.splitlines()) if _CUTTABLE.fullmatch(line)]
        with self._lock:
            self._issued |= {mask}
            if value and value not in self._masks:
                masks = dict.fromkeys([*_spellings(value), *cuttable], mask) | self._masks
                self._masks = dict(sorted(masks.items(), key=lambda item: -len(item[0])))
                self._cuttable = dict.fromkeys(cuttable, mask) | self._cuttable

    def add_setting(self, name: str, value: object, *, expanded: bool = True) -> None:
        """Add whatever credentials a setting holds. If it is not `expanded`, variables and `~` are passed over."""
        if value == "" and is_credential_name(name):
            self.add(name, "")
        for key, text in settings_in(value, name):
            found = [(key, text)] if _matches(key, self._always) else secrets_in(text, key)
            for each, secret in () if _matches(key, self._never) else found:
                if expanded or ("${" not in secret and not secret.startswith("~/")):
                    self.add(each, secret)

    def mask(self, text: str, *, words: bool = True) -> str:
        """Mask the secrets in a text. Without `words`, a secret that is short or a plain word is left as it is."""
        masks = self._masks
        if len(text) < MIN_PIECE_LENGTH and len(text) < len(next(reversed(masks), "")):
            return text  # Too short to hold one, as most keys and values are.
        if present := [secret for secret in masks if contains(text, secret) and (words or not is_word(secret))]:
            # In one pass that steps over masks, since a mask may itself hold a short secret.
            issued = self._issued - masks.keys()
            pattern = re.compile("|".join([*map(re.escape, issued), *map(self._pattern_for, present)]))
            text = "".join(_replaced(text, pattern, [*issued, *present], masks))
        for secret, replacement in self._cuttable.items():
            if contains(text, secret[:MIN_PIECE_LENGTH]):
                text = _mask_beginnings(text, secret, replacement)
            if contains(text, secret[-MIN_PIECE_LENGTH:]):
                text = _mask_beginnings(text[::-1], secret[::-1], replacement[::-1])[::-1]
        return text

    def mask_json(self, value: T) -> T:
        return self._mask_value(value, "") if self._masks else value

    def mask_in(self, value: object) -> str | None:
        """Return a mask that occurs in a JSON value, if one does."""
        text = as_json(value)
        return next((mask for mask in self._issued if contains(text, mask)), None)

    def _mask_value(self, value: Any, field: str) -> Any:
        if isinstance(value, str):
            return self.mask(value, words=field not in _STRUCTURE)
        if isinstance(value, dict):
            media = _media_key(value)
            return {
                self._mask_value(key, "name"): self._mask_base64(item) if key == media else self._mask_value(item, key)
                for key, item in value.items()
            }
        if isinstance(value, list) and len(value) > MANY:
            return self._mask_rows(value, field)
        return [self._mask_value(item, field) for item in value] if isinstance(value, list) else value

    def _mask_rows(self, rows: list[Any], field: str) -> list[Any]:
        """Mask a long list. Few rows hold a secret, and searching a batch as JSON is far quicker than visiting it."""
        signs = [*(as_json(sign)[1:-1] for sign in self._signs()), *_SIGNS_OF_MEDIA]
        masked: list[Any] = []
        for batch, is_large in batches(rows):
            is_suspect = is_large or any(map(as_json(batch).__contains__, signs))
            masked += [self._mask_value(row, field) for row in batch] if is_suspect else batch
        return masked

    def _mask_base64(self, value: Any) -> Any:
        try:
            data = decode_base64(value) if isinstance(value, str) else None
        except ValueError:
            data = None
        if data is None:
            return self._mask_value(value, "")
        words = b"\0" not in data  # Any short run of bytes turns up in a large image by chance.
        # Making text of an image is slow, so that waits for a sign of a secret.
        if any(replace_surrogates(sign) != sign or contains(data, sign.encode()) for sign in self._signs(words=words)):
            content = data.decode(errors="surrogateescape")
            if (masked := self.mask(content, words=words)) != content:
                return base64.b64encode(masked.encode(errors="surrogateescape")).decode()
        return self.mask(value, words=False)

    def _signs(self, *, words: bool = True) -> list[str]:
        """Return texts of which at least one is in whatever `mask` would change."""
        ends = [end for secret in self._cuttable for end in (secret[:MIN_PIECE_LENGTH], secret[-MIN_PIECE_LENGTH:])]
        return [*(secret for secret in self._masks if words or not is_word(secret)), *ends]


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value with `change` applied to every string and key, except base64 media."""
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
    import html  # Every launch imports this module, and few have a secret to spell.

    data = value.encode(errors="replace")
    quoted = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value))
    encoded = [base64.b64encode(data).decode().rstrip("=")] if len(value) >= MIN_SECRET_LENGTH else []
    escaped = [quote(data, safe=""), quote_plus(data), html.escape(value), *(text[1:-1] for text in quoted)]
    # As a browser spells it in a form, in an address and in a page's text.
    in_pages = [quote_plus(data, safe="*").replace("~", "%7E"), quote(data, safe="!*'()")]
    in_pages.append(" ".join(re.sub("[\u200b\u00ad]", "", value).split()) or value)
    return {value, *escaped, *encoded, *in_pages}


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def is_word(secret: str) -> bool:
    """Whether a secret could turn up by chance, being short, a plain word or a plain number."""
    is_plain = secret.isalpha() or secret.isdigit()
    return len(secret) < (2 * MIN_SECRET_LENGTH if is_plain else MIN_SECRET_LENGTH)


def pattern_for(secret: str) -> str:
    """Return the expression that finds a secret. A word must stand alone, and not be part of a name or a number."""
    if not is_word(secret):
        return re.escape(secret)
    start = r"(?:(?<![0-9A-Za-z_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-fA-F]{4}))"
    before, after = (r"(?<!\d\.)", r"(?!\.\d)") if secret.isdigit() else ("", "")
    return rf"{start}{before}{re.escape(secret)}(?![0-9A-Za-z_]){after}"


def _replaced(text: str, pattern: re.Pattern[str], literals: Iterable[str], masks: dict[str, str]) -> Iterator[str]:
    """Yield the pieces of a text, with masks for the matches of a pattern that can match only these literals.

    It is tried only where one of them is. A search would be far slower, and keep the interpreter lock all the while.
    """
    done = 0
    for start in heapq.merge(*(offsets(text, literal) for literal in literals)):
        if start >= done and (match := pattern.match(text, start)):
            yield from chunks(text, done, start)
            yield masks.get(match[0], match[0])
            done = match.end()
    yield from chunks(text, done)


def _mask_beginnings(text: str, secret: str, replacement: str) -> str:
    """Mask the secret's first part wherever the text is cut after it."""
    opening, remainder = secret[:MIN_PIECE_LENGTH], secret[MIN_PIECE_LENGTH:]
    first, *rest = text.split(opening)
    for index, part in enumerate(rest):
        end = len(commonprefix([part[: len(remainder)], remainder]))  # noqa: RUF071 (it is not a path)
        rest[index] = replacement + part[end:] if _CUT.match(part, end) else opening + part
    return "".join([first, *rest])


def _media_key(block: dict[str, Any]) -> str | None:
    return "data" if block.get("type") in ("image", "audio") else "blob" if "uri" in block else None
