"""Turns mcp.toml's bytes into tables, and explains what people commonly get wrong in it."""

import re
import unicodedata
from pathlib import Path

import tomli

from packhost.calls import Json
from packhost.errors import ConfigError

_WINDOWS_PATH_ADVICE = (
    "In double quotes a backslash starts an escape, so a Windows path needs single quotes "
    r"""('C:\Users\me') or forward slashes ("C:/Users/me")."""
)
_QUOTED_BACKSLASH = re.compile(r'"[^"]*\\')
# "C:\temp\new" is valid TOML, but it holds a tab and a line break where its separators were.
_GARBLED_PATH = re.compile(r"(?:[A-Za-z]:(?:[\\/].*)?|~|\.\.?|\\[\w.-]+)[\b\t\n\f\r\x1b]\w")


def decode_config(file: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{file}: this file is not in UTF-8. Save it again with that encoding.") from None


def parse_toml(file: Path, content: bytes) -> Json:
    try:
        return tomli.loads(decode_config(file, content))
    except RecursionError:
        raise ConfigError(f"{file}: its values are nested too deeply.") from None
    except tomli.TOMLDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1]
        advice = f" {_WINDOWS_PATH_ADVICE}" if _QUOTED_BACKSLASH.search(line) else stray_text(error.doc, error.pos)
        raise ConfigError(f"{file}: line {error.lineno} is not valid TOML: {error.msg}.{advice}") from None
    except ValueError:
        raise ConfigError(f"{file}: a number in it is too long.") from None


def stray_text(text: str, at: int) -> str:
    """Return a hint to append to a syntax error that pasted text caused, such as a code fence or a curly quote."""
    if text.startswith("```", at):
        return " Take out the lines with ```, which came with the pasted text."
    if not (character := text[at : at + 1]).isascii():
        return f" It has a {unicodedata.name(character, 'special character').lower()} where a plain character belongs."
    return ""


def refuse_garbled_path(value: str) -> None:
    if _GARBLED_PATH.match(value):
        raise ValueError(f"this path holds a control character. {_WINDOWS_PATH_ADVICE}")
