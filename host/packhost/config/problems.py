"""Builds the messages of config errors, which name the file, the key and the nearest valid spelling."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from packhost.config.model import ENV_DELIMITER, ENV_PREFIX
from packhost.errors import ConfigError, InvalidValues, did_you_mean
from packhost.session import Session

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Origin:
    """Where a config's values come from: its file, if it has one, and the session whose variables it uses."""

    file: Path | None
    session: Session
    overlay: Path | None = None
    """The project's file, if that sets some of the values on top of `file`."""
    overlay_keys: frozenset[Key] = frozenset()
    """The keys that the overlay sets, each with all that is under it."""

    @property
    def folder(self) -> Path:
        """The folder where relative paths start."""
        return self.file.parent if self.file else self.session.folder

    def folder_of(self, key: Key) -> Path:
        """Return the folder of the file that wrote a key, where a relative path in its value starts."""
        return overlay.parent if (overlay := self.overlay_of(key)) else self.folder

    def overlay_of(self, key: Key) -> Path | None:
        """Return the project's file, if it wrote a key."""
        return self.overlay if any(key[: len(written)] == written for written in self.overlay_keys) else None

    def of_table(self, table: Key, leaving_out: Iterable[str] = ()) -> "Origin":
        """Return the origin of one table's values. Its `file` is the one that says what the table is for."""
        if any(table[: len(written)] == written for written in self.overlay_keys):
            return Origin(self.overlay, self.session)
        left_out = {(*table, name) for name in leaving_out}
        keys = {key for key in self.overlay_keys if key[: len(table)] == table}
        keys = {key for key in keys if key[: len(table) + 1] not in left_out}
        return replace(self, overlay=self.overlay if keys else None, overlay_keys=frozenset(keys))

    def error(self, key: Key, problem: str) -> InvalidValues:
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
        names = [part.upper().replace("-", "_") for part in key if isinstance(part, str)]
        variable = ENV_PREFIX + ENV_DELIMITER.join(names)
        # A table that both files write to is blamed on the upper one.
        is_overlaid = any(key[: len(written)] == written[: len(key)] for written in self.overlay_keys)
        file = self.overlay if is_overlaid else self.file
        source = variable if variable in self.session.environment else file or "the default config"
        return InvalidValues(f"{source}: {dotted}: {problem}", {key: problem})

    def invalid(
        self, error: ValidationError, model: type[BaseModel], table: Key = (), also_known: Iterable[str] = ()
    ) -> ConfigError:
        """Reword pydantic's error. `also_known` names the keys of `table` that are not `model`'s."""
        problems = []
        for detail in error.errors():
            key = detail["loc"]
            if detail["type"] == "extra_forbidden":
                known = [*_keys_under(model, key[:-1]), *(also_known if len(key) == 1 else ())]
                problem = f"unknown key.{did_you_mean(str(key[-1]), known)} Known keys: {', '.join(known)}."
            elif detail["type"] == "missing":
                problem = "this key is required."
            elif detail["type"] == "list_type":
                problem = 'this must be a list, such as ["one", "two"].'
            else:
                problem = f"{detail['msg'].removeprefix('Value error, ').rstrip('.')}."
            problems.append(((*table, *key), problem))
        return InvalidValues("\n".join(str(self.error(*each)) for each in problems), dict(problems))


def _keys_under(annotation: Any, key: Key) -> list[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [name for inner in get_args(annotation) for name in _keys_under(inner, key)]
    fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    # Parts that are not fields are list indexes or the names of tables.
    for index, part in enumerate(key):
        if isinstance(part, str) and part in fields:
            return _keys_under(fields[part], key[index + 1 :])
    return list(fields)
