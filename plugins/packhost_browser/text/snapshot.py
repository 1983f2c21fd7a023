"""A page's accessibility tree as lines, in Playwright's notation: `- button "Go" [ref=e2]`."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packhost import Json, NotFound
from packhost_browser.text.paging import clip
from packhost_browser.text.passwords import Passwords

MAX_SURROUNDING_LINES = 12
STATES = ("checked", "disabled", "expanded", "invalid", "level", "pressed", "required", "selected")
FIELDS = {"textbox", "searchbox", "combobox", "spinbutton"}
PLAINLY_CLICKABLE = {"link", "button", "checkbox", "radio", "tab", "menuitem", "option", "combobox"}


class Line(NamedTuple):
    text: str
    ref: str | None
    depth: int
    parent: int | None
    """Its index among the lines."""


class Snapshot:
    def __init__(self, nodes: list[Json], passwords: Passwords) -> None:
        self.lines: list[Line] = []
        self.focused: str | None = None
        """The ref of the element that keys go to."""
        self._passwords = passwords
        for node in nodes:
            self._add(node, 0, None)

    def render(self, indexes: Iterable[int] | None = None) -> str:
        lines = self.lines if indexes is None else (self.lines[index] for index in indexes)
        return "\n".join(f"{'  ' * line.depth}- {line.text}" for line in lines)

    def under(self, ref: str) -> Iterator[int]:
        """An element's line, and those of all that is in it."""
        for index, line in enumerate(self.lines):
            if line.ref == ref:
                return self._branch(index)
        raise NotFound(f'The page has no element "{clip(ref, 40)}" now. Take a snapshot for the current refs.')

    def around(self, found: list[int]) -> list[int]:
        """These lines, with enough around each to act on it: its row, say, and what holds that."""
        shown: set[int] = set()
        for index in found:
            ancestors = list(self._ancestors(index))
            surroundings = [index]
            for top in [index, *ancestors]:
                if self._branch_exceeds(top, MAX_SURROUNDING_LINES):
                    break
                surroundings = list(self._branch(top))
            shown.update(ancestors, surroundings)
        return sorted(shown)

    def _ancestors(self, index: int) -> Iterator[int]:
        while (parent := self.lines[index].parent) is not None:
            yield (index := parent)

    def _branch(self, top: int) -> Iterator[int]:
        yield top
        for index in range(top + 1, len(self.lines)):
            if self.lines[index].depth <= self.lines[top].depth:
                return
            yield index

    def _branch_exceeds(self, top: int, size: int) -> bool:
        return any(count == size for count, _ in enumerate(self._branch(top)))

    def _add(self, node: Json | str, depth: int, parent: int | None) -> None:
        if isinstance(node, str):
            node = {"role": "text", "text": node}
        index, label, text = len(self.lines), _label(node), node.get("text")
        if text and node["role"] in FIELDS:
            text = self._passwords.mask_field(text)
        if node.get("active") and node["role"] != "generic":
            self.focused = node.get("ref")
        self.lines.append(Line(f"{label}: {text}" if text else label, node.get("ref"), depth, parent))
        for detail in ("url", "placeholder"):
            if value := node.get(detail):
                self.lines.append(Line(f"/{detail}: {' '.join(value.split())}", None, depth + 1, index))
        for child in node.get("children", ()):
            self._add(child, depth + 1, index)


def _label(node: Json) -> str:
    words = [node["role"]]
    if "name" in node:
        words.append(json.dumps(node["name"], ensure_ascii=False))
    words += [f"[{state}]" if node[state] is True else f"[{state}={node[state]}]" for state in STATES if state in node]
    if "ref" in node:
        words.append(f"[ref={node['ref']}]")
    if "cursor" in node and node["role"] not in PLAINLY_CLICKABLE:
        words.append("[cursor=pointer]")
    return " ".join(words)
