"""A pytest kit for packs. Load it with `pytest_plugins = ["packhost.testing"]` in conftest.py.

A test talks to a real host through a real MCP client, all inside the test's own process.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pytest
import tomlkit
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client
from mcp.types import CallToolResult, ContentBlock, TextContent, TextResourceContents, Tool
from pydantic_core import to_jsonable_python

from packhost.config import HOST_NAMESPACE, load_config
from packhost.host import Host, open_host, start_all
from packhost.serve import HostServer

__all__ = ["MountedPack", "mount_pack", "packhost_home"]

T = TypeVar("T")


class MountedPack:
    """One client of a host that serves one pack, under the pack's own names. Threads may share it."""

    def __init__(self, host: Host, portal: BlockingPortal, cleanup: ExitStack) -> None:
        self._host, self._portal, self._cleanup = host, portal, cleanup
        self.client = cleanup.enter_context(portal.wrap_async_context_manager(Client(HostServer(host), cache=None)))
        """The SDK's client, for all else: `pack.run(pack.client.list_prompts)`."""

    @property
    def warnings(self) -> list[str]:
        """What the pack's `packhost_check` said."""
        (pack,) = self._host.roster.configured()
        return pack.link.warnings if pack.link else []

    def tools(self) -> dict[str, Tool]:
        """The pack's tools as a client sees them, by name."""
        listed = self.run(self.client.list_tools).tools
        entries = self._host.roster.catalogue.tools.entries
        return {tool.name: tool for tool in listed if entries[tool.name].namespace != HOST_NAMESPACE}

    def call(self, tool: str, /, **arguments: Any) -> str:
        """The text of a call that must succeed."""
        result = self.result(tool, **arguments)
        assert not result.is_error, f"{tool} failed: {_text_of(result.content)}"
        return _text_of(result.content)

    def refused(self, tool: str, /, **arguments: Any) -> str:
        """The text of a call that must fail."""
        result = self.result(tool, **arguments)
        assert result.is_error, f"{tool} succeeded: {_text_of(result.content)}"
        return _text_of(result.content)

    def result(self, tool: str, /, **arguments: Any) -> CallToolResult:
        return self.run(self.client.call_tool, tool, to_jsonable_python(arguments))

    def read(self, uri: str) -> str:
        """The text of a resource."""
        contents = self.run(self.client.read_resource, uri).contents
        return "\n".join(part.text for part in contents if isinstance(part, TextResourceContents))

    def prompt(self, name: str, /, **arguments: str) -> str:
        """The text of a prompt's messages."""
        messages = self.run(self.client.get_prompt, name, arguments).messages
        return _text_of(message.content for message in messages)

    def run(self, function: Callable[..., Awaitable[T]], /, *args: Any, **kwargs: Any) -> T:
        """Await something on the host's event loop."""
        return self._portal.call(partial(function, *args, **kwargs))

    def another_caller(self) -> "MountedPack":
        """A second client of the same host."""
        return MountedPack(self._host, self._portal, self._cleanup)

    def close(self) -> None:
        """Stop the host before the test ends, as a restart would."""
        self._cleanup.close()


@pytest.fixture
def packhost_home(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A scratch folder in place of the user's config, data, state and cache folders."""
    home = tmp_path_factory.mktemp("packhost")
    monkeypatch.setenv("PACKHOST_HOME", str(home))
    return home


@pytest.fixture
def mount_pack(packhost_home: Path) -> Iterator[Callable[..., MountedPack]]:
    """`mount_pack("filesystem", roots=[tmp_path])` starts a new host with that entry point and those settings."""
    with start_blocking_portal() as portal, ExitStack() as hosts:

        def mount(use: str, /, **settings: Any) -> MountedPack:
            file = packhost_home / "mcp.toml"
            table = {"prefix": False, **to_jsonable_python(settings)}
            file.write_text(tomlkit.dumps({"packs": {use: table}}), encoding="utf-8")
            cleanup = hosts.enter_context(ExitStack())
            host = cleanup.enter_context(portal.wrap_async_context_manager(open_host(load_config(file))))
            pack = host.roster.packs[use]
            portal.call(start_all, [pack])
            assert pack.problem is None, pack.problem
            return MountedPack(host, portal, cleanup)

        yield mount


def _text_of(blocks: Iterable[ContentBlock]) -> str:
    return "\n".join(block.text for block in blocks if isinstance(block, TextContent))
