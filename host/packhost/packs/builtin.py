"""A pack that is part of the host."""

import inspect
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer

from packhost.packs.embedded import embed
from packhost.packs.link import Announce, Link, Listing, modification_times


class BuiltinSource:
    in_process = True
    label = "packhost"

    def __init__(self, build: "partial[MCPServer[Any]]") -> None:
        self._build = build

    def identity(self) -> object:
        return self.label

    def code_files(self) -> list[Path]:
        return []

    def check(self) -> None:
        """It has no table."""

    def open(self, announce: Announce, last: Listing | None) -> AbstractAsyncContextManager[Link]:
        made_from = modification_times([inspect.getfile(self._build.func)])
        return embed(self._build(), announce, [], Listing(made_from=made_from))
