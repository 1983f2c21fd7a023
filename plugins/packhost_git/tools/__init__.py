"""The tools. Each is a plain function of a `Repository`, which a caller names by the optional argument `repo`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from packhost.hints import ALTERS, READS
from packhost_git.discovery import Repositories
from packhost_git.tools import changes, history, staging

Tool = Callable[..., str]


def add_tools(server: MCPServer[None], repositories: Repositories) -> None:
    effects: list[tuple[ToolAnnotations, list[Tool]]] = [
        (READS, [changes.status, changes.diff, history.log, history.show]),
        (ALTERS, [staging.add, staging.commit]),
    ]
    for effect, tools in effects:
        for tool in tools:
            server.add_tool(_bind(tool, repositories, writes=not effect.read_only_hint), annotations=effect)


def _bind(tool: Tool, repositories: Repositories, *, writes: bool) -> Tool:
    @wraps(tool)
    def bound(repo: str | None = None, **arguments: Any) -> str:
        repository = repositories.open(repo)
        if not writes:
            return tool(repository, **arguments)
        with repository.lock:
            return tool(repository, **arguments)

    _, *others = inspect.signature(tool).parameters.values()
    repo = inspect.Parameter("repo", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=str | None)
    vars(bound)["__signature__"] = inspect.Signature([*others, repo], return_annotation=str)
    return bound
