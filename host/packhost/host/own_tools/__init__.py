"""The host's own tools, published under the namespace `host`.

They are not an `MCPServer`, because they hand on other packs' results, and its typed results would drop fields.
"""

from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager
from pathlib import Path

from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND
from pydantic import ValidationError

from packhost import sandbox
from packhost.calls import Caller, Json
from packhost.errors import PackhostError
from packhost.host.host import Host
from packhost.host.own_tools.calling import CallTool, JobTool, ReadTool, RunTool
from packhost.host.own_tools.finding import SearchTool, StatusTool
from packhost.host.own_tools.more import MoreTool
from packhost.packs import Announce, Link, Listing, modification_times, word_invalid

_TOOLS = {tool.name(): tool for tool in (SearchTool, ReadTool, CallTool, RunTool, JobTool, MoreTool, StatusTool)}


class OwnTools:
    """Its own source and its own link, since there is nothing to start."""

    in_process = True
    label = "packhost"

    def __init__(self, host: Host) -> None:
        self.warnings: list[str] = []
        self._host = host

    def identity(self) -> object:
        return self.label

    def code_files(self) -> list[Path]:
        return []

    def check(self) -> None:
        """It has no table."""

    @asynccontextmanager
    async def open(self, announce: Announce, last: Listing | None) -> AsyncIterator[Link]:
        yield self

    async def describe(self) -> Listing:
        made_from = modification_times([*Path(__file__).parent.glob("*.py"), sandbox.__file__])
        return Listing(tools=[tool.definition() for tool in _TOOLS.values()], made_from=made_from)

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        if method != "tools/call":
            raise MCPError(METHOD_NOT_FOUND, "The host itself has only tools.")
        kind = _TOOLS[params["name"]]
        try:
            tool = kind.model_validate(params.get("arguments") or {})
        except ValidationError as error:
            raise PackhostError(f"{word_invalid(error)} This tool takes: {', '.join(kind.model_fields)}.") from None
        return await tool.run(self._host, params, caller)

    async def watch(self, uris: Set[str]) -> None:
        """It has no resources."""
