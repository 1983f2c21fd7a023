"""Where what a client is sent depends on its protocol era."""

from packhost.calls import Json


def tool_for_handshake_era(tool: Json) -> Json:
    """Before 2026-07-28 structured output is an object, so any other kind goes under `result`, as the SDK puts it."""
    schema = tool.get("outputSchema")
    if schema is None or schema.get("type") == "object":
        return tool
    # These describe the whole document, and references resolve from its root.
    root = {key: schema[key] for key in ("$schema", "$id", "$defs", "definitions") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in root}
    return tool | {"outputSchema": root | {"type": "object", "properties": {"result": inner}, "required": ["result"]}}
