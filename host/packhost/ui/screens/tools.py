"""A pack's tools: the rule on each, and trying one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from jsonschema import Draft202012Validator
from mcp.types import ClientCapabilities
from referencing import Registry
from starlette.responses import Response

from packhost.calls import Caller, Json
from packhost.config.rules import is_read_only
from packhost.errors import InvalidValues, NotFound
from packhost.manage.tool_rules import Rule, plan_rule, rule_of
from packhost.packs.pack import Pack
from packhost.ui.context import Context, Routes
from packhost.ui.forms import Field, Reading, fields_of, read_form
from packhost.ui.operations import Operation, Output
from packhost.ui.rendering import pretty
from packhost.ui.screens.pack import summary_of

PAGE_SIZE = 100
MAX_SHOWN_CHARACTERS = 200_000

_ANY_ARGUMENTS = Field("all arguments", "data", "A JSON object. The tool does not say which arguments it takes.")
_CAN_ELICIT = ClientCapabilities.model_validate({"elicitation": {"form": {}}})


@dataclass(frozen=True)
class ToolRow:
    name: str
    description: str
    rule: Rule
    is_read_only: bool
    is_held_back: bool


@dataclass(frozen=True)
class Block:
    """One part of a result, as the page shows it."""

    kind: str
    content: str
    caption: str = ""


async def show_all(context: Context) -> Response:
    summary, wanted = summary_of(context), context.query.get("q", "").strip().casefold()
    pack = context.host.pack(summary.name) if summary.name in context.host.config.packs else None
    tools = pack.listing.tools if pack and pack.listing else []
    found = [tool for tool in tools if wanted in f"{tool['name']} {tool.get('description', '')}".casefold()]
    skip = context.number("skip")
    rows = [_row(pack, tool) for tool in found[skip : skip + PAGE_SIZE] if pack]
    return await context.render(
        "pack_tools.html", pack=summary, rows=rows, total=len(tools), found=len(found), skip=skip, size=PAGE_SIZE
    )


async def set_rule(context: Context) -> Response:
    pack, tool = _find(context)
    tools = pack.listing.tools if pack.listing else []
    if not (rule := next((each for each in get_args(Rule) if each == context.require("rule")), None)):
        raise NotFound("There is no such rule.")

    def work(operation: Operation) -> bool:
        plan = plan_rule(context.workspace.edit(), pack.namespace, tools, tool, rule)
        if patterns := ", ".join(plan.split_patterns):
            question = f"Plain names take the place of {patterns}, and will not cover tools that come later. Go on?"
            if not operation.confirm(question, plan.edit.diff()):
                return False
        operation.show(f"{tool['name']} is set to {rule}.", *plan.edit.apply())
        if plan.also_changed:
            operation.show(f"These show the same data, and follow it: {', '.join(plan.also_changed)}.")
        return True

    return await context.start_in_thread(Operation(f"Set {tool['name']} to {rule}", "Go on"), work)


async def show_one(context: Context) -> Response:
    pack, tool = _find(context)
    return await context.render("tool.html", pack=pack.namespace, tool=_row(pack, tool), fields=_fields(tool))


async def try_tool(context: Context) -> Response:
    host, (pack, tool) = context.host, _find(context)
    fields = _fields(tool)
    arguments = _arguments(tool["inputSchema"], fields, read_form(fields, context.form))
    catalogue = host.catalogue
    entries = (item for names in (catalogue.tools, catalogue.withheld_tools) for item in names.entries.items())
    own = (name for name, entry in entries if (entry.namespace, entry.name) == (pack.namespace, tool["name"]))
    if not (published := next(own, None)):
        raise NotFound("This tool is withheld, since another has the same name.")

    async def work(operation: Operation) -> None:
        operation.progress(f"Calling {published}...")
        caller = Caller(host.config.session, client_capabilities=_CAN_ELICIT, ask=partial(_elicit, operation))
        result = await host.call_tool_until_complete({"name": published, "arguments": arguments}, caller)
        operation.add(Output("result", {"failed": bool(result.get("isError")), "blocks": list(_blocks(result))}))

    return await context.start(Operation("Result", "Allow", can_stop=True), work)


def _find(context: Context) -> tuple[Pack, Json]:
    name = context.require("name")
    if name not in context.host.config.packs or not (tool := context.host.pack(name).tool(context.require("tool"))):
        raise NotFound("There is no such tool. Its pack may be off, or may have changed.")
    return context.host.pack(name), tool


def _row(pack: Pack, tool: Json) -> ToolRow:
    table, description = pack.table, str(tool.get("description") or "").strip()
    return ToolRow(
        tool["name"], description, rule_of(table.rules, tool), is_read_only(tool), table.holds_back("tools", tool)
    )


def _fields(tool: Json) -> list[Field]:
    schema = tool["inputSchema"]
    is_open = "properties" not in schema or schema.get("additionalProperties")
    return fields_of(schema, "long text") or [_ANY_ARGUMENTS] * bool(is_open)


def _arguments(schema: Json, fields: list[Field], reading: Reading) -> Json:
    """Return what was filled in, and refuse a value that the schema does not allow."""
    given = {field.name: reading.values[field.name] for field in fields if field.required} | reading.changes
    if not isinstance(arguments := given.pop(_ANY_ARGUMENTS.name, None) or given, dict):
        raise InvalidValues.of(_ANY_ARGUMENTS.name, "This must be a JSON object.")
    arguments = {name: value for name, value in arguments.items() if value is not None}
    errors = []
    with suppress(Exception):  # The schema is a stranger's, and if it is broken, the tool can judge for itself.
        errors = list(Draft202012Validator(schema, registry=Registry()).iter_errors(arguments))
    if misplaced := [error for error in errors if error.path]:
        raise InvalidValues("The form has mistakes.", {(error.path[0],): f"{error.message}." for error in misplaced})
    return arguments


async def _elicit(operation: Operation, method: str, params: Json | None) -> Json:
    """Put a question of the host's or the server's to the user, as a client would."""
    if method != "elicitation/create" or not params:
        raise NotFound(f"The page cannot answer {method}.")
    schema = params.get("requestedSchema") or {}
    titles = {name: part.get("title", "") for name, part in schema.get("properties", {}).items()}
    fields = [replace(field, title=titles[field.name]) for field in fields_of(schema)]
    values = await operation.ask(params["message"], fields, lambda reading: reading.values)
    if values is None:
        return {"action": "decline"}
    return {"action": "accept", "content": {name: value for name, value in values.items() if value is not None}}


def _blocks(result: Json) -> Iterator[Block]:
    for block in result.get("content", ()):
        body = block.get("resource", block)
        data, kind = body.get("data") or body.get("blob"), str(body.get("mimeType", ""))
        if "text" in body:
            yield _text_block("text", str(body["text"]), body.get("uri", ""))
        elif data and (media := re.fullmatch(r"(image|audio)/[\w.+-]+", kind)):
            yield Block(media[1], f"data:{kind};base64,{data}", kind)
        else:
            yield Block("text", body.get("uri", ""), f"A file of the type {kind}" if kind else "A link to a resource")
    if "structuredContent" in result:
        yield _text_block("data", pretty(result["structuredContent"]), "Structured data")


def _text_block(kind: str, text: str, caption: str) -> Block:
    if len(text) > MAX_SHOWN_CHARACTERS:
        caption = f"{caption} The first {MAX_SHOWN_CHARACTERS:,} of {len(text):,} characters".strip()
    return Block(kind, text[:MAX_SHOWN_CHARACTERS], caption)


ROUTES: Routes = {
    ("GET", "pack"): show_all,
    ("POST", "rule"): set_rule,
    ("GET", "tool"): show_one,
    ("POST", "tool"): try_tool,
}
