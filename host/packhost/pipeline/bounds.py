"""The stage that cuts a long result to fit a model's context, and keeps the whole of it for `host_more`."""

import asyncio
import json
from collections.abc import Callable

from packhost.calls import Call, Caller, Json, Proceed, Stage
from packhost.errors import NotFound
from packhost.hooks import hookimpl
from packhost.packs import Pack, tool_for_handshake_era
from packhost.pipeline.cutting import cut_result, size_of, text_of
from packhost.shelf import Shelf

BYTES_A_TOKEN = 4
SMALLEST_BUDGET = 1000
_FORWARDERS = ("host_call", "host_read", "host_job")
KEPT_SECONDS = 3600
KEPT_CHARACTERS = 128 * 1024 * 1024


class Bounds:
    def __init__(self, find_pack: Callable[[str], Pack]) -> None:
        self._find_pack = find_pack
        self._kept = Shelf[str](KEPT_SECONDS, KEPT_CHARACTERS)

    @hookimpl
    def packhost_stage(self) -> Stage:
        return self._bound

    def kept(self, caller: Caller, handle: str) -> str:
        if (text := self._kept.get(caller.id, handle)) is None:
            raise NotFound(f'No result is kept under "{handle[:50]}". It may have expired: call its tool again.')
        return text

    async def _bound(self, call: Call, proceed: Proceed) -> Json:
        if not (call.caller.bounded and call.method == "tools/call"):
            return await proceed(call)
        pack = self._find_pack(call.namespace)
        result = await proceed(call)
        # These pass on a result that has been through here already, under its own pack's limit.
        if not (tokens := pack.table.max_result_tokens) or call.published in _FORWARDERS:
            return result
        texts = list(filter(None, map(text_of, result.get("content") or ())))
        structured = (
            json.dumps(result["structuredContent"], ensure_ascii=False) if "structuredContent" in result else ""
        )
        if sum(map(size_of, texts)) + size_of(structured) <= (budget := budget_for(tokens)):
            return result

        whole = "\n".join(texts)
        if structured and not _says_the_same(whole, result["structuredContent"]):
            whole += f"\n\nStructured content:\n{json.dumps(result['structuredContent'], ensure_ascii=False, indent=1)}"
        handle = self._kept.put(call.caller.id, whole, len(whole))
        tool = pack.listing.tools_by_name.get(call.params["name"], {}) if pack.listing else {}
        return await asyncio.to_thread(
            cut_result, result, budget, handle, len(whole), _output_schema(tool, call.caller)
        )


def budget_for(tokens: int) -> int:
    """In bytes of UTF-8, which track tokens across scripts better than characters do."""
    return max(tokens * BYTES_A_TOKEN, SMALLEST_BUDGET)


def _says_the_same(text: str, structured: object) -> bool:
    if isinstance(structured, dict) and list(structured.values()) == [text]:
        return True
    try:
        return bool(json.loads(text) == structured)
    except (ValueError, RecursionError):
        return False


def _output_schema(tool: Json, caller: Caller) -> Json | None:
    schema: Json | None = (tool if caller.is_modern else tool_for_handshake_era(tool)).get("outputSchema")
    return schema
