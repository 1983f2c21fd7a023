"""Changes a file that people also edit, and leaves the rest of it as it was."""

import hashlib
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import tomli
import tomlkit
from filelock import FileLock

from packhost.calls import Json
from packhost.config.toml import parse_toml
from packhost.errors import ConfigError, PackhostError
from packhost.files import write_atomically, write_private
from packhost.folders import state_folder

Keys = tuple[str, ...]
Changes = Mapping[Keys, Any]
"""New values. None takes a key out."""

_BOM = "\ufeff"
_LOOKS_LIKE_HEADER = re.compile(r"^[ \t]*\[.*", re.MULTILINE)


@dataclass(frozen=True)
class Document(ABC):
    """A file's content, with ways to make a changed copy. Subclasses know a syntax."""

    file: Path
    content: bytes | None
    """None for a file that does not exist."""
    template: str = ""
    """What such a file starts as."""

    @classmethod
    def read(cls, file: Path, template: str = "") -> Self:
        return cls(file, _content_of(file), template)

    @cached_property
    def data(self) -> Json:
        return self._parse()

    def get(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def table(self, keys: Keys) -> Json:
        """Empty if it is missing."""
        if not isinstance(value := self.get(keys), dict | None):
            raise ConfigError(f"{self.file}: {'.'.join(keys)} must hold named entries.")
        return value or {}

    def changed(self, changes: Changes) -> Self:
        document = self
        for keys, value in changes.items():
            document = document._changed_at(keys, value)
        return document

    def save(self, changes: Changes) -> "Saved":
        """Change the file as it is now, which may not be as it was read."""
        target = self.file.resolve()
        locks = state_folder() / "edits"
        locks.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(locks / hashlib.sha256(os.fsencode(target)).hexdigest()):
            while True:
                old = self.read(self.file, self.template)
                if any(old.get(keys) not in (self.get(keys), value) for keys, value in changes.items()):
                    raise PackhostError(f"The same entry of {self.file} was changed meanwhile. Run the command again.")
                new = old.changed(changes)
                if new.content is None or new == old:
                    return Saved(old, old, None)
                backup = _back_up(old)
                # Editors and clients take no lock of ours.
                if _content_of(target) == old.content:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(target, new.content, mode=0o600)
                    return Saved(old, new, backup)

    def _changed_at(self, keys: Keys, value: Any) -> Self:
        if (old := self.get(keys)) == value:
            return self
        if isinstance(old, dict) and isinstance(value, dict):
            # Key by key, so that the comments among them stay.
            return self.changed({(*keys, key): value.get(key) for key in value | old})
        changed = self._with(self._drop(keys) if value is None else self._put(keys, value))
        if changed.get(keys) != value:
            raise ConfigError(f"{self.file}: {'.'.join(keys)} is written in a form that has to be edited by hand.")
        return changed

    @cached_property
    def text(self) -> str:
        """Without the BOM, and with plain line ends if the file has one kind throughout."""
        try:
            text = self.template if self.content is None else self.content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ConfigError(f"{self.file}: this file is not in UTF-8. Save it again with that encoding.") from None
        return text.replace(self._line_end, "\n")

    @staticmethod
    @abstractmethod
    def render(value: Json) -> str: ...

    @abstractmethod
    def _parse(self) -> Json: ...

    @abstractmethod
    def _put(self, keys: Keys, value: Any) -> str: ...

    @abstractmethod
    def _drop(self, keys: Keys) -> str: ...

    @cached_property
    def _line_end(self) -> str:
        content = self.content or b""
        return "\r\n" if content.count(b"\r\n") == content.count(b"\n") > 0 else "\n"

    def _with(self, text: str) -> Self:
        bom = _BOM if (self.content or b"").startswith(_BOM.encode()) else ""
        try:
            return replace(self, content=(bom + text.replace("\n", self._line_end)).encode())
        except UnicodeEncodeError:
            raise ConfigError(f"{self.file}: a value to be written there is not valid Unicode.") from None


class Saved(NamedTuple):
    old: Document
    new: Document
    backup: Path | None


class TomlDocument(Document):
    """tomlkit counts the comments above a table as the end of the one before, so whole tables are handled as text."""

    @staticmethod
    def render(value: Json) -> str:
        """Two levels of tables as sections, and all below them inline."""
        sections = {
            outer: {name: {key: _inline(item) for key, item in table.items()} for name, table in tables.items()}
            for outer, tables in value.items()
        }
        return tomlkit.dumps(sections)

    def _parse(self) -> Json:
        return parse_toml(self.file, self.text.encode())

    def _put(self, keys: Keys, value: Any) -> str:
        if len(keys) == 2 and self.get(keys) is None:
            gap = "" if not self.text else "\n" if self.text.endswith("\n") else "\n\n"
            if _is_toml(appended := self.text + gap + self.render({keys[0]: {keys[1]: value}})):
                return appended
        return _through_tomlkit(self.text, keys, value)

    def _drop(self, keys: Keys) -> str:
        text = ""
        for section, section_keys in _sections(self.text):
            if section_keys[: len(keys)] != keys:
                text += section
            else:
                comments = _closing_comments(section)
                # The blank line above the header goes with it, unless a comment moves up into its place.
                spare = text.endswith("\n\n") and not comments.startswith("#")
                text = (text[:-1] if spare else text) + comments
        return text if self._with(text).get(keys) is None else _through_tomlkit(text, keys, None)


def _through_tomlkit(text: str, keys: Keys, value: Any) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table[key]
    if value is None:
        del table[keys[-1]]
    else:
        table[keys[-1]] = _inline(value)
    return tomlkit.dumps(document)


def _content_of(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


def _back_up(document: Document) -> Path | None:
    """Among the host's private records, since beside the file it could be committed with its secrets."""
    if document.content is None:
        return None
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    backup = state_folder() / "backups" / f"{document.file.name.lstrip('.')}.{stamp}.bak"
    write_private(backup, document.content)
    return backup


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(item) for key, item in value.items()})
        return table
    return [_inline(item) for item in value] if isinstance(value, list) else value


def _is_toml(text: str) -> bool:
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError:
        return False
    return True


def _sections(text: str) -> Iterator[tuple[str, Keys]]:
    """The text, cut before each header, with that header's keys."""
    start, keys = 0, list[str]()
    for line in _LOOKS_LIKE_HEADER.finditer(text):
        # Within a string or a list, what comes before the line is incomplete.
        if _is_toml(section := text[start : line.start()]):
            yield section, tuple(keys)
            start, keys, level = line.start(), [], tomli.loads(line[0].rstrip("\r"))
            while isinstance(level, dict) and level:
                ((key, level),) = level.items()
                keys.append(key)
    yield text[start:], tuple(keys)


def _closing_comments(section: str) -> str:
    """The comments and blank lines after a section's last value."""
    lines = section.split("\n")
    last = max(index for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
    return "\n".join(lines[last + 1 :])
