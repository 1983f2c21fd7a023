"""Rewrites JSON Schemas into forms that every client accepts."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from packhost.calls import Json

PYTHON_ONLY_PATTERN = re.compile(r"\(\?[P#>(aiLmsux]|(?<!\\)\\[AZz]")
_COMBINATORS = ("anyOf", "oneOf", "allOf")
HOLDS_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")
HOLDS_SCHEMA_LIST = ("prefixItems", *_COMBINATORS)
HOLDS_A_SCHEMA = (
    *("items", "contains", "unevaluatedItems", "additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("not", "if", "then", "else", "contentSchema"),
)


def flatten(schema: Json) -> Json:
    """Return a pydantic schema with its references inlined, and `X | None = None` shown as a plain optional X."""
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
        return map_subschemas(_with_items(node), lambda child: visit(child, inside))

    flat = visit(_without(schema, "$defs"))
    return flat | {"$defs": definitions} if recursive else flat


def make_portable(schema: Json) -> Json:
    """Return an equivalent of a server's input schema, changed only where a client would reject it."""

    def visit(node: Json) -> Json:
        return map_subschemas(_with_items(node), visit)

    root = _resolve(schema, schema)
    root = visit(_lower_combinators(root)) | {"type": "object"}
    return _repair_root_keys(root)


def make_output_portable(schema: Json) -> Json | None:
    """Return an output schema that clients can compile, or None. One bad schema fails a TypeScript client's list."""
    from jsonschema import Draft7Validator  # It is slow to import, and many hosts have no output schema.

    if not Draft7Validator(Draft7Validator.META_SCHEMA).is_valid(schema) or not _compiles(schema, schema):
        return None
    is_object = schema.get("type", "object" if "properties" in schema else None) == "object"
    return _repair_root_keys(schema | {"type": "object"}) if is_object else schema


def _compiles(node: Json, root: Json) -> bool:
    patterns = [node.get("pattern", ""), *node.get("patternProperties", ())]
    if any(PYTHON_ONLY_PATTERN.search(pattern) for pattern in patterns) or lookup(node.get("$ref", "#"), root) is None:
        return False
    return all(_compiles(child, root) for child in subschemas(node))


def lookup(reference: str, root: Json) -> Any:
    """Return what a `$ref` refers to within a schema, or None."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        return Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(reference).contents
    except (Unresolvable, ValueError, TypeError, AttributeError):  # The rest are for pointers at what is no schema.
        return None


def _repair_root_keys(root: Json) -> Json:
    """Repair or drop invalid `properties`, `required` and `$schema`, any of which would fail a client's whole list."""
    mended = _without(root, "properties", "required", *([] if isinstance(root.get("$schema"), str) else ["$schema"]))
    if isinstance(properties := root.get("properties"), dict):
        mended["properties"] = {name: _as_object(value) for name, value in properties.items()}
    if isinstance(required := root.get("required"), list):
        mended["required"] = [name for name in required if isinstance(name, str)]
    return {key: mended[key] for key in root if key in mended}


def _as_object(schema: object) -> Json:
    if isinstance(schema, dict):
        return schema
    return {"not": {}} if schema is False else {}


def _lower_combinators(root: Json) -> Json:
    """Move `anyOf`, `oneOf` and `allOf` from the root, where Claude's API refuses them, under an `if` that holds.

    The branches' properties are repeated at the root, where a model looks for them. That narrows the schema in one
    way: a property must be what some branch says it is, even where another branch does not mention it.
    """
    combinators = {key: root[key] for key in _COMBINATORS if key in root}
    if not combinators:
        return root
    conditions = {key: root[key] for key in ("if", "then", "else") if key in root}
    lowered = _without(root, *combinators, *conditions) | {"if": {"type": "object"}, "then": combinators | conditions}
    if "additionalProperties" in root:  # More properties would change what this applies to.
        return lowered
    variants: dict[str, list[Json]] = {}
    for branch in _branches(root, root):
        for name, schema in _as_object(branch.get("properties")).items():
            if schema not in variants.setdefault(name, []):
                variants[name].append(schema)
    hoisted = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in variants.items()}
    return lowered | {"properties": hoisted | _as_object(root.get("properties"))}


def _branches(node: Json, root: Json, depth: int = 3) -> Iterator[Json]:
    for key in _COMBINATORS if depth else ():
        for branch in node[key] if isinstance(node.get(key), list) else ():
            resolved = _resolve(_as_object(branch), root)
            yield resolved
            yield from _branches(resolved, root, depth - 1)


def _resolve(node: Json, root: Json) -> Json:
    """Return a node with its `$ref` replaced by the definition that it refers to."""
    match str(node.get("$ref")).split("/"):
        case ["#", table, name] if isinstance(target := _as_object(root.get(table)).get(name), dict):
            return target | _without(node, "$ref")
        case _:
            return node


def _drop_null_branch(node: Json) -> Json:
    match node:
        case {"anyOf": [only, {"type": "null"}], "default": None}:
            return {**only, **_without(node, "anyOf", "default")}
        case _:
            return node


def _with_items(node: Json) -> Json:
    """Add an empty `items` to an array schema that has none. It means the same, and VS Code requires it."""
    kind = node.get("type")
    is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
    return node | {"items": {}} if is_array and "items" not in node else node


def subschemas(node: Json) -> list[Json]:
    children: list[Json] = []
    map_subschemas(node, lambda child: children.append(child) or child)  # type: ignore[func-returns-value]
    return children


def map_subschemas(node: Json, change: Callable[[Json], Json]) -> Json:
    def apply(value: Any) -> Any:
        if isinstance(value, list):
            return [apply(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    changed = dict(node)
    for key, value in node.items():
        if key in HOLDS_A_SCHEMA or key in HOLDS_SCHEMA_LIST:
            changed[key] = apply(value)
        elif key in HOLDS_SCHEMAS_BY_NAME and isinstance(value, dict):
            changed[key] = {name: apply(item) for name, item in value.items()}
    return changed


def _without(node: Json, *keys: str) -> Json:
    return {key: value for key, value in node.items() if key not in keys}
