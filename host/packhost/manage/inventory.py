"""The installed packs, and the settings that they take."""

import json
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points

from pydantic import BaseModel

from packhost.config.schema import build_schema
from packhost.errors import PackhostError
from packhost.packs.mounted.sources import MOUNTED_SOURCES
from packhost.plugins import GROUP, Plugins, comes_with_host


def installed_plugins() -> list[EntryPoint]:
    return sorted(entry_points(group=GROUP), key=lambda point: point.name)


def settings_model(name: str) -> type[BaseModel]:
    """Import an installed plugin, and return the model of its settings."""
    plugin = Plugins().load(name)
    is_stage = "packhost_stage" in plugin.hooks and "packhost_server" not in plugin.hooks
    return plugin.settings_model("packhost_stage" if is_stage else "packhost_server")


def schema_text(*, bundled_only: bool) -> str:
    installed = {}
    for point in installed_plugins():
        if not bundled_only or comes_with_host(point):
            # The table of a pack that cannot be loaded is left open to any key.
            with suppress(PackhostError):
                installed[point.name] = settings_model(point.name)
    from packhost.sandbox.grants import SandboxKey

    schema = build_schema(installed, {kind.value: source.model for kind, source in MOUNTED_SOURCES.items()}, SandboxKey)
    return json.dumps(schema, indent=2) + "\n"
