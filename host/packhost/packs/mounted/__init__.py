"""Any MCP server as a pack: a child process or a URL."""

from packhost.packs.mounted.audience import Audience
from packhost.packs.mounted.settings import CommandSettings, ScriptSettings, UrlSettings
from packhost.packs.mounted.sources import CommandSource, ScriptSource, UrlSource

__all__ = ["Audience", "CommandSettings", "CommandSource", "ScriptSettings", "ScriptSource", "UrlSettings", "UrlSource"]
