"""The rules that say which of a pack's tools may be listed and called."""

import glob
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from packhost import Json, did_you_mean
from packhost.apps import without_meta
from packhost.calls import SAME_DATA_KEY

_READING_VERB = re.compile(
    r"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:read|get|list|search|find|query|fetch|show|view|download|export|open)"
)


@dataclass(frozen=True)
class ToolRules:
    """A pack's access rules. Each pattern is a glob on the pack's own tool names."""

    allow: list[str] | None = None
    deny: list[str] | None = None
    ask: list[str] | None = None
    show: list[str] | None = None
    read_only: bool = False
    allow_resources: bool | None = None
    allow_prompts: bool | None = None
    untrusted: list[str] | None = None

    def denial(self, tool: Json) -> str | None:
        """Return the config key that denies this tool, if one does."""
        if _covers(self.deny, tool):
            return "deny"
        if self.allow is not None and not _matches(tool["name"], self.allow):
            return "allow"
        return "read_only" if self.read_only and not is_read_only(tool) else None

    def gate(self, kind: str, tools: Iterable[Json]) -> str | None:
        """Return the key that closes the pack's `resources` or `prompts`, or "ask" if each use needs approval."""
        if (allowed := getattr(self, f"allow_{kind}")) is not None:
            return None if allowed else f"allow_{kind}"
        return self.limit_on_reading(tools)

    def limit_on_reading(self, tools: Iterable[Json]) -> str | None:
        """Return the key of the strictest rule on any tool that may read. Every other way to the data follows it."""
        possible = [tool for tool in tools if not _declares_writing(tool)] if self.restricts else []
        if any(self.denial(tool) == "allow" for tool in possible):
            return "allow"
        for key, patterns in (("deny", self.deny), ("ask", self.ask)):
            named = [tool for tool in possible if _covers(patterns, tool)]
            if named and (named == possible or any(map(_reads, named))):
                return key
        return None

    def gaps(self, tools: Iterable[Json]) -> Iterable[str]:
        """Yield a note if `deny` or `ask` names some tools that read, and leaves others that may show the same data."""
        readers = [tool for tool in tools if _reads(tool) and self.denial(tool) != "allow"]
        named = [tool["name"] for tool in readers if _covers(self.deny, tool) or self.asks(tool)]
        if named and (others := [tool["name"] for tool in readers if tool["name"] not in named]):
            yield (
                f"The rules cover {', '.join(named)}, but these tools read too, and stay open: "
                f"{', '.join(others)}. To close all of its data, name them too, or list the tools to keep in allow."
            )

    @property
    def restricts(self) -> bool:
        return self.allow is not None or bool(self.deny or self.ask)

    def asks(self, tool: Json) -> bool:
        return _covers(self.ask, tool)

    def shows(self, name: str) -> bool:
        return _matches(name, self.show)

    def unmatched(self, names: Collection[str]) -> list["UnmatchedRule"]:
        """Return each pattern that matches no tool, and so does nothing today."""
        return [
            UnmatchedRule(key, pattern)
            for key in ("allow", "deny", "ask", "show", "untrusted")
            for pattern in getattr(self, key) or ()
            if not any(fnmatchcase(name, pattern) for name in names)
        ]


class UnmatchedRule(NamedTuple):
    key: str
    pattern: str

    def describe(self, quotable: Collection[str]) -> str:
        return f'{self.key}: "{self.pattern}" matches none of its tools.{did_you_mean(self.pattern, quotable)}'

    def is_mistake(self, namespace: str, names: Collection[str]) -> bool:
        """Whether it was meant for a present tool. A wildcard may wait for later ones, unless it is merely misspelt."""
        if not glob.has_magic(self.pattern):
            return True
        spellings = (spelling for name in names for spelling in (name, f"{namespace}_{name}"))
        return any(fnmatchcase(spelling.casefold(), self.pattern.casefold()) for spelling in spellings)


def as_wildcard(pattern: str) -> str:
    """Respell a plain name as a glob that matches only that name, so that it may wait for its tool."""
    return pattern if not pattern or glob.has_magic(pattern) else f"[{pattern[0]}]{pattern[1:]}"


def is_read_only(tool: Json) -> bool:
    return (tool.get("annotations") or {}).get("readOnlyHint") is True


def as_published(tool: Json) -> Json:
    """Return a definition without what only the rules go by, which would cost each client tokens."""
    return without_meta(tool, SAME_DATA_KEY) if SAME_DATA_KEY in (tool.get("_meta") or ()) else tool


def is_view(uri: str) -> bool:
    """Whether a resource is the interface of an MCP App, which belongs to its tool and holds no data."""
    return uri.startswith("ui://")


def _reads(tool: Json) -> bool:
    """Whether a tool is for reading. Many declare nothing, and a rule on `drop_table` is not meant to close data."""
    return is_read_only(tool) or (not _declares_writing(tool) and bool(_READING_VERB.search(tool["name"])))


def _covers(patterns: list[str] | None, tool: Json) -> bool:
    """Whether `deny` or `ask` names a tool, or one whose data it shows."""
    others = (tool.get("_meta") or {}).get(SAME_DATA_KEY)
    return any(_matches(str(name), patterns) for name in (tool["name"], *(others if isinstance(others, list) else ())))


def _declares_writing(tool: Json) -> bool:
    hints = tool.get("annotations") or {}
    return not is_read_only(tool) and (hints.get("readOnlyHint") is False or hints.get("destructiveHint") is True)


def _matches(name: str, patterns: list[str] | None) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns) if patterns else False
