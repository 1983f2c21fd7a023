"""The stage that cuts a long result to fit a model's context, and keeps the whole of it for `host_more`."""

import sys
from dataclasses import dataclass
from functools import partial

from mcp.shared.exceptions import MCPError

from packhost.apps import draws_views, has_view
from packhost.bulk import is_large
from packhost.calls import HOST_NAMESPACE, Call, Caller, Json, Proceed
from packhost.config.rules import is_view
from packhost.errors import NotFound
from packhost.packs.pack import FindPack
from packhost.paging import as_json, prose_end, size_of
from packhost.pipeline.bounds.cutting import NOTICE_ROOM, LongResult, fits, notice
from packhost.protocol.eras import tool_for
from packhost.state.handles import HandleStore
from packhost.threads import run_in_thread, run_in_thread_if

KEPT_SECONDS = 3600
KEPT_BYTES = 256 * 2**20

_FORWARDERS = ("call", "read", "job", "more")
"""The host's tools that pass on a pack's result, which is under that pack's own limit already."""


@dataclass(frozen=True)
class KeptResult:
    text: str
    budget: int


class Bounds:
    def __init__(self, find_pack: FindPack) -> None:
        self._find_pack = find_pack
        self._kept = HandleStore[KeptResult](KEPT_SECONDS, KEPT_BYTES)
        self._viewers: set[str] = set()
        """The callers that have read a view. Some clients draw views without declaring that they do."""

    def kept(self, caller: Caller, handle: str) -> KeptResult:
        if (kept := self._kept.get(caller.id, handle)) is None:
            raise NotFound(f'No result is kept under "{handle[:50]}". It may have expired: call its tool again.')
        return kept

    async def __call__(self, call: Call, proceed: Proceed) -> Json:
        if call.method == "resources/read" and is_view(call.params["uri"]) and call.caller.id not in self._viewers:
            self._viewers.add(call.caller.id)
            call.caller.on_leave(partial(self._viewers.discard, call.caller.id))
        is_exempt = call.tool is None or (call.namespace == HOST_NAMESPACE and call.tool in _FORWARDERS)
        if is_exempt or not call.caller.bounded or not (budget := call.budget):
            return await proceed(call)
        pack = self._find_pack(call.namespace)
        try:
            result = await proceed(call)
        except MCPError as error:
            raise self._bound_error(error, call.caller, budget) from None
        if await _fits(result, budget):
            return result
        tool = tool_for(call.caller, pack.tool(call.params["name"]))
        if "structuredContent" in result and self._is_drawn(tool, call.caller):
            # The view gets the structured content, and the model gets the rest.
            rest = {key: value for key, value in result.items() if key != "structuredContent"}
            return result if await _fits(rest, budget) else result | await self._cut(rest, call.caller, budget, None)
        return await self._cut(result, call.caller, budget, tool.get("outputSchema"))

    def _is_drawn(self, tool: Json, caller: Caller) -> bool:
        return has_view(tool) and not caller.indirect and (draws_views(caller) or caller.id in self._viewers)

    async def _cut(self, result: Json, caller: Caller, budget: int, schema: Json | None) -> Json:
        long = await run_in_thread(LongResult, result)
        return await run_in_thread(long.cut, budget, self._keep(caller, long.whole, budget), schema)

    def _bound_error(self, error: MCPError, caller: Caller, budget: int) -> MCPError:
        whole = error.message if error.data is None else f"{error.message}\n{as_json(error.data)}"
        if size_of(whole) <= budget:
            return error
        shown = prose_end(whole, budget - NOTICE_ROOM)
        return MCPError(error.code, f"{whole[:shown]}\n{notice(self._keep(caller, whole, budget), shown, len(whole))}")

    def _keep(self, caller: Caller, text: str, budget: int) -> str:
        return self._kept.put(caller.id, KeptResult(text, budget), sys.getsizeof(text))


async def _fits(result: Json, budget: int) -> bool:
    return await run_in_thread_if(is_large(result), fits, result, budget)
