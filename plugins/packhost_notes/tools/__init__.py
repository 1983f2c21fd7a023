"""The tools, a family to a file."""

from mcp.server.mcpserver import MCPServer

from packhost_notes.tools import finding, linking, organising, reading, writing
from packhost_notes.vault import Vault


def add_tools(server: MCPServer[None], vault: Vault) -> None:
    for family in (finding, reading, linking, writing, organising):
        family.add_tools(server, vault)
