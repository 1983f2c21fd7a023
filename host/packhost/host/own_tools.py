"""The host's own tools, published under the namespace `host`."""

import textwrap
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer

from packhost.config import HOST_NAMESPACE
from packhost.hints import READS
from packhost.packs import Pack

_STATUS_WORDS = {"running": "up", "starting": "starting", "idle": "ready, starts on first use", "failed": "down"}


def build_own_tools(problems: Callable[[], list[str]], packs: Callable[[], list[Pack]]) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(HOST_NAMESPACE, log_level=None)

    @server.tool(annotations=READS)
    async def status() -> str:
        """Show which packs of tools are up, and why one is not. Use it when a tool is missing or keeps failing."""
        lines = [_describe(pack) for pack in packs() if pack.namespace != HOST_NAMESPACE]
        return "\n".join([*lines, *problems()]) or "No pack is enabled."

    return server


def _describe(pack: Pack) -> str:
    tools = f", {len(pack.listing.tools)} tools" if pack.listing else ""
    notes = pack.link.warnings if pack.link else [pack.problem] if pack.problem else []
    return "\n".join(
        [f"{pack.namespace}: {_STATUS_WORDS[pack.status]}{tools}", *(textwrap.indent(note, "  ") for note in notes)]
    )
