"""Real servers through the host, directly, and through two other relays: `python -m bench.mounted`."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.harness import (
    NEW,
    OLD,
    UNGUARDED,
    Server,
    compare,
    describe_machine,
    mounted,
    node_peer,
    packhost,
    python_peer,
)
from examples.main_job import web_page

FASTMCP_PROXY = """
import sys
from fastmcp.server import create_proxy
host = create_proxy({"mcpServers": {"e": {"command": sys.argv[1]}}})
"""


def commands(project: Path) -> dict[str, list]:
    browser = ["--headless", "--isolated", "--no-sandbox", "--executable-path", shutil.which("chromium")]
    return {
        "all": [node_peer("@modelcontextprotocol/server-everything@2026.8.31") / "mcp-server-everything"],
        "files": [node_peer("@modelcontextprotocol/server-filesystem@2026.8.31") / "mcp-server-filesystem", project],
        "web": [node_peer("@playwright/mcp@0.0.88") / "playwright-mcp", *browser],
        "git": [python_peer("mcp-server-git==2026.10.19") / "mcp-server-git"],
    }


def calls(project: Path, url: str) -> list[tuple[str, str, dict]]:
    file, repo = str(project / "a.txt"), str(project)
    return [
        ("all", "echo", {"message": "héllo 😀"}),
        ("all", "get-sum", {"a": 1, "b": "wrong"}),
        ("all", "get-tiny-image", {}),
        ("all", "get-annotated-message", {"messageType": "error", "includeImage": True}),
        ("all", "get-resource-links", {"count": 3}),
        ("all", "get-resource-reference", {}),
        ("all", "get-structured-content", {"location": "Chicago"}),
        ("all", "trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
        ("files", "read_text_file", {"path": file}),
        ("files", "read_media_file", {"path": file}),
        ("files", "list_directory_with_sizes", {"path": repo}),
        ("files", "read_text_file", {"path": str(project.parent / "outside")}),
        ("git", "git_status", {"repo_path": repo}),
        ("git", "git_log", {"repo_path": repo}),
        ("git", "git_show", {"repo_path": repo, "revision": "HEAD"}),
        ("web", "browser_navigate", {"url": url}),
        ("web", "browser_snapshot", {}),
        ("web", "browser_evaluate", {"function": "() => document.title"}),
    ]


def plain(value: object, namespace: str) -> str:
    """Without the host's prefixes and marks, and without the clock's readings."""
    text = json.dumps(value, sort_keys=True).replace(f"#pack={namespace}", "").replace(f'"{namespace}_', '"')
    return re.sub(r"\d{4}-\d\d-\d\dT[\d-]+Z|\d+:\d\d:\d\d", "TIME", text)


def check_equal(scratch: Path, project: Path) -> None:
    servers = commands(project)
    with ExitStack() as stack:
        url = stack.enter_context(web_page())
        direct = {name: stack.enter_context(Server(command, cwd=scratch)) for name, command in servers.items()}
        host = stack.enter_context(packhost(scratch, UNGUARDED + "".join(mounted(*each) for each in servers.items())))
        tools = {tool["name"]: tool for tool in host.request("tools/list")["tools"]}
        for name, server in direct.items():
            for tool in server.request("tools/list")["tools"]:
                assert tools[f"{name}_{tool['name']}"] | {"name": tool["name"]} == tool, tool
        for name, tool, arguments in (jobs := calls(project, url)):
            ours = host.request("tools/call", name=f"{name}_{tool}", arguments=arguments)
            theirs = direct[name].request("tools/call", name=tool, arguments=arguments)
            assert plain(ours, name) == plain(theirs, name), (ours, theirs)
        for method in ("prompts/list", "resources/list", "resources/templates/list"):
            assert plain(host.request(method), "all") == plain(direct["all"].request(method), "all"), method
    count = sum(not name.startswith("host_") for name in tools)
    print(f"{count} tool definitions and {len(jobs)} results are the same through the host as directly")


def time_relay(scratch: Path, everything: list) -> None:
    def echo(call: Callable[..., str], message: str) -> None:
        assert call(message=message) == f"Echo: {message}"

    compressor = [python_peer("mcp-compressor==0.38.2") / "mcp-compressor", "--", *everything]
    proxy = [
        python_peer("fastmcp==4.2.12") / "python",
        "-c",
        f"{FASTMCP_PROXY}host.run(show_banner=False)",
        *everything,
    ]
    for era in (OLD, NEW):
        with (
            packhost(scratch, mounted("e", everything, max_result_tokens=0), era) as ours,
            # Always in the old era: with a new client, the proxy cannot reach a server this old.
            Server(proxy, OLD, env=os.environ | {"FASTMCP_CHECK_FOR_UPDATES": "off"}) as theirs,
            Server(compressor, OLD, env=os.environ | {"HOME": str(scratch)}) as rust,
            Server(everything) as direct,
        ):
            sides = {
                "packhost": partial(ours.call, "e_echo"),
                "FastMCP proxy": partial(theirs.call, "echo"),
                "mcp-compressor": lambda **input: rust.call("server_invoke_tool", tool_name="echo", tool_input=input),
                "direct": partial(direct.call, "echo"),
            }
            for size, count in [(5, 50), (1_000_000, 2)]:
                jobs = {name: partial(echo, side, "x" * size) for name, side in sides.items()}
                compare(f"{era} relayed echo, {size:,} bytes", jobs, calls=count)


def main(scratch: Path) -> None:
    describe_machine()
    (project := scratch / "project").mkdir()
    (project / "a.txt").write_text("one\n汉字\n", encoding="utf-8")
    for words in ("init --quiet", "add .", "-c user.name=Bench -c user.email=bench@example.com commit --quiet -m One"):
        subprocess.run(["git", *words.split()], cwd=project, check=True)
    check_equal(scratch, project)
    time_relay(scratch, commands(project)["all"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
