"""Words a config error: the file, the key, and the nearest right spelling."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from packhost.config.model import ENV_DELIMITER, ENV_PREFIX
from packhost.errors import ConfigError, did_you_mean

Key = tuple[str | int, ...]


def problem_at(file: Path | None, key: Key, problem: str) -> str:
    dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
    variable = ENV_PREFIX + ENV_DELIMITER.join(part for part in key if isinstance(part, str)).upper().replace("-", "_")
    source = variable if variable in os.environ else file or "the default config"
    return f"{source}: {dotted}: {problem}"


def invalid(
    error: ValidationError, model: type[BaseModel], file: Path | None, table: Key = (), also_known: Iterable[str] = ()
) -> ConfigError:
    """`also_known` names the keys of `table` that are not `model`'s."""
    lines = []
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
        lines.append(problem_at(file, (*table, *key), problem))
    return ConfigError("\n".join(lines))


def _keys_under(annotation: Any, key: Key) -> list[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [name for inner in get_args(annotation) for name in _keys_under(inner, key)]
    fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    # Parts that are not fields are list indexes or the names of tables.
    for index, part in enumerate(key):
        if isinstance(part, str) and part in fields:
            return _keys_under(fields[part], key[index + 1 :])
    return list(fields)
