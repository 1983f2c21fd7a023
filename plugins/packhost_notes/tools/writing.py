"""Tools that change notes."""

from mcp.server.mcpserver import MCPServer

from packhost import PackhostError
from packhost.files import write_atomically
from packhost.hints import ADDS
from packhost_notes.names import id_of
from packhost_notes.vault import Vault


def add_tools(server: MCPServer[None], vault: Vault) -> None:
    @server.tool(annotations=ADDS)
    def add(id: str, content: str) -> str:
        """Make a new note. It never overwrites one."""
        if taken := vault.existing(id):
            raise PackhostError(f'The note "{id_of(taken)}" exists already. Change it with edit, or choose another id.')
        path = vault.locate(id)
        file = vault.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content.encode())
        vault.listing.doubt([path])
        return f'Added "{id_of(path)}".'
