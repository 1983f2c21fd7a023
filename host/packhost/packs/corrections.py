"""Where `MCPServer`'s habits serve a model badly, put right once for every pack that runs inside the host.

It accepts unknown arguments, hides an exception's message, sends a `str` result twice, writes schemas with
references and null branches that some clients reject, and lets blocked sync tools starve the rest.
"""

import inspect
import logging
from collections.abc import Callable
from typing import Any

from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import (
    MCPServerError,
    ToolError,
    UnexpectedResourceError,
    UnexpectedToolError,
)
from mcp.server.mcpserver.tools import Tool
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from packhost.calls import Json
from packhost.errors import PackhostError, did_you_mean, explain
from packhost.packs.schemas import flatten
from packhost.packs.workers import run_in_thread

logger = logging.getLogger(__name__)

MAX_PROBLEMS_SHOWN = 10


def correct_tools(server: MCPServer[Any]) -> None:
    # From the class, so that a server which two namespaces share is not corrected twice over.
    list_tools, call_tool = type(server).list_tools, type(server).call_tool

    async def list_corrected() -> list[types.Tool]:
        for tool in server._tool_manager.list_tools():
            _correct_definition(tool)
        return await list_tools(server)

    async def call_corrected(
        name: str, arguments: Json, context: Context[Any, Any] | None = None
    ) -> types.CallToolResult | types.InputRequiredResult:
        if tool := server._tool_manager.get_tool(name):
            _refuse_unknown_arguments(tool, arguments)
        try:
            return await call_tool(server, name, arguments, context)
        except ToolError as error:
            raise ToolError(_word_failure(error, tool)) from None

    server.list_tools = list_corrected  # type: ignore[method-assign]
    server.call_tool = call_corrected  # type: ignore[method-assign]


def uncover(error: MCPError | ValueError) -> BaseException:
    """What a resource or a prompt really raised, from under the SDK's wrappers."""
    if isinstance(error, MCPError) and not isinstance(error.__cause__, UnexpectedResourceError):
        return error
    cause: BaseException = error
    while cause.__cause__ and not isinstance(cause, PackhostError):
        cause = cause.__cause__
    if isinstance(cause, ValidationError):
        return MCPError(types.INVALID_PARAMS, word_invalid(cause))
    return PackhostError(str(cause)) if isinstance(cause, MCPServerError) else cause


def _correct_definition(tool: Tool) -> None:
    tool.description = inspect.cleandoc(tool.description)
    tool.parameters = flatten(tool.parameters)
    metadata = tool.fn_metadata
    if not tool.is_async:
        vars(metadata)["call_fn"] = _call_in_thread
    if metadata.wrap_output and tool.output_schema and tool.output_schema["properties"]["result"] == {"type": "string"}:
        tool.output_schema = metadata.output_schema = None


async def _call_in_thread(function: Callable[..., Any], _: bool, arguments: Json, injected: Json) -> Any:
    return await run_in_thread(function, **arguments, **injected)


def _refuse_unknown_arguments(tool: Tool, arguments: Json) -> None:
    known = tool.parameters.get("properties", {})
    if arguments.keys() <= known.keys() or tool.parameters.get("additionalProperties"):
        return
    unknown = [name for name in arguments if name not in known][:MAX_PROBLEMS_SHOWN]
    problems = " ".join(f'Unknown argument "{name[:100]}".{did_you_mean(name, known)}' for name in unknown)
    raise ToolError(f"{problems} {_word_signature(tool)}")


def _word_failure(error: ToolError, tool: Tool | None) -> str:
    cause = error.__cause__ or error
    if isinstance(error, UnexpectedToolError):
        if not isinstance(cause, PackhostError | OSError):
            logger.error("A tool raised an unexpected exception.", exc_info=cause)
        return explain(cause)
    if tool and isinstance(cause, ValidationError):
        return f"{word_invalid(cause)} {_word_signature(tool)}"
    return str(cause)


def word_invalid(error: ValidationError) -> str:
    sentences = []
    for detail in error.errors()[:MAX_PROBLEMS_SHOWN]:
        name = ".".join(map(str, detail["loc"]))
        if detail["type"].startswith("missing"):
            sentences.append(f'Missing argument "{name}".')
        elif detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            sentences.append(f'Unknown argument "{name}".')
        else:
            sentences.append(f'Wrong argument "{name}": {detail["msg"]}.')
    return " ".join(sentences)


def _word_signature(tool: Tool) -> str:
    required = tool.parameters.get("required", ())
    arguments = [
        f"{name} ({schema.get('type', 'see the schema')}{'' if name in required else ', optional'})"
        for name, schema in tool.parameters.get("properties", {}).items()
    ]
    return f"This tool takes: {', '.join(arguments)}." if arguments else "This tool takes no arguments."
