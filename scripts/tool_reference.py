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

These are the bundled packs' tools, in the words that a model reads. `?` marks an optional argument, `=` a default, and
`[]` a list. A long reply says which `offset`, `page` or `part` gives the rest. `packhost list --json` prints the whole
schemas, and `python scripts/tool_reference.py` writes this page."""

READS, ADDS, ALTERS = EFFECTS = "These only read:", "These only add:", "These may replace or remove things:"


def render() -> str:
    listing = _list_packs()
    blocks = [INTRODUCTION]
    for namespace, (manual, _) in PACKS.items():
        blocks += [f"## {namespace}", f"See also [the {manual} pack](packs/{manual}.md)."]
        tools = [tool for tool in listing["tools"] if tool["name"].startswith(f"{namespace}_")]
        groups = {effect: [_tool(tool) for tool in tools if _effect(tool) == effect] for effect in EFFECTS}
        groups["Prompts and resources:"] = list(_prompts_and_templates(namespace, listing))
        for title, items in groups.items():
            if items:
                blocks += [title, "\n".join(items)]
    return "\n\n".join(blocks) + "\n"


def _list_packs() -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "mcp.toml")
        config.write_text("".join(f"[packs.{namespace}]\n{table}\n" for namespace, (_, table) in PACKS.items()))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PACKHOST_")}
        command = [sys.executable, "-m", "packhost", "list", "--json", "--config", str(config)]
        return json.loads(subprocess.check_output(command, cwd=scratch, env=environment | {"PACKHOST_HOME": scratch}))


def _effect(tool: Json) -> str:
    hints = tool["annotations"]
    if hints.get("readOnlyHint"):
        return READS
    return ALTERS if hints.get("destructiveHint", True) else ADDS


def _tool(tool: Json) -> str:
    return _item(f"{tool['name']}({_arguments(tool['inputSchema'])})", tool["description"])


def _arguments(schema: Json) -> str:
    required = schema.get("required", ())
    return ", ".join(_argument(name, member, name in required) for name, member in schema.get("properties", {}).items())


def _argument(name: str, schema: Json, is_required: bool) -> str:
    marks = ("[]" if "items" in schema else "") + ("" if is_required or "default" in schema else "?")
    default = f" = {json.dumps(schema['default'], ensure_ascii=False)}" if "default" in schema else ""
    return name + marks + _shape(schema.get("items", schema)) + default


def _shape(schema: Json) -> str:
    match schema:
        case {"enum": values}:
            return f": {'|'.join(values)}"
        case {"properties": _}:
            return f": {{{_arguments(schema)}}}"
        case _:
            return ""


def _prompts_and_templates(namespace: str, listing: Json) -> Iterator[str]:
    for prompt in listing["prompts"]:
        if prompt["name"].startswith(f"{namespace}_"):
            names = [item["name"] + ("" if item.get("required") else "?") for item in prompt.get("arguments", ())]
            yield _item(f"{prompt['name']}({', '.join(names)})", prompt["description"])
    for template in listing["resourceTemplates"]:
        if template["uriTemplate"].endswith(f"pack={namespace}"):
            yield _item(template["uriTemplate"], template["description"])


def _item(signature: str, description: str) -> str:
    prose = re.sub(r"[*<\[\\]", r"\\\g<0>", " ".join(description.split()))
    return f"- `{signature}`: {prose}"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
