"""Changing a pack's settings from a form, which can replace a secret but never read one."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from packhost.calls import Json
from packhost.config.layers import SANDBOX_KEY
from packhost.config.model import PackConfig
from packhost.config.values import literal, stored_secrets_in, variables_in
from packhost.errors import InvalidValues
from packhost.manage.clients.extract import extract_secrets
from packhost.manage.config_file import ConfigEdit
from packhost.manage.schemas import SECRET, map_secrets
from packhost.manage.secrets import storing_secrets
from packhost.packs.sources import source_for
from packhost.plugins import Plugins
from packhost.secrets.detect import is_credential_name
from packhost.secrets.literals import replace_secrets
from packhost.secrets.masking import Secrets, map_strings

HIDDEN = "••••••••"
"""What stands in the place of a secret. Left as it is, it keeps that secret."""

_ONLY_A_REFERENCE = re.compile(r"(?i:(bearer|basic|token) )?\$\{\w+(:\w[\w/.-]*)?\}")
_EMPTY_SCHEMA: Json = {}


@dataclass(frozen=True)
class SettingsPlan:
    edit: ConfigEdit
    secrets: dict[str, str]
    """The new secrets, which go to private files so that the config only refers to them."""

    def apply(self) -> list[str]:
        """Check the settings as the pack would, and save them. A mistake changes nothing."""
        with storing_secrets(self.secrets) as undo:
            packs = self.edit.config().packs
            for table in (packs[name] for name in self.edit.tables if name in packs):
                if not table.missing_project:
                    source_for(table, Plugins()).check()
            remarks = self.edit.apply()
            undo.pop_all()
        return [f"Saved in {self.edit.document.file}.", *remarks]


def hide_by_schema(value: Any, key: str, schema: Json | None) -> Any:
    """Hide what a pack's schema marks as secret, and any header. With no schema, any text of its own may be one."""
    is_unknown = schema is None and key not in (*PackConfig.model_fields, SANDBOX_KEY)
    part = SECRET if is_unknown or key == "headers" else (schema or {}).get("properties", {}).get(key)
    return map_secrets(value, part, schema or {}, lambda text: text if _ONLY_A_REFERENCE.fullmatch(text) else HIDDEN)


def hide_secrets(value: Any, secrets: Secrets, key: str = "", schema: Json | None = _EMPTY_SCHEMA) -> Any:
    """Return a setting as a form may show it. `schema` is that of the whole pack."""

    def hide_known(text: str) -> str:
        return text if secrets.mask(text) == text else HIDDEN

    if key == "env" and isinstance(value, dict):  # A PIN may be written as a number.
        value = {name: str(item) if is_credential_name(name) else item for name, item in value.items()}
    value = replace_secrets(hide_by_schema(value, key, schema), lambda _name, _secret: HIDDEN, key)
    return map_strings(value, hide_known)


def plan_settings(
    edit: ConfigEdit,
    name: str,
    current: Json,
    changes: Json,
    secret_keys: Collection[str] = (),
    schema: Json | None = _EMPTY_SCHEMA,
) -> SettingsPlan:
    """Plan to change keys of a pack's table, which has the `current` values once the files are added up.

    A change may hold `HIDDEN`, and None takes a key out. A mistake raises `InvalidValues`.
    """
    table, pending = dict(edit.packs.get(name, {})), dict[str, str]()

    def set_aside(key: str, text: str) -> str:
        if variables_in(text) or stored_secrets_in(text):
            return text
        # Under this name it counts as a secret, whatever it looks like.
        return str(extract_secrets({key: {"secret": literal(text)}}, f"{name} {key}", pending)[key]["secret"])

    for key, value in changes.items():
        old = current.get(key)
        try:
            value = _restored(value, hide_secrets(old, edit.session.secrets, key, schema), old)
            value = _own_part(value, old, table.get(key))
        except ValueError as error:
            raise InvalidValues(f"{key}: {error}", {("packs", name, key): str(error)}) from None
        if value is None:
            table.pop(key, None)
        else:
            part = SECRET if key in secret_keys else (schema or {}).get("properties", {}).get(key)
            value = map_secrets(value, part, schema or {}, partial(set_aside, key))
            table |= extract_secrets({key: value}, name, pending)
    is_needed = table or name not in edit.inherited_packs
    return SettingsPlan(replace(edit, tables={name: table if is_needed else None}), pending)


def _restored(new: Any, shown: Any, old: Any) -> Any:
    """Put back the secrets in the parts of a value that the user has left as they were shown."""
    if new == shown:
        return old
    if isinstance(new, dict):
        shown, old = (shown, old) if isinstance(old, dict) else ({}, {})
        return {key: _restored(item, shown.get(key), old.get(key)) for key, item in new.items()}
    if isinstance(new, list):
        unused, items = list(zip(shown, old, strict=True)) if isinstance(old, list) else [], []
        for item in new:
            pair = next((pair for pair in unused if pair[0] == item), (None, None))
            with suppress(ValueError):
                unused.remove(pair)
            items.append(_restored(item, *pair))
        # Several secrets look alike, so there is no telling which of them was taken out.
        if any(hidden != item and hidden in new for hidden, item in unused):
            raise ValueError("It is not clear which of the hidden values should stay. Type those that should.")
        return items
    if HIDDEN[:2] in str(new):
        raise ValueError("A hidden value cannot be changed in part. Type the whole of it.")
    return new


def _own_part(new: Any, current: Any, own: Any) -> Any:
    """Return what a project's file must hold of a value, so that none of the user's own is copied into it."""
    if isinstance(current, dict) and isinstance(new, dict | None):
        own = own if isinstance(own, dict) else {}
        is_inherited = bool(current.keys() - (new or {}).keys() - own.keys())
        new = {key: item for key, item in (new or {}).items() if key in own or current.get(key) != item} or None
    else:
        is_inherited = new is None and own is None and current is not None
    if is_inherited:
        raise ValueError("This comes from your own config. A project can replace it, but cannot take it out.")
    return new
