"""Prompts for jobs that take several tools."""

from mcp.server.mcpserver import MCPServer

from packhost_filesystem.listing import list_folder
from packhost_filesystem.workspace import Workspace


def register(server: MCPServer, workspace: Workspace) -> None:
    @server.prompt()
    def explore(path: str = ".") -> str:
        """Explain what a folder holds and where to start reading."""
        folder = workspace.folder(path)
        tree = list_folder(workspace, folder, depth=2, exclude=["node_modules/*", ".*/*"])
        return (
            f"Explain what {folder} is for, how it is laid out, and which few files to read first. "
            f"Read its README and main files before you answer, and change nothing. Its top two levels:\n\n{tree}"
        )

    @server.prompt()
    def tidy(path: str = ".") -> str:
        """Sort a cluttered folder, after a preview."""
        folder = workspace.folder(path)
        return (
            f"Help me tidy {folder}. Preview organize on it and sum up what would move. Point out anything that looks "
            "like part of a project, since moving that could break it. Once I agree, run it and give me the undo id."
        )
