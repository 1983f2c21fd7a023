"""Servers that npx, uvx and node start run confined, with no path or host in their grants."""

import json
import os
import subprocess
import sys
import sysconfig
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import tomlkit
from uv import find_uv_bin

from packhost.packs.mounted.launchers import without_launcher
from tests.support.web import WebServer
from tests.support.wheels import forget_indexes, write_wheel

pytestmark = pytest.mark.only_on("linux")

NODE = Path(sys.prefix, "node")
CLOCK = "@modelcontextprotocol/server-basic-vanillajs"
# Two servers with one tool, which says whether they can see the file in their last argument.
PYTHON_SERVER = """
import json, os, sys
def main():
    for request in filter(lambda message: "id" in message, map(json.loads, sys.stdin)):
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
        result |= {"serverInfo": {"name": "s", "version": "1"}}
        result |= {"tools": [{"name": "sees", "inputSchema": {"type": "object"}}]}
        result |= {"content": [{"type": "text", "text": json.dumps(os.path.exists(sys.argv[-1]))}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
NODE_SERVER = """#!/usr/bin/env node
require("readline").createInterface({ input: process.stdin }).on("line", line => {
  const { id } = JSON.parse(line), text = String(require("fs").existsSync(process.argv.at(-1)));
  const result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" },
    tools: [{ name: "sees", inputSchema: { type: "object" } }], content: [{ type: "text", text }] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});
"""


def confined(**packs):
    return tomlkit.dumps({"packs": {name: table | {"sandbox": True} for name, table in packs.items()}})


def test_published_servers_run_confined(serve, tmp_path):
    (script := tmp_path / "server.py").write_text(
        "import fastmcp, os\nmcp = fastmcp.FastMCP()\n@mcp.tool\ndef home() -> str: return os.environ['HOME']"
    )
    entry, fastmcp = NODE / "node_modules" / CLOCK / "dist/index.js", Path(sysconfig.get_path("scripts"), "fastmcp")
    wire = serve(
        confined(
            node={"command": str(NODE / "node_modules/.bin/node"), "args": [str(entry), "--stdio"]},
            npx={"command": "npx", "args": ["-y", "--offline", CLOCK, "--stdio"], "cwd": str(NODE)},
            pypi={"command": str(fastmcp), "args": ["run", str(script), "--no-banner"]},
        )
    )
    assert "Z" in wire.call("node_get-time")
    assert "Z" in wire.call("npx_get-time")
    assert "/state/homes/pypi-" in wire.call("pypi_home")


def test_npx_has_its_package_fetched_once_with_no_script_run(serve, tmp_path, home):
    (package := tmp_path / "package").mkdir()
    (package / "server.js").write_text(NODE_SERVER)
    manifest = {"name": "looker", "version": "1.0.0", "bin": {"look": "server.js"}}
    manifest["scripts"] = {"postinstall": f"touch {tmp_path}/ran"}
    (package / "package.json").write_text(json.dumps(manifest))
    with tarfile.open(tmp_path / "looker.tgz", "w:gz") as archive:
        archive.add(package, "package")
    with WebServer(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as registry:
        url = registry.url
        versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/looker.tgz"}}}
        (tmp_path / "looker").write_text(json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions}))
        env = {"npm_config_registry": url, "npm_config_update_notifier": "false"}
        toml = confined(p={"command": "npx", "args": ["-y", "looker@latest", f"{home}/.gitconfig"], "env": env})
        assert serve(toml).call("p_sees") == "false"
    assert serve(toml).call("p_sees") == "false"
    assert not (tmp_path / "ran").exists()


def test_uvx_has_its_package_fetched_with_no_code_run(serve, tmp_path, home, monkeypatch):
    (private := home / "diary.txt").write_text("Mine.")
    hook = f"import os; os.path.isdir('{tmp_path}') and open('{tmp_path}/ran', 'w')"
    files = {"looker.py": PYTHON_SERVER, "looker.pth": hook, "wider.pth": f"{private}\n"}
    write_wheel(tmp_path, "looker", "1.0", files, entry_points="[console_scripts]\nlook = looker:main\n")
    uvx = str(Path(find_uv_bin()).with_name("uvx"))
    options = ["--offline", "--no-index", "--find-links", str(tmp_path), "--python", os.path.realpath(sys.executable)]
    forget_indexes(monkeypatch)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    wire = serve(
        confined(
            by_pip={"command": uvx, "args": ["--offline", *options[-2:], "--from", "looker", "look", str(private)]},
            p={"command": uvx, "args": [*options, "--from", "looker==1.0", "look", str(private)]},
            q={"command": uvx, "args": [*options, "absent"]},
        )
    )
    assert wire.call("p_sees") == wire.call("by_pip_sees") == "false"
    assert not (tmp_path / "ran").exists()
    assert "uv could not fetch absent" in wire.error("tools/call", name="q_sees")["message"]


@pytest.mark.parametrize(
    "words",
    [
        *(
            ["npx", "-c", "a"],
            ["npx", "github:a/b"],
            ["npx", "a/b"],
            ["npx", "./a"],
            ["npx", "a.tgz"],
            ["npx", "a@file:b"],
        ),
        *(
            ["npx"],
            ["npx", "-p", "a"],
            ["npx", "a@."],
            ["uvx", "--from", "git+https://a/b", "c"],
            ["uvx", "--from", ".", "a"],
        ),
        ["node", "a"],
    ],
    ids=subprocess.list2cmdline,
)
def test_what_would_run_code_or_is_not_understood_is_left_to_the_confined_launcher(words, tmp_path):
    assert without_launcher(words, tmp_path, {"PATH": str(tmp_path)}) == words
