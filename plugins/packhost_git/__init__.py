"""Git repositories, through the user's own git program."""

from collections.abc import Iterator
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost import Folders, Labels, Mount, PackhostError, hookimpl
from packhost.compact import CompactServer
from packhost.files import OpenFiles, RepositoryTrust, Roots
from packhost_git.discovery import Repositories
from packhost_git.program import require_supported_git
from packhost_git.prompts import add_prompts
from packhost_git.tools import add_tools


class Settings(BaseModel, use_attribute_docstrings=True):
    roots: list[Path] = []
    """The folders whose repositories may be used. The default is the project."""
    push: bool = False
    """Offer the push tool."""
    open_files: OpenFiles = []


@hookimpl
def packhost_server(settings: Settings, mount: Mount) -> MCPServer[None]:
    instructions = (
        "repo is any folder in a repository, and by default the project's, or that of the paths. "
        "Paths are literal, not globs, and start at repo or the project."
    )
    if not settings.push:
        instructions += f" Pushing is off until the user sets push = true under [packs.{mount.namespace}]."
    server = CompactServer("git", instructions=instructions)
    repositories = Repositories(Roots(mount, settings.roots, open_files=settings.open_files), RepositoryTrust(mount))
    add_tools(server, repositories, push=settings.push)
    add_prompts(server, repositories)
    return server


@hookimpl
def packhost_disabled_tools(settings: Settings) -> dict[str, str]:
    return {} if settings.push else {"push": "push = true"}


@hookimpl
def packhost_labels() -> dict[str, Labels]:
    # The remotes are the user's own, and whatever a call discards is saved first. Only a push cannot be taken back.
    from_remote = Labels(untrusted=False, irreversible=False)
    local = Labels(untrusted=False, irreversible=False, destinations=())
    return {"push": Labels(untrusted=False), "fetch": from_remote, "pull": from_remote, "*": local}


@hookimpl
def packhost_folders(settings: Settings, mount: Mount) -> Folders:
    return Folders(roots=Roots(mount, settings.roots).folders)


@hookimpl
def packhost_check(settings: Settings, mount: Mount) -> Iterator[str]:
    try:
        require_supported_git(mount.session)
    except (PackhostError, OSError) as problem:
        yield str(problem)
    yield from Roots(mount, settings.roots).problems()
