"""Masks the values of password fields in replies."""

import re
from collections.abc import Iterable

from packhost.secrets import Secrets, pattern_for

MASK = "********"
DISTINCTIVE_LENGTH = 6
"""The length from which a password is masked like any other secret. A shorter one is left alone in a URL's path."""
WORD_LENGTH = 4
"""The length below which a password is masked only as a whole value. Masking each "1" or "the" would ruin a page."""
MAX_REMEMBERED = 200


class Passwords:
    def __init__(self) -> None:
        self._known: list[str] = []
        self._secrets = Secrets()

    @property
    def known(self) -> tuple[str, ...]:
        return tuple(self._known)

    def learn(self, passwords: Iterable[str]) -> None:
        if new := [password for password in passwords if password.strip() and password not in self._known]:
            self._known, secrets = [*self._known, *new][-MAX_REMEMBERED:], Secrets(_pattern_for)
            for password in self._known:
                secrets.add_masked(password, MASK)
                secrets.add_masked(password.replace("|", "\\|"), MASK)  # As a Markdown table spells it.
            self._secrets = secrets

    def mask(self, text: str) -> str:
        return self._secrets.mask(text)


def _pattern_for(spelling: str) -> str:
    literal = re.escape(spelling)
    if len(spelling) >= DISTINCTIVE_LENGTH:
        return pattern_for(spelling)
    if len(spelling) >= WORD_LENGTH:
        return f"(?<!/){pattern_for(spelling)}(?!/)"
    return rf"""(?<==){literal}(?![^&#\s"])|(?<=\r\n\r\n){literal}(?=\r\n)|(?:(?<=:")|(?<=: ")|(?<=^")){literal}(?=")"""
