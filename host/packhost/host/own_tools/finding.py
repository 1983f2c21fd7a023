"""The tools that tell a model what there is."""

import json
import textwrap
from collections.abc import Container
from functools import partial
from weakref import WeakKeyDictionary

from pydantic import Field

from packhost import embeddings
from packhost.calls import HOST_NAMESPACE, Caller, Json, text_result
from packhost.catalogue import Catalogue
from packhost.config import is_read_only
from packhost.hints import READS
from packhost.host.host import Host
from packhost.host.own_tools.base import OwnTool
from packhost.packs import Pack, run_in_thread
from packhost.search import ToolIndex

LONGEST_INSTRUCTIONS = 1000

_STATUS_WORDS = {"running": "up", "starting": "starting", "idle": "ready, starts on first use", "failed": "down"}
_indexes = WeakKeyDictionary[Catalogue, ToolIndex]()


class SearchTool(OwnTool):
    """Find tools by what they do, with their schemas. Most are not listed: search before you give up on a task."""

    effect = READS
    query: str = Field(min_length=1, max_length=2000)
    limit: int = Field(5, ge=1, le=50)

    async def run(self, host: Host, params: Json, caller: Caller) -> Json:
        catalogue = await host.catalogue()
        entries = catalogue.tools.entries
        among = (
            None
            if caller.grant.packs is None and not caller.grant.read_only
            else catalogue.visible(catalogue.tools, caller.grant)
        )
        names = await run_in_thread(partial(_search, catalogue, self.query, self.limit, among))
        if not names:
            return text_result("No tool matches. Try other words; host_status names the packs.")
        found = [
            {
                "name": name,
                "description": entries[name].definition.get("description", ""),
                "inputSchema": entries[name].definition["inputSchema"],
                "call_with": "host_read" if is_read_only(entries[name].definition) else "host_call",
            }
            for name in names
        ]
        result = text_result(json.dumps(found, ensure_ascii=False, separators=(",", ":")))
        packs = dict.fromkeys(entries[name].namespace for name in names)
        if advice := [text[:LONGEST_INSTRUCTIONS] for text in map(catalogue.instructions, packs) if text]:
            result["content"].append({"type": "text", "text": "\n\n".join(advice)})
        return result


def _search(catalogue: Catalogue, query: str, limit: int, among: Container[str] | None) -> list[str]:
    if catalogue not in _indexes:
        tools = {name: e.definition for name, e in catalogue.tools.entries.items() if e.namespace != HOST_NAMESPACE}
        _indexes[catalogue] = ToolIndex(tools, semantic=embeddings.is_available())
    return _indexes[catalogue].search(query, limit, among)


class StatusTool(OwnTool):
    """Show which packs of tools are up, and why one is not. Use it when a tool is missing or keeps failing."""

    effect = READS

    async def run(self, host: Host, params: Json, caller: Caller) -> Json:
        lines = [_describe(pack) for pack in host.packs(caller.grant)]
        problems = host.problems() if caller.grant.packs is None else []
        return text_result("\n".join([*lines, *problems]) or "No pack is enabled.")


def _describe(pack: Pack) -> str:
    tools = f", {len(pack.listing.tools)} tools" if pack.listing else ""
    notes = pack.link.warnings if pack.link else [pack.problem] if pack.problem else []
    heading = f"{pack.namespace}: {_STATUS_WORDS[pack.status]}{tools}"
    return "\n".join([heading, *(textwrap.indent(note, "  ") for note in notes)])
