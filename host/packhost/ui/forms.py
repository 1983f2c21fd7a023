"""Forms: fields that are made from a JSON Schema, and the reading of what was typed into them."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from starlette.datastructures import QueryParams

from packhost.calls import Json
from packhost.errors import InvalidValues
from packhost.manage.schemas import resolved
from packhost.secrets.detect import is_credential_name
from packhost.ui.rendering import pretty
from packhost.versions import json_digest

Kind = Literal["text", "long text", "secret", "number", "switch", "choice", "lines", "pairs", "data"]


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind = "text"
    description: str = ""
    value: Any = None
    """What it starts with. None stands for no value."""
    default: Any = None
    """What holds if it is left empty."""
    required: bool = False
    choices: Sequence[Any] = ()
    is_path: bool = False
    title: str = ""

    @property
    def label(self) -> str:
        return self.title or self.name

    @property
    def key(self) -> str:
        """The name of its controls. A bare name, such as `id` or `action`, would hide a property of the form."""
        return f"{self.name} is"

    @property
    def texts(self) -> list[str]:
        """Return what its controls hold at first, as a browser would send it."""
        match self.kind, self.value:
            case "switch", value:
                return ["on"] if (self.default if value is None else value) else []
            case "pairs", value:
                return [text for pair in (value or {}).items() for text in pair]
            case _, None:
                return [""]
            case "lines", value:
                return ["\n".join(value)]
            case "data", value:
                return [pretty(value)]
        return [self.spell(self.value)]

    @property
    def stamp(self) -> str:
        """A digest of `texts`. It goes out with the form, to tell later who has changed the field."""
        return _stamp_of(self.texts)

    @staticmethod
    def spell(value: Any) -> str:
        return value if isinstance(value, str) else pretty(value, None)

    def parse(self, texts: Sequence[str]) -> Any:
        """Return the value that was typed, or None for an empty field. A mistake raises `ValueError`."""
        text = texts[0] if texts else ""
        match self.kind:
            case "switch":
                return bool(texts)
            case "pairs":
                return _as_pairs(texts)
            case "long text" | "secret":
                return text or None
            case _ if not text.strip():
                return None
            case "lines":
                return [line.strip() for line in text.split("\n") if line.strip()]
            case "choice":
                return next((choice for choice in self.choices if self.spell(choice) == text), text)
            case "number":
                return _as_number(text.strip())
            case "data":
                return _as_data(text)
        return text.strip()

    def holding(self, value: Any) -> "Field":
        """Return the field with a value. One that its control could not give back whole is edited as JSON."""
        field = replace(self, value=None if value in ("", [], {}) else value)
        with suppress(ValueError, TypeError, AttributeError):
            # A browser drops line ends from a one-line control, and changes a CR in any.
            lost = "\r" if self.kind in ("lines", "data", "long text") else "[\r\n]"
            is_whole = not re.search(lost, "".join(field.texts)) and (self.kind != "choice" or value in self.choices)
            if field.value is None or (is_whole and pretty(field.parse(field.texts)) == pretty(value)):
                return field
        return replace(field, kind="data")


@dataclass(frozen=True)
class Reading:
    values: Json
    """The value of every field."""
    changes: Json
    """Those that the user has changed."""
    conflicts: list[str]
    """The changed fields whose own values have changed as well since the form went out."""


def read_form(fields: Sequence[Field], form: QueryParams) -> Reading:
    """Read a submitted form, or raise `InvalidValues` with a sentence for each mistake."""
    reading, problems = Reading({}, {}, []), dict[tuple[str | int, ...], str]()
    for field in fields:
        texts = [text.replace("\r\n", "\n") for text in form.getlist(field.key)]
        try:
            reading.values[field.name] = value = field.parse(texts)
        except ValueError as error:
            problems[field.name,] = str(error)
            continue
        if value is None and field.required:
            problems[field.name,] = "This is required."
        if _stamp_of(texts) != (stamp := form.get(f"{field.name} was", field.stamp)):
            reading.changes[field.name] = value
            reading.conflicts.extend([field.name] * (stamp != field.stamp))
    if problems:
        raise InvalidValues("The form has mistakes.", problems)
    return reading


def fields_of(schema: Json, text_kind: Kind = "text") -> list[Field]:
    """Return a field for each property of an object's schema, with the required ones first. Any shape is taken."""
    properties = found if isinstance(found := schema.get("properties"), dict) else {}
    required = found if isinstance(found := schema.get("required"), list) else []
    fields = [
        replace(_field(name, resolved(part, schema), schema, text_kind), required=name in required)
        for name, part in properties.items()
    ]
    return sorted(fields, key=lambda field: not field.required)


def _stamp_of(texts: list[str]) -> str:
    return json_digest(texts)[:16]


def _field(name: str, schema: Json, root: Json, text_kind: Kind) -> Field:
    items = resolved(schema.get("items"), root)
    is_path = any(part.get("format") in ("path", "directory-path", "file-path") for part in (schema, items))
    field = Field(name, "data", " ".join(str(schema.get("description", "")).split()), default=schema.get("default"))
    if isinstance(choices := schema.get("enum"), list):
        return replace(field, kind="choice", choices=choices)
    match _type_of(schema):
        case "boolean" if isinstance(field.default, bool):
            return replace(field, kind="switch")
        case "boolean":
            return replace(field, kind="choice", choices=[True, False])
        case "integer" | "number":
            return replace(field, kind="number")
        case "string" if not is_path and (schema.get("format") == "password" or is_credential_name(name[:100])):
            return replace(field, kind="secret")
        case "string":
            return replace(field, kind="text" if is_path else text_kind, is_path=is_path)
        case "array" if _type_of(items) == "string":
            return replace(field, kind="lines", is_path=is_path)
        case "object" if _type_of(resolved(schema.get("additionalProperties"), root)) == "string":
            return replace(field, kind="pairs")
    return field


def _type_of(schema: Json) -> object:
    """Return a schema's type. One that takes text among other plain values counts as text."""
    if not isinstance(types := schema.get("type"), list):
        return types
    types = [each for each in types if each != "null"]
    is_plain = all(each in ("string", "number", "integer", "boolean") for each in types)
    return "string" if is_plain and "string" in types else types[0] if len(types) == 1 else None


def _as_pairs(texts: Sequence[str]) -> dict[str, str] | None:
    pairs = [(name.strip(), value) for name, value in zip(texts[::2], texts[1::2], strict=False) if name or value]
    if not all(name for name, _ in pairs):
        raise ValueError("Each value needs a name.")
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A name is given twice.")
    return dict(pairs) or None


def _as_number(text: str) -> int | float | str:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    if text.startswith("${"):  # A variable of mcp.toml.
        return text
    raise ValueError("This must be a number, such as 30 or 2.5.")


def _as_data(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"This is not valid JSON. {error}.") from None
