"""A to-do list for each client, kept in memory."""

from collections import defaultdict

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from packhost import NotFound, PackhostError, current_caller, did_you_mean, hookimpl
from packhost.hints import ADDS, ALTERS


class Settings(BaseModel, use_attribute_docstrings=True):
    limit: int = 10
    """The most tasks that one client may have open."""


@hookimpl
def packhost_server(settings: Settings) -> MCPServer:
    server = MCPServer("todo", instructions="Add each step of a long job, and finish it when it is done.")
    lists: dict[str, list[str]] = defaultdict(list)

    @server.tool(annotations=ADDS)
    async def add(task: str) -> str:
        """Add a task to your list."""
        tasks = lists[current_caller().id]
        if len(tasks) >= settings.limit:
            raise PackhostError(f"The list is full. Finish one of: {', '.join(tasks)}.")
        tasks.append(task)
        return f"Added. Open tasks: {len(tasks)}."

    @server.tool(annotations=ALTERS)
    async def finish(task: str) -> str:
        """Take a task off your list."""
        tasks = lists[current_caller().id]
        if task not in tasks:
            raise NotFound(f'No open task is "{task}".{did_you_mean(task, tasks)}')
        tasks.remove(task)
        return f"Finished. Open tasks: {len(tasks)}."

    @server.resource("todo://open")
    async def open_tasks() -> str:
        """Your open tasks, one to a line."""
        return "\n".join(lists[current_caller().id])

    @server.prompt()
    def plan(goal: str) -> str:
        """Break a goal into tasks."""
        return f"Break this goal into at most {settings.limit} tasks, and add each: {goal}"

    return server
