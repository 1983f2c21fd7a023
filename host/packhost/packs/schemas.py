"""Rewrites JSON Schemas into forms that every client accepts."""

from collections.abc import Callable
from typing import Any

from packhost.calls import Json

_HOLDS_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_HOLDS_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")


def flatten(schema: Json) -> Json:
    """A pydantic schema with its references inlined, and `X | None = None` shown as a plain optional X."""
    definitions = schema.get("$defs", {})
    recursive = False

    def visit(node: Json, inside: tuple[str, ...] = ()) -> Json:
        nonlocal recursive
        node = _drop_null_branch(node)
        name = node.get("$ref", "").removeprefix("#/$defs/")
        if name in inside:
            recursive = True
        elif name in definitions:
            return visit(_without(definitions[name], "title") | _without(node, "$ref"), (*inside, name))
        return _map_subschemas(_give_items(node), lambda child: visit(child, inside))

    flat = visit(_without(schema, "$defs"))
    return flat | {"$defs": definitions} if recursive else flat


def _drop_null_branch(node: Json) -> Json:
    match node:
        case {"anyOf": [only, {"type": "null"}], "default": None}:
            return {**only, **_without(node, "anyOf", "default")}
        case _:
            return node


def _give_items(node: Json) -> Json:
    """VS Code rejects an array with no `items`. An empty schema allows anything, as leaving it out does."""
    kind = node.get("type")
    is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
    return node | {"items": {}} if is_array and "items" not in node else node


def _map_subschemas(node: Json, change: Callable[[Json], Json]) -> Json:
    def apply(value: Any) -> Any:
        if isinstance(value, list):
            return [apply(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    changed = dict(node)
    for key, value in node.items():
        if key in _HOLDS_SCHEMAS:
            changed[key] = apply(value)
        elif key in _HOLDS_SCHEMAS_BY_NAME and isinstance(value, dict):
            changed[key] = {name: apply(item) for name, item in value.items()}
    return changed


def _without(node: Json, *keys: str) -> Json:
    return {key: value for key, value in node.items() if key not in keys}
