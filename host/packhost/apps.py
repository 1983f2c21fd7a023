"""The terms of MCP Apps, the extension in which a tool names a web page, its view, that the client draws."""

from packhost.calls import Caller, Json

APPS_EXTENSION = "io.modelcontextprotocol/ui"
VIEW_MIME_TYPE = "text/html;profile=mcp-app"
APPS_CAPABILITY: Json = {"extensions": {APPS_EXTENSION: {"mimeTypes": [VIEW_MIME_TYPE]}}}
"""What a client that draws views declares. Some servers offer their views to no other client."""


def draws_views(caller: Caller) -> bool:
    declared = caller.client_capabilities
    return declared is not None and APPS_EXTENSION in (declared.extensions or ())


def has_view(tool: Json) -> bool:
    return "resourceUri" in _ui(tool) or "ui/resourceUri" in (tool.get("_meta") or ())


def is_for_model(tool: Json) -> bool:
    return "model" in _audiences(tool)


def is_for_views(tool: Json) -> bool:
    return "app" in _audiences(tool)


def hide_from_model(tool: Json) -> Json:
    """Return a definition that a client keeps from its model, and lets views call."""
    return tool | {"_meta": (tool.get("_meta") or {}) | {"ui": _ui(tool) | {"visibility": ["app"]}}}


def without_view(tool: Json) -> Json:
    """Return a definition as a server gives it to a client that draws no views."""
    return without_meta(tool, "ui", "ui/resourceUri")


def without_meta(tool: Json, *keys: str) -> Json:
    """Return a definition without some keys of its `_meta`, and with no `_meta` if that leaves it empty."""
    meta = {key: value for key, value in (tool.get("_meta") or {}).items() if key not in keys}
    return {key: value for key, value in tool.items() if key != "_meta"} | ({"_meta": meta} if meta else {})


def _audiences(tool: Json) -> list[str]:
    return named if isinstance(named := _ui(tool).get("visibility"), list) else ["model", "app"]


def _ui(tool: Json) -> Json:
    return ui if isinstance(ui := (tool.get("_meta") or {}).get("ui"), dict) else {}
