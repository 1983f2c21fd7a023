"""A counter that survives a restart."""

import threading

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost import Mount, hookimpl
from packhost.files import write_private
from packhost.hints import ADDS


class Settings(BaseModel, use_attribute_docstrings=True):
    label: str = "No."
    """What comes before each number."""


@hookimpl
def packhost_server(settings: Settings, mount: Mount) -> MCPServer:
    server = MCPServer("counter")
    file = mount.state_folder / "counter" / mount.namespace
    lock = threading.Lock()

    @server.tool(annotations=ADDS)
    def take() -> str:
        """Take the next number."""
        with lock:
            number = int(file.read_text()) + 1 if file.exists() else 1
            write_private(file, str(number).encode())
        return f"{settings.label} {number}"

    return server
