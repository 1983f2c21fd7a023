"""The cost of a call through the host, against FastMCP's mount: `python -m bench.calls`."""

import tempfile
from functools import partial
from pathlib import Path

from bench.harness import NEW, OLD, Server, compare, describe_machine, packhost, python_peer

TOOLS = """
@server.tool()
async def echo(text: str) -> str:
    return text

@server.tool()
def echo_sync(text: str) -> str:
    return text
"""
PACK = f"""
from mcp.server.mcpserver import MCPServer
from packhost import hookimpl
server = MCPServer("echo")
{TOOLS}
@hookimpl
def packhost_server():
    return server
"""
FASTMCP_MOUNT = f"""
from fastmcp import FastMCP
server = FastMCP("echo")
{TOOLS}
host = FastMCP("host")
host.mount(server, namespace="e")
"""


def install_pack(site: Path) -> None:
    (site / "echo_pack.py").write_text(PACK)
    metadata = site / "echo_pack-1.dist-info"
    metadata.mkdir(exist_ok=True)
    (metadata / "METADATA").write_text("Name: echo-pack\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[packhost]\ne = echo_pack\n")


def echo(server: Server, tool: str, text: str) -> None:
    assert server.call(tool, text=text) == text


def main(scratch: Path) -> None:
    describe_machine()
    install_pack(scratch)
    python = python_peer("fastmcp==4.2.12") / "python"
    for era in (OLD, NEW):
        with (
            packhost(scratch, "[packs.e]\nmax_result_tokens = 0", era, PYTHONPATH=str(scratch)) as ours,
            Server(
                [python, "-c", f"{FASTMCP_MOUNT}host.run(show_banner=False)"],
                era,
                env={"FASTMCP_CHECK_FOR_UPDATES": "off"},
            ) as theirs,
        ):
            for tool, size, calls in [("e_echo", 5, 200), ("e_echo_sync", 5, 200), ("e_echo", 1_000_000, 5)]:
                sides = {"packhost": ours, "FastMCP mount": theirs}
                jobs = {name: partial(echo, server, tool, "x" * size) for name, server in sides.items()}
                compare(f"{era} {tool}, {size:,} bytes", jobs, calls=calls)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
