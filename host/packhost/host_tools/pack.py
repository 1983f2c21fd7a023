"""The host's own tools, published under the namespace `host`.

They are not an `MCPServer`, because they hand on other packs' results, and its typed results would drop fields.
"""

from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND
from pydantic import ValidationError

from packhost import Call, Json, PackhostError
from packhost.bulk import is_large
from packhost.config.tables import PackTable
from packhost.core.host import Host
from packhost.host_tools.calling import CallTool, JobTool, ReadTool, RunTool
from packhost.host_tools.finding import SearchTool, StatusTool
from packhost.host_tools.interpreter import script
from packhost.host_tools.more import MoreTool
from packhost.packs.blanks import without_blanks
from packhost.packs.corrections import describe_invalid
from packhost.packs.interface import Announce, Link, Listing, Source, Supervisor
from packhost.threads import run_in_thread_if
from packhost.versions import file_versions

_TOOLS = {tool.name(): tool for tool in (SearchTool, ReadTool, CallTool, RunTool, JobTool, MoreTool, StatusTool)}


class HostTools(Source, Link):
    """The pack of the host's tools. It is its own source and its own link, since there is nothing to start."""

    in_process = True

    def __init__(self, host: Host, table: PackTable) -> None:
        super().__init__(table)
        self._host = host

    def open(self, supervisor: Supervisor, announce: Announce) -> AbstractAsyncContextManager[Link]:
        return nullcontext(self)

    async def describe(self) -> Listing:
        made_from = file_versions([*Path(__file__).parent.glob("*.py"), script.__file__])
        return Listing(tools=[tool.definition() for tool in _TOOLS.values()], made_from=made_from)

    async def request(self, call: Call) -> Json:
        if call.tool is None:
            raise MCPError(METHOD_NOT_FOUND, "The host itself has only tools.")
        kind = _TOOLS[call.tool]
        arguments = await run_in_thread_if(is_large(call.arguments), without_blanks, call.arguments, kind)
        try:
            tool = kind.model_validate(arguments)
        except ValidationError as error:
            raise PackhostError(f"{describe_invalid(error)} This tool takes: {', '.join(kind.model_fields)}.") from None
        return await tool.run(self._host, replace(call, caller=replace(call.caller, indirect=True)))
