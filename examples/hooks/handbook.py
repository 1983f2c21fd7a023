"""One text file, for the model to consult."""

from collections.abc import Iterator
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost import Mount, hookimpl
from packhost.hints import READS


class Settings(BaseModel):
    file: Path


@hookimpl
def packhost_server(settings: Settings) -> MCPServer:
    server = MCPServer("handbook")

    @server.tool(annotations=READS)
    def read() -> str:
        """Read the team's handbook."""
        return settings.file.read_text(encoding="utf-8")

    return server


@hookimpl
def packhost_check(settings: Settings, mount: Mount) -> Iterator[str]:
    if not settings.file.is_file():
        yield f"{settings.file.name} is missing. Create it, or correct file under [packs.{mount.namespace}]."
