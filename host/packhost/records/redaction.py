"""Arguments as the log keeps them: short, and with no credential."""

from typing import Any

from packhost.masking import mask
from packhost.spotting import credentials_in_urls, is_credential_name
from packhost.wire import mend_unicode

LONGEST_TEXT = 200
MOST_VALUES = 40
REDACTED = "[redacted]"

_EXAMINED = 16_000
"""Characters of a text in which secrets are looked for, which is more than any secret that starts in view needs."""


def redact(arguments: Any, schema: Any) -> Any:
    """A tool marks what may hold a password with `writeOnly` or the format `password` in its schema."""
    room = MOST_VALUES

    def shown(value: Any, schemas: list[Any]) -> Any:
        nonlocal room
        room -= 1
        schemas = _with_branches(schemas)
        if any(each.get("writeOnly") or each.get("format") == "password" for each in schemas):
            return REDACTED
        if isinstance(value, list):
            inner = [each.get("items") for each in schemas]
            items = [shown(item, inner) for item in value[:MOST_VALUES] if room > 0]
            return items + ["…"] * (len(items) < len(value))
        if isinstance(value, dict):
            pairs: dict[str, Any] = {}
            for key, item in value.items():
                if room <= 0:
                    return pairs | {"…": "…"}
                inner = [{"writeOnly": True}] if is_credential_name(key[:100]) else _of_property(schemas, key)
                pairs[brief(key)] = shown(item, inner)
            return pairs
        return brief(value) if isinstance(value, str) else value

    return shown(arguments, [schema])


def brief(text: str) -> str:
    # Masked first, since the cut could leave part of a secret.
    start = text[:_EXAMINED]
    for _, credential in credentials_in_urls(start):
        start = start.replace(f"={credential}", f"={REDACTED}").replace(f":{credential}@", f":{REDACTED}@")
    start = mask(start)
    if len(start) > LONGEST_TEXT or len(text) > _EXAMINED:
        start = f"{start[:LONGEST_TEXT]}… ({len(text)} characters)"
    return mend_unicode(start)


def _with_branches(schemas: list[Any]) -> list[dict[str, Any]]:
    found = []
    for schema in schemas:
        if isinstance(schema, dict):
            found.append(schema)
            if isinstance(branches := schema.get("anyOf") or schema.get("oneOf"), list):
                found += _with_branches(branches)
    return found


def _of_property(schemas: list[dict[str, Any]], key: str) -> list[Any]:
    return [properties.get(key) for each in schemas if isinstance(properties := each.get("properties"), dict)]
