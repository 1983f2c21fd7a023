"""Git repositories, through the user's own git program."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, ConfigDict

from packhost import Mount, hookimpl
from packhost.files import Roots
from packhost_git.discovery import Repositories
from packhost_git.program import NOT_INSTALLED
from packhost_git.prompts import add_prompts
from packhost_git.tools import add_tools


class Settings(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    roots: list[Path] = []
    """The folders whose repositories may be used. The default is the working folder."""


@hookimpl
def packhost_server(settings: Settings, mount: Mount) -> MCPServer[None]:
    instructions = (
        "repo is any folder in a repository, and optional when the roots hold only one. "
        "Paths are literal, not globs, and start at repo."
    )
    server: MCPServer[None] = MCPServer("git", instructions=instructions)
    repositories = Repositories(Roots(mount, settings.roots))
    add_tools(server, repositories)
    add_prompts(server, repositories)
    return server


@hookimpl
def packhost_check(settings: Settings, mount: Mount) -> Iterator[str]:
    if not shutil.which("git"):
        yield NOT_INSTALLED
    yield from Roots(mount, settings.roots).problems()
