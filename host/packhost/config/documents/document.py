"""The base class for editing a config file in place, which keeps its comments and layout."""

import difflib
import os
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, Self

from packhost.calls import Json
from packhost.config.toml import decode_config
from packhost.errors import ConfigError, PackhostError
from packhost.files import FileChanged, atomic, write_private
from packhost.folders import state_folder
from packhost.secrets.redact import redact_config
from packhost.state.edits import edit_lock

Keys = tuple[str, ...]
Changes = Mapping[Keys, Any]
"""The new value for each path of keys. None removes the key."""

_BOM = "\ufeff"


@dataclass(frozen=True)
class Document(ABC):
    """An immutable snapshot of a file, which can make changed copies of itself. Each subclass handles a syntax."""

    file: Path
    content: bytes | None
    """The file's bytes, or None if it does not exist."""
    template: str = ""
    """The text that a missing file starts as."""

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
        """Return the table at these keys, or an empty one if it is missing."""
        if not isinstance(value := self.get(keys), dict | None):
            raise ConfigError(f"{self.file}: {'.'.join(keys)} must hold named entries.")
        return value or {}

    def changed(self, changes: Changes) -> Self:
        """Return a copy with the changes made. They are batched by table, since each step parses the file again."""
        by_table: dict[Keys, Json] = defaultdict(dict)
        for keys, value in self._differences(changes):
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

    def save(self, changes: Changes, *, in_place: bool = False) -> "Saved":
        """Write the changes to the file as it is now, which may differ from this snapshot."""
        target = self.file.resolve()
        with edit_lock(target):
            while True:
                old = self.read(self.file, self.template)
                if any(old.get(keys) not in (self.get(keys), value) for keys, value in changes.items()):
                    raise PackhostError(f"The same entry of {self.file} was changed meanwhile. Run the command again.")
                new = old.changed(changes)
                if new.content is None or new == old:
                    return Saved(old, old, None)
                backup = _back_up(old)
                # Editors and clients take no lock of ours.
                with suppress(FileChanged):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    if old.content is None:
                        atomic.create(target, new.content, mode=0o600)
                    else:
                        write = atomic.write_over if in_place else atomic.replace
                        write(target, new.content, partial(_holds, old.content))
                    return Saved(old, new, backup)

    def diff(self, changes: Changes) -> str:
        """Return a redacted diff of only the changed entries, since they and their neighbours may hold secrets."""
        self.changed(changes)  # What cannot be done is refused before it is offered.
        before, after = self._excerpt({keys: self.get(keys) for keys in changes}), self._excerpt(changes)
        return "\n".join(difflib.unified_diff(before, after, str(self.file), str(self.file), lineterm="")) + "\n"

    def _excerpt(self, values: Changes) -> list[str]:
        excerpt: Json = {}
        for (*parents, key), value in values.items():
            if value is not None:
                reduce(lambda table, parent: table.setdefault(parent, {}), parents, excerpt)[key] = redact_config(value)
        return self.render(excerpt).splitlines() if excerpt else []

    def _differences(self, changes: Changes) -> Iterator[tuple[Keys, Any]]:
        """Break changes down into the single keys that differ, so that the comments among the keys are kept."""
        for keys, value in changes.items():
            if isinstance(old := self.get(keys), dict) and isinstance(value, dict):
                yield from self._differences({(*keys, key): value.get(key) for key in value | old})
            elif old is not value and old != value:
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
        """The decoded content, with no BOM, and with LF line ends if the file uses one kind throughout."""
        text = self.template if self.content is None else decode_config(self.file, self.content)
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


def _holds(content: bytes, file: Path) -> bool:
    return _content_of(file) == content


def _content_of(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


def _back_up(document: Document) -> Path | None:
    """Copy a file into the private state folder. Beside the original, a backup could be committed with its secrets."""
    if document.content is None:
        return None
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    backup = state_folder() / "backups" / f"{document.file.name.lstrip('.')}.{stamp}.bak"
    write_private(backup, document.content)
    return backup
