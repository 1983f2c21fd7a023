"""The errors that packhost expects, and helpers for wording error messages."""

import unicodedata
from collections.abc import Iterable, Mapping

from packhost.escape import escape_unseen


class PackhostError(Exception):
    """A foreseen failure. Its message gives the cause and the next step, and is shown with no traceback."""


class NotFound(PackhostError):
    """The caller named something that does not exist."""


class Unavailable(PackhostError):
    """A pack is down."""


class NotSent(PackhostError):
    """A request is known not to have run, because the connection was lost before it arrived."""


class LoginRequired(PackhostError):
    """A server wants the user to sign in."""


class ConfigError(PackhostError):
    """The user has to mend the config or the command line."""


class InvalidValues(ConfigError):
    """Some values are wrong. `problems` has a sentence for each, by its path of keys, to show beside its field."""

    def __init__(self, message: str, problems: Mapping[tuple[str | int, ...], str]) -> None:
        super().__init__(message)
        self.problems = problems

    @classmethod
    def of(cls, key: str, problem: str) -> "InvalidValues":
        return cls(problem, {(key,): problem})


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice nearest to `word`, or an empty string if none is near."""
    import difflib  # Not at every launch.

    by_folded = {choice.casefold(): choice for choice in choices}
    # Matching is quadratic in the word's length, and the word may be anything that a caller sent.
    nearest = difflib.get_close_matches(word[:200].casefold(), by_folded, n=1)
    if not nearest:
        return ""
    choice = by_folded[nearest[0]]
    return f' Did you mean "{choice}"?{unseen_difference(word[:200], choice)}'


def unseen_difference(given: str, found: str, before: str = " ") -> str:
    """Return a sentence that names what only one of two texts has and a reader would miss, or an empty string."""

    def unseen(text: str, other: str) -> str:
        names = [
            f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
            for character in dict.fromkeys(text)
            if character not in f"{other}\n"
            and (escape_unseen(character) != character or unicodedata.combining(character))
        ]
        return ", ".join([*names[:3], *["a space at its end"] * (text == f"{other} ")])

    sides = {"It has": unseen(found, given), "Yours has": unseen(given, found)}
    sentences = [f"{side} {names}." for side, names in sides.items() if names]
    return before + " ".join(sentences) if sentences else ""


def explain(error: BaseException) -> str:
    """Describe an exception in one line, for a reader who gets no traceback."""
    match error:
        case BaseExceptionGroup():
            return explain(error.exceptions[0])
        case PackhostError():
            return str(error)
        case OSError(strerror=str(reason), filename=filename) if filename:
            return f"{reason}: {filename}"
        case _:
            return f"{type(error).__name__}: {error}".removesuffix(": ")
