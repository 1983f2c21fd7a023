"""The JSON Schema of a pack's settings, and finding the values that it marks as secrets."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from packhost.calls import Json
from packhost.config.schema import schema_of
from packhost.core.host import Host
from packhost.errors import PackhostError
from packhost.packs.mounted.sources import MOUNTED_SOURCES
from packhost.plugins import Plugins

SECRET: Json = {"format": "password"}
"""The schema of a value in which every text is a secret."""

_MAX_DEPTH = 8


def settings_schema(host: Host, name: str, table: Json) -> Json | None:
    """Return the schema of a pack's own keys, unless that takes a stranger's code which is off, confined or broken."""
    with suppress(PackhostError):
        if name in host.config.packs:
            model = host.pack(name).source.settings_model()
        elif kind := next((kind for kind in MOUNTED_SOURCES if kind in table and "use" not in table), None):
            model = MOUNTED_SOURCES[kind].model
        else:
            plugins, use = Plugins(), table.get("use", name)
            model = plugins.load(use).settings_model() if plugins.is_bundled(use) else None
        return schema_of(model) if model else None
    return None


def map_secrets(value: Any, schema: object, root: Json, change: Callable[[str], str]) -> Any:
    """Return a copy of a value, with `change` applied to each text that its schema marks as a password."""
    schema = resolved(schema, root)
    is_secret = schema.get("format") == "password"
    if isinstance(value, dict):
        known, others = schema.get("properties", {}), SECRET if is_secret else schema.get("additionalProperties")
        return {key: map_secrets(item, known.get(key, others), root, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_secrets(item, SECRET if is_secret else schema.get("items"), root, change) for item in value]
    return change(value) if is_secret and value and isinstance(value, str) else value


def resolved(schema: object, root: Json) -> Json:
    """Follow references, and take the one branch that is not null."""
    for _ in range(_MAX_DEPTH):
        match schema:
            case {"$ref": str(reference), **rest}:
                target: Any = root
                for key in reference.split("/")[1:]:
                    target = target.get(key) if isinstance(target, dict) else None
                schema = (target if isinstance(target, dict) else {}) | rest
            case {"anyOf": [dict(only), {"type": "null"}] | [{"type": "null"}, dict(only)] | [dict(only)], **rest}:
                schema = only | rest
    return schema if isinstance(schema, dict) else {}
