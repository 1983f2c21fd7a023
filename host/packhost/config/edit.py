"""Changes a file that people also edit, and leaves the rest of it as it was."""

import hashlib
import os
import re
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple, Self

import tomli
import tomlkit
from filelock import FileLock
from tomlkit.exceptions import TOMLKitError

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
        """A table's keys are changed together, since each step reads the whole file again."""
        by_table: dict[Keys, Json] = defaultdict(dict)
        for keys, value in self._smallest(changes):
            by_table[keys[:-1]][keys[-1]] = value
        document = self
        for table, values in by_table.items():
            if puts := {key: value for key, value in values.items() if value is not None}:
                document = document._with(document._put(table, puts))
            if drops := values.keys() - puts:
                document = document._with(document._drop(table, drops))
        if document is not self and not document._holds(self._data_with(by_table)):
            raise self._by_hand(next(iter(by_table)))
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

    def _smallest(self, changes: Changes) -> Iterator[tuple[Keys, Any]]:
        """What differs, key by key, so that the comments among the keys stay."""
        for keys, value in changes.items():
            if isinstance(old := self.get(keys), dict) and isinstance(value, dict):
                yield from self._smallest({(*keys, key): value.get(key) for key in value | old})
            elif old != value:
                yield keys, value

    def _data_with(self, by_table: Mapping[Keys, Json]) -> Json:
        data = dict(self.data)
        for keys, values in by_table.items():
            table = data
            for key in keys:
                table[key] = dict(table[key]) if isinstance(table.get(key), dict) else {}
                table = table[key]
            table |= values
            for key in [key for key, value in values.items() if value is None]:
                del table[key]
        return data

    def _holds(self, data: Json) -> bool:
        return self.data == data

    def _by_hand(self, table: Keys) -> ConfigError:
        return ConfigError(f"{self.file}: {'.'.join(table)} is written in a form that has to be edited by hand.")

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
    def _put(self, table: Keys, values: Json) -> str: ...

    @abstractmethod
    def _drop(self, table: Keys, keys: Set[str]) -> str: ...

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

    def _put(self, table: Keys, values: Json) -> str:
        if len(table) == 1 and not values.keys() & self.table(table):
            gap = "" if not self.text else "\n" if self.text.endswith("\n") else "\n\n"
            if _is_toml(appended := self.text + gap + self.render({table[0]: values})):
                return appended
        sections = list(_sections(self.text))
        own = next((section for section, keys in sections if keys == table), None)
        if own is None or any(isinstance(self.get((*table, key)), dict) for key in values):
            return self._through_tomlkit(self.text, table, values)
        body = own.removesuffix(comments := _closing_comments(own))
        edited = self._through_tomlkit(body, table, values) + comments
        return "".join(edited if keys == table else section for section, keys in sections)

    def _drop(self, table: Keys, keys: Set[str]) -> str:
        text, dropped = "", {(*table, key) for key in keys}
        for section, section_keys in _sections(self.text):
            if section_keys[: len(table) + 1] in dropped:
                comments = _closing_comments(section)
                # The blank line above the header goes with it, unless a comment moves up into its place.
                spare = text.endswith("\n\n") and not comments.startswith("#")
                text = (text[:-1] if spare else text) + comments
            elif table[: len(section_keys)] == section_keys and (own := keys & self._with(section).table(table).keys()):
                text += self._through_tomlkit(section, table, dict.fromkeys(own))
            else:
                text += section
        if len(table) > 1 and self._with(text).get(table) is None:
            text += f"\n[{tomlkit.key(table).as_string()}]\n"  # Only what was dropped said that it was there.
        return text

    def _holds(self, data: Json) -> bool:
        """With its last section, `packs` itself goes."""
        return {key: value for key, value in self.data.items() if value != {}} == {
            key: value for key, value in data.items() if value != {}
        }

    def _through_tomlkit(self, text: str, table: Keys, values: Json) -> str:
        try:
            document = tomlkit.parse(text)
            for key, value in values.items():
                holder: Any = reduce(getitem, table, document)
                if value is None:
                    del holder[key]
                else:
                    holder[key] = _inline(value)
            text = tomlkit.dumps(document)
        except (TOMLKitError, LookupError, ValueError):
            raise self._by_hand(table) from None
        if not _is_toml(text):
            raise self._by_hand(table)
        return text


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
