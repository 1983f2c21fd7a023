"""Finds the secrets that are written out in a client's entry or a pack's table, even inside a longer argument."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from packhost.secrets.detect import is_credential_name

Replace = Callable[[str, str], str]
"""A function that takes a secret's name and its text, and returns what takes the text's place."""

_REFERENCE = r"\$\{[^}]*\}|\{(?:env|file):[^}]*\}"
_ONLY_A_REFERENCE = re.compile(r"\$?\{\w+(?::\w[\w/.-]*)?(?::-)?\}|\$[A-Z_][A-Z0-9_]*|")
_SCHEME = re.compile(r"(?:(?:bearer|basic|token) +)?", re.IGNORECASE)
_VALUE = rf"""(?:
    \\"(?P<escaped>.*?)\\" | "(?P<double>(?:[^"\\]|\\.)*)" | '(?P<single>[^']*)'
    | \[\s*(?P<list>"[^\]]*)\] | (?P<bare>(?:(?i:bearer|basic|token)\ +)?(?:{_REFERENCE}|[^\s"'&;])+)
)"""
# NAME=VALUE, "name": "value" and --name value. Only the name is consumed, since a value can hold more of them.
_NAMED = re.compile(
    r"""(?<![\w.{-])(?P<name>[\w.-]{1,64})(?:\\?["']?\s*(?:=|:(?!//))\s*|(?<=\w)(?P<spaced>\ +)(?!-))""",
)
_NAMED_VALUE = re.compile(_VALUE, re.VERBOSE)
_UP_TO_QUOTE = re.compile(r"[^\"'\n]+")
_MAX_JUDGED = 200
"""How much of a value is judged by its look alone. A longer key is found as a long word."""
_UNNAMED = {
    "password": re.compile(r"://(?:(?:\$\{[^}]*\}|[^\s/:@{])*:)?(?P<secret>[^\s/]+)@"),
    "login": re.compile(r"(?:^|\s)(?:-u|--user)[ =]['\"]?[^\s:]+:(?P<secret>[^\s'\"]*[^\s'\"\d][^\s'\"]*)"),
    "token": re.compile(r"\b(?i:bearer) +(?P<secret>[\w.~+/=-]+)"),
    "key": re.compile(r"(?<![\w-])(?P<secret>(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza)[\w-]{12,})"),
}
_URL = re.compile(r"://[^\s\"']+")
_URL_SEGMENT = re.compile(r"(?<=/)[\w=-]{20,}(?![\w.])")
_LONG_WORD = re.compile(r"(?<![\w.+/\\@:-])[\w+-][\w.+-]{31,}=*")
_OPAQUE = re.compile(r"[^\s/\\~.$@{\[][^\s\\:<>|]{7,}")
_PLAIN_PART = re.compile(r"[A-Za-z]{,15}\d{,2}|\d{,8}[a-z]?")


class _Span(NamedTuple):
    start: int
    end: int
    name: str


def replace_secrets(value: Any, replace: Replace, name: str = "") -> Any:
    """Return a copy of a value with each literal secret replaced. `name` is its key, or the option before it."""
    match value:
        case dict():
            return {key: replace_secrets(item, replace, key) for key, item in value.items()}
        case list():
            options = [str(word) if re.fullmatch(r"-[\w-]+", str(word)) else "" for word in ("", *value)]
            return [replace_secrets(item, replace, option) for option, item in zip(options, value, strict=False)]
        case str():
            text, at = "", 0
            for span in sorted(_spans(name, value), key=lambda span: (span.start, -span.end)):
                if span.end > at:
                    start = max(at, span.start)
                    text, at = text + value[at:start] + replace(span.name, value[start : span.end]), span.end
            return text + value[at:]
    return value


def _spans(name: str, text: str) -> Iterator[_Span]:
    if not (name.startswith("-") and text.startswith("-")):
        yield from _value_span(name, text, 0, len(text))
    yield from _named_spans(name, text)
    lead = f"{name} " if name.startswith("-") else ""
    for kind, pattern in _UNNAMED.items():
        for match in pattern.finditer(lead + text):
            if not _ONLY_A_REFERENCE.fullmatch(match["secret"]):
                yield _Span(match.start("secret") - len(lead), match.end("secret") - len(lead), kind)
    segments = [each for url in _URL.finditer(text) for each in _URL_SEGMENT.finditer(text, *url.span())]
    yield from (_Span(*word.span(), "key") for word in (*segments, *_LONG_WORD.finditer(text)) if _is_opaque(word[0]))


def _named_spans(option: str, text: str) -> Iterator[_Span]:
    """Yield the secrets among the named values inside a text, such as a shell command or a piece of JSON."""
    covered = 0
    for named in _NAMED.finditer(text):
        name, start = named["name"], named.end()
        is_option, is_host = name.startswith("-"), text.endswith(("//", "@"), 0, named.start())
        if start < covered or is_host or (named["spaced"] and not is_option):
            continue
        is_credential = is_credential_name(name)
        if not (value := _NAMED_VALUE.match(text, start, len(text) if is_credential else start + _MAX_JUDGED)):
            continue
        if value["bare"] and is_credential and named[0].endswith(": "):  # A header's value can have spaces.
            value = _UP_TO_QUOTE.match(text, start) or value
        bounds = value.span(value.lastgroup or 0)
        if not named.start() and named[0].endswith("=") and (is_option or option in ("-e", "--env")):
            bounds = start, len(text)  # No shell will split it.
        for span in _value_span(name, text, *bounds):
            covered = span.end
            yield span


def _value_span(name: str, text: str, start: int, end: int) -> Iterator[_Span]:
    """Yield a named value if its name or its look says that it is a secret. A scheme such as Bearer stays outside."""
    if scheme := _SCHEME.match(text, start, end):
        start = scheme.end()
    value = text[start:end]
    if _ONLY_A_REFERENCE.fullmatch(value):
        return
    is_in_query = text.endswith((f"?{name}=", f"&{name}="), 0, start)
    if is_credential_name(name) or ((is_in_query or len(name.lstrip("-")) > 1) and _is_opaque(value)):
        yield _Span(start, end, name)


def _is_opaque(value: str) -> bool:
    """Whether a value reads as random characters, and not as a path, a version or words such as gpt-4o-mini."""
    return bool(_OPAQUE.fullmatch(value)) and not all(map(_PLAIN_PART.fullmatch, re.split(r"[-_.,/@=]", value)))
