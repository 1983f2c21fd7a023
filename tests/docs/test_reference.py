"""The reference pages name every setting, command and option, and quote only real messages."""

import ast
import json
import re
import tomllib

import pytest

from packhost.cli.arguments import build_parser
from packhost.config.model import HostConfig, HttpConfig, OAuthConfig, PackConfig
from tests.docs.pages import PROJECT, page_text

TABLES = {"[host]": HostConfig, "[packs.NAME]": PackConfig, "[http]": HttpConfig, "[http.oauth]": OAuthConfig}


@pytest.mark.parametrize("table", TABLES)
def test_each_setting_has_a_row_with_its_default(table):
    section = page_text("reference/configuration.md").partition(f"\n## `{table}`\n")[2].partition("\n## ")[0]
    defaults, fields = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", section)), TABLES[table].model_fields
    assert defaults.keys() == fields.keys()
    for name, field in fields.items():
        if field.is_required():
            assert defaults[name] == "Required"
        elif field.default is not None:
            assert defaults[name] == f"`{json.dumps(field.default)}`"


def test_each_command_has_a_row_with_its_options():
    (commands,) = (action.choices for action in build_parser()._actions if action.dest == "command")
    rows = re.findall(r"(?m)^\| `([a-z]+)\b.*\|(.*)\|$", page_text("reference/cli.md"))
    documented = {name: set(re.findall(r"`(--?[a-z-]+)", options)) for name, options in rows}
    described_once = {"-h", "--help", "--config", "-y"}
    assert documented == {
        name: parser._option_string_actions.keys() - described_once for name, parser in commands.items()
    }


def test_each_quoted_message_is_in_the_source():
    messages = [
        "".join(part.value if isinstance(part, ast.Constant) else "…" for part in getattr(node, "values", [node]))
        for file in (PROJECT / "host").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
    ]
    titles, source = re.findall(r"(?m)^### `?(.*?)`?$", page_text("troubleshooting.md")), "\0".join(messages)
    assert titles
    assert [title for title in titles if title not in source] == []


def test_the_table_of_folders_has_the_layers_that_are_enforced():
    [contract, *_] = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    section = page_text("architecture.md").partition("\n## Folders\n")[2].partition("\n## ")[0]
    rows = [set(re.findall(r"`(\w+)", cell)) for cell in re.findall(r"(?m)^\| (`.*?) \|", section)]
    assert rows == [set(layer.split(" | ")) for layer in contract["layers"]]
