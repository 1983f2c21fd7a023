"""Corrections to the defaults of `MCPServer`, which the host applies to every installed pack and script.

Left alone, it accepts unknown arguments, refuses blank ones, hides an exception's message, sends a `str` result twice,
writes schemas with references and null branches that some clients reject, and lets blocked sync tools starve the rest.
"""

import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import partial, update_wrapper
from typing import Any

from mcp import types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import (
    MCPServerError,
    ToolError,
    UnexpectedResourceError,
    UnexpectedToolError,
)
from mcp.server.mcpserver.prompts import Prompt
from mcp.server.mcpserver.tools import Tool
from mcp.server.mcpserver.utilities.func_metadata import func_metadata
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from packhost.bulk import is_large
from packhost.calls import Json
from packhost.errors import PackhostError, did_you_mean, explain
from packhost.packs.blanks import without_blanks
from packhost.protocol.schemas import flatten
from packhost.sdk.servers import intercept_prompts, intercept_tools
from packhost.threads import run_in_thread, run_in_thread_if

logger = logging.getLogger(__name__)

MAX_PROBLEMS_SHOWN = 10


def correct_server(server: MCPServer[Any]) -> None:
    intercept_tools(server, _correct_definition, _call_corrected)
    intercept_prompts(server, _correct_prompt_arguments)


def unwrap_error(error: MCPError | ValueError) -> BaseException:
    """Return the exception that a resource or a prompt raised, without the SDK's wrappers."""
    if isinstance(error, MCPError) and not isinstance(error.__cause__, UnexpectedResourceError):
        return error
    cause: BaseException = error
    while cause.__cause__ and not isinstance(cause, PackhostError):
        cause = cause.__cause__
    if isinstance(cause, ValidationError):
        return MCPError(types.INVALID_PARAMS, describe_invalid(cause))
    return PackhostError(str(cause)) if isinstance(cause, MCPServerError) else cause


def _correct_definition(tool: Tool) -> None:
    tool.description = inspect.cleandoc(tool.description)
    tool.parameters = flatten(tool.parameters)
    metadata = tool.fn_metadata
    if not tool.is_async:
        # The SDK's own thread would hold up a cancelled call until the tool returned.
        tool.fn, tool.is_async = update_wrapper(partial(run_in_thread, tool.fn), tool.fn), True
    if metadata.wrap_output and tool.output_schema and tool.output_schema["properties"]["result"] == {"type": "string"}:
        tool.output_schema = metadata.output_schema = None


async def _call_corrected(tool: Tool, arguments: Json, call: Callable[[Json], Awaitable[Any]]) -> Any:
    _refuse_unknown_arguments(tool, arguments)
    metadata = tool.fn_metadata
    try:
        # Some clients send lists, objects and null as JSON text, which may hold blanks too.
        parsed = metadata.pre_parse_json(arguments)
        return await call(await run_in_thread_if(is_large(parsed), without_blanks, parsed, metadata.arg_model))
    except ToolError as error:
        raise ToolError(_describe_failure(error, tool)) from None


def _correct_prompt_arguments(prompt: Prompt, arguments: Json) -> Json:
    """Settle the empty strings that clients send for the fields of a prompt's form that the user has skipped."""
    if all(arguments.values()):
        return arguments
    metadata = func_metadata(prompt.fn, skip_names=[prompt.context_kwarg or ""], structured_output=False)
    return without_blanks(arguments, metadata.arg_model)


def _refuse_unknown_arguments(tool: Tool, arguments: Json) -> None:
    known = tool.parameters.get("properties", {})
    if arguments.keys() <= known.keys() or tool.parameters.get("additionalProperties"):
        return
    unknown = [name for name in arguments if name not in known][:MAX_PROBLEMS_SHOWN]
    problems = " ".join(f'Unknown argument "{name[:100]}".{did_you_mean(name, known)}' for name in unknown)
    raise ToolError(f"{problems} {_describe_signature(tool)}")


def _describe_failure(error: ToolError, tool: Tool) -> str:
    cause = error.__cause__ or error
    if isinstance(error, UnexpectedToolError):
        if not isinstance(cause, PackhostError | OSError):
            logger.error("A tool raised an unexpected exception.", exc_info=cause)
        return explain(cause)
    if isinstance(cause, ValidationError):
        return f"{describe_invalid(cause)} {_describe_signature(tool)}"
    return str(cause)


def describe_invalid(error: ValidationError) -> str:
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


def _describe_signature(tool: Tool) -> str:
    required = tool.parameters.get("required", ())
    arguments = [
        f"{name} ({schema.get('type', 'see the schema')}{'' if name in required else ', optional'})"
        for name, schema in tool.parameters.get("properties", {}).items()
    ]
    return f"This tool takes: {', '.join(arguments)}." if arguments else "This tool takes no arguments."
