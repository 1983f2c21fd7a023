"""Writes docs/reference/tools.md from what the bundled packs publish. Run it after changing a tool."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/tools.md"

# Each namespace, with its manual and the table that makes it publish all of its tools.
PACKS = {
    "fs": ("filesystem", 'use = "filesystem"'),
    "git": ("git", "push = true"),
    "notes": ("notes", ""),
    "browser": ("browser", 'use = "playwright-browser"'),
}

INTRODUCTION = """\
# Tool reference

The tools, prompts and resource templates of the bundled packs, under their default namespaces, in the words that a
model reads. A `?` marks an optional argument. The tools of the [commands pack](packs/commands.md) are those that you
declare, and `git_push` needs `push = true`. `python scripts/tool_reference.py` writes this page from the code."""


def render() -> str:
    listing = _list_packs()
    blocks = [INTRODUCTION]
    for namespace, (manual, _) in PACKS.items():
        blocks += [f"## {namespace}", f"Settings and limits: [the {manual} pack](packs/{manual}.md)."]
        for tool in listing["tools"]:
            if tool["name"].startswith(f"{namespace}_"):
                blocks += _tool(tool)
        if rows := list(_prompts_and_templates(namespace, listing)):
            blocks += [f"### Prompts and resources of {namespace}", _table(("Name", "Kind", "Description"), rows)]
    return "\n\n".join(blocks) + "\n"


def _list_packs() -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "mcp.toml")
        config.write_text("".join(f"[packs.{namespace}]\n{table}\n" for namespace, (_, table) in PACKS.items()))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PACKHOST_")}
        command = [sys.executable, "-m", "packhost", "list", "--json", "--config", str(config)]
        return json.loads(subprocess.check_output(command, cwd=scratch, env=environment | {"PACKHOST_HOME": scratch}))


def _tool(tool: Json) -> Iterator[str]:
    yield f"### {tool['name']}"
    yield _prose(tool["description"])
    yield f"*{_effect(tool['annotations'])}*"
    if rows := list(_arguments(tool["inputSchema"])):
        yield _table(("Argument", "Type", "Default", "Description"), rows)


def _effect(hints: Json) -> str:
    changes = "May replace or remove things." if hints.get("destructiveHint", True) else "Only adds."
    reach = " Reaches beyond this computer." if hints.get("openWorldHint", True) else ""
    return ("Only reads." if hints.get("readOnlyHint") else changes) + reach


def _arguments(schema: Json, prefix: str = "") -> Iterator[tuple[str, ...]]:
    for name, member in schema.get("properties", {}).items():
        mark = "" if name in schema.get("required", ()) else "?"
        default = _literal(member["default"]) if "default" in member else ""
        yield f"`{prefix}{name}{mark}`", _type(member), default, _prose(member.get("description", ""))
        yield from _arguments(member, f"{prefix}{name}.")
        yield from _arguments(member.get("items", {}), f"{prefix}{name}[].")


def _type(schema: Json) -> str:
    match schema:
        case {"enum": values}:
            return " or ".join(map(_literal, values))
        case {"anyOf": branches}:
            return " or ".join(map(_type, branches))
        case {"items": items}:
            return f"list of {_type(items)}"
        case _:
            return schema.get("type", "any")


def _prompts_and_templates(namespace: str, listing: Json) -> Iterator[tuple[str, ...]]:
    for prompt in listing["prompts"]:
        if prompt["name"].startswith(f"{namespace}_"):
            names = [item["name"] + ("" if item.get("required") else "?") for item in prompt.get("arguments", ())]
            yield f"`{prompt['name']}({', '.join(names)})`", "prompt", _prose(prompt["description"])
    for template in listing["resourceTemplates"]:
        if template["uriTemplate"].endswith(f"pack={namespace}"):
            yield f"`{template['uriTemplate']}`", "resource", _prose(template["description"])


def _prose(text: str) -> str:
    return re.sub(r"[*<\[\\]", r"\\\g<0>", text)


def _literal(value: object) -> str:
    return f"`{json.dumps(value, ensure_ascii=False)}`"


def _table(heading: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    columns = [(title, "---", *cells) for title, *cells in zip(heading, *rows, strict=True) if any(cells)]
    lines = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in zip(*columns, strict=True)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
