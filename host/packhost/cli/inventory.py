"""The installed packs, and the settings that they take."""

import json
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points

from pydantic import BaseModel

from packhost.config.schema import build_schema
from packhost.errors import PackhostError
from packhost.packs.installed import NoSettings
from packhost.packs.mounted.settings import CommandSettings, ScriptSettings, UrlSettings
from packhost.plugins import GROUP, Plugins


def installed_plugins() -> list[EntryPoint]:
    return sorted(entry_points(group=GROUP), key=lambda point: point.name)


def settings_model(name: str) -> type[BaseModel]:
    """This imports the pack."""
    model = Plugins().load(name).annotation("packhost_server", "settings")
    return model if isinstance(model, type) and issubclass(model, BaseModel) else NoSettings


def schema_text(*, bundled_only: bool) -> str:
    installed = {}
    for point in installed_plugins():
        if not bundled_only or (point.dist and point.dist.name == "packhost"):
            # The table of a pack that cannot be loaded is left open to any key.
            with suppress(PackhostError):
                installed[point.name] = settings_model(point.name)
    schema = build_schema(installed, {"script": ScriptSettings, "command": CommandSettings, "url": UrlSettings})
    return json.dumps(schema, indent=2) + "\n"
