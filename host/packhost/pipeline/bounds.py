"""The stage that cuts a long result to fit a model's context, and keeps the whole of it for `host_more`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mcp.shared.exceptions import MCPError

from packhost.calls import HOST_NAMESPACE, Call, Caller, Json, Proceed, Stage
from packhost.errors import NotFound
from packhost.hooks import hookimpl
from packhost.packs import Pack, run_in_thread, tool_for_handshake_era
from packhost.pipeline.cutting import NOTICE_ROOM, LongResult, fits, notice
from packhost.pipeline.sizes import as_json, fitting_length, size_of
from packhost.shelf import Shelf

BYTES_A_TOKEN = 4
SMALLEST_BUDGET = 1000
KEPT_SECONDS = 3600
KEPT_BYTES = 256 * 2**20

_FORWARDERS = ("call", "read", "job", "more")
"""The host's tools that pass on a pack's result, which is under that pack's own limit already."""


@dataclass(frozen=True)
class Kept:
    text: str
    budget: int


class Bounds:
    def __init__(self, find_pack: Callable[[str], Pack]) -> None:
        self._find_pack = find_pack
        self._kept = Shelf[Kept](KEPT_SECONDS, KEPT_BYTES)

    @hookimpl
    def packhost_stage(self) -> Stage:
        return self._bound

    def budget(self, namespace: str, caller: Caller) -> int | None:
        """The bytes that one of the pack's results may take, if there is a limit."""
        tokens = caller.bounded and self._find_pack(namespace).table.max_result_tokens
        return max(tokens * BYTES_A_TOKEN, SMALLEST_BUDGET) if tokens else None

    def kept(self, caller: Caller, handle: str) -> Kept:
        if (kept := self._kept.get(caller.id, handle)) is None:
            raise NotFound(f'No result is kept under "{handle[:50]}". It may have expired: call its tool again.')
        return kept

    async def _bound(self, call: Call, proceed: Proceed) -> Json:
        is_exempt = call.tool is None or (call.namespace == HOST_NAMESPACE and call.tool in _FORWARDERS)
        if is_exempt or not (budget := self.budget(call.namespace, call.caller)):
            return await proceed(call)
        pack = self._find_pack(call.namespace)
        try:
            result = await proceed(call)
        except MCPError as error:
            raise self._bound_error(error, call.caller, budget) from None
        if fits(result, budget):
            return result
        long: LongResult = await run_in_thread(partial(LongResult, result))
        handle = self._keep(call.caller, long.whole, budget)
        cut: Json = await run_in_thread(partial(long.cut, budget, handle, _output_schema(pack, call)))
        return cut

    def _bound_error(self, error: MCPError, caller: Caller, budget: int) -> MCPError:
        whole = error.message if error.data is None else f"{error.message}\n{as_json(error.data)}"
        if size_of(whole) <= budget:
            return error
        shown = fitting_length(whole, budget - NOTICE_ROOM)
        return MCPError(error.code, f"{whole[:shown]}\n{notice(self._keep(caller, whole, budget), shown, len(whole))}")

    def _keep(self, caller: Caller, text: str, budget: int) -> str:
        return self._kept.put(caller.id, Kept(text, budget), sys.getsizeof(text))


def _output_schema(pack: Pack, call: Call) -> Json | None:
    tool = pack.listing.tools_by_name.get(call.params["name"], {}) if pack.listing else {}
    schema: Json | None = (tool if call.caller.is_modern else tool_for_handshake_era(tool)).get("outputSchema")
    return schema
