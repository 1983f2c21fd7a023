"""Keeps what password fields have held out of replies."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

MASK = "********"
DISTINCTIVE_LENGTH = 6
"""A shorter password is masked as a whole word, but not in a path: "admin" must leave /admin/users of use."""
WORD_LENGTH = 4
"""A shorter one still is masked only as a whole value: no page could be read without "1" or "the"."""
MAX_REMEMBERED = 200


class Passwords:
    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {}
        self._pattern: re.Pattern[str] | None = None

    def learn(self, passwords: Iterable[str]) -> None:
        if new := [password for password in passwords if password.strip() and password not in self._known]:
            known = [*self._known.items(), *((password, _spellings(password)) for password in new)]
            self._known = dict(known[-MAX_REMEMBERED:])
            spellings = sorted({each for all in self._known.values() for each in all}, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_pattern_for, spellings)))

    def mask(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text


def _spellings(password: str) -> list[str]:
    """As typed; with white space folded, as in a snapshot; and as a form, an address or JSON carries it."""
    return [
        password,
        " ".join(re.sub("[\u200b\u00ad]", "", password).split()) or password,
        quote_plus(password, safe="*", errors="replace").replace("~", "%7E"),
        quote(password, safe="!*'()", errors="replace"),
        json.dumps(password, ensure_ascii=False)[1:-1],
        json.dumps(password)[1:-1],
    ]


def _pattern_for(spelling: str) -> str:
    literal = re.escape(spelling)
    if len(spelling) >= DISTINCTIVE_LENGTH:
        return literal
    if len(spelling) >= WORD_LENGTH:
        return rf"(?<![A-Za-z0-9/]){literal}(?![A-Za-z0-9/])"
    return rf"""(?<==){literal}(?![^&#\s"])|(?<=\r\n\r\n){literal}(?=\r\n)|(?:(?<=:")|(?<=: ")|(?<=^")){literal}(?=")"""
