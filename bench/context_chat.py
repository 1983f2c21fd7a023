"""A scripted model's calls, and the bytes that they put into its context, counted alike for every server."""

import json
from collections.abc import Iterator, Mapping

from bench.harness import Server

MUST_BE_SHOWN = {"path", "paths", "files", "id", "section", "revision", "ref", "url", "task"}
MUST_BE_SHOWN |= {"old", "oldText", "oldString"}
"""The arguments that name something that exists, which a model cannot make up."""


def size_of(value: object) -> int:
    """In UTF-8, as compact JSON unless it is text."""
    return len((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=",:")).encode())


def definitions_of(server: Server) -> int:
    """The bytes of a server's instructions, and of the parts of its tools that clients pass to a model."""
    tools = [{key: tool.get(key, "") for key in ("name", "description", "inputSchema")} for tool in server.tools]
    return size_of(tools) + size_of(server.instructions)


class Chat:
    """One task. A peer's tool is named as `SERVER.TOOL`, and the server's name is not counted."""

    def __init__(self, request: str, servers: Mapping[str, Server]) -> None:
        self.request, self._servers = request, servers
        self.calls: list[tuple[str, dict, str]] = []
        """Each tool, its arguments and the text of its reply. No peer's structured copy of that text is counted."""

    @property
    def shown(self) -> str:
        return "\n".join(reply for _, _, reply in self.calls)

    @property
    def size(self) -> int:
        return sum(size_of(part) for call in self.calls for part in call)

    def call(self, name: str, /, **arguments) -> str:
        known = f"{self.request}\n{self.shown}"
        for value in _names_in(arguments):
            # A path may be joined from a folder and a name in its list.
            assert all(part in known for part in value.split("/") if part != "."), f"{name} was never shown {value!r}"
        server, _, tool = name.rpartition(".")
        reply = self._servers[server].call(tool, **arguments)
        self.calls.append((tool, arguments, reply))
        return reply


def _names_in(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _names_in(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _names_in(inner, key)
    elif key in MUST_BE_SHOWN:
        yield value
