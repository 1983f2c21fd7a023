"""Calls a second over HTTP from 50 clients, against FastMCP and mcp-proxy: `python -m bench.network`."""

import asyncio
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.calls import FASTMCP_MOUNT, install_pack
from bench.harness import NEW, OLD, PACKHOST, configure, describe_machine, mounted, node_peer, python_peer, report
from bench.mounted import FASTMCP_PROXY
from tests.support.crowd import connect
from tests.support.wire import eventually

CLIENTS = 50
ROUNDS = 5
SECONDS = 1.0
TOKEN_FILE = "packhost/state/tokens/default.token"

_RUN_FASTMCP = "host.run('http', port={port}, show_banner=False, log_level='warning')"


class Side(NamedTuple):
    port: int
    tool: str
    token: str | None = None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command: list, port: int, env: dict[str, str] | None = None) -> Iterator[subprocess.Popen]:
    def is_up() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(is_up)
            yield process
        finally:
            process.terminate()


def start_packhost(stack: ExitStack, scratch: Path, toml: str) -> tuple[subprocess.Popen, Side]:
    """With its defaults: a token, limits and the call log."""
    install_pack(scratch)
    (option, env), port = configure(scratch, toml), free_port()
    command = [*PACKHOST, "serve", "--http", "--port", str(port), *option]
    process = stack.enter_context(listening(command, port, env | {"PYTHONPATH": str(scratch)}))
    eventually((scratch / TOKEN_FILE).exists)
    return process, Side(port, "e_echo", (scratch / TOKEN_FILE).read_text().strip())


def start_peer(stack: ExitStack, command: list, tool: str) -> Side:
    port = free_port()
    command = [str(word).replace("{port}", str(port)) for word in command]
    stack.enter_context(listening(command, port, os.environ | {"FASTMCP_CHECK_FOR_UPDATES": "off"}))
    return Side(port, tool)


async def rates(sides: dict[str, Side], era: str, argument: str) -> dict[str, float]:
    async def keep_calling(client, number: int, tool: str, until: float) -> int:
        done = 0
        while time.perf_counter() < until:
            text = f"client {number}, call {done}"
            assert (await client.call(tool, **{argument: text})).endswith(text)
            done += 1
        return done

    figures = {name: [] for name in sides}
    async with AsyncExitStack() as stack:
        crowds = {
            name: [await stack.enter_async_context(connect(side.port, era, side.token)) for _ in range(CLIENTS)]
            for name, side in sides.items()
        }
        for name, crowd in crowds.items():
            await crowd[0].call(sides[name].tool, **{argument: "warm"})
        for _ in range(ROUNDS):
            for name, crowd in crowds.items():
                began = time.perf_counter()
                work = (keep_calling(client, n, sides[name].tool, began + SECONDS) for n, client in enumerate(crowd))
                figures[name].append(sum(await asyncio.gather(*work)) / (time.perf_counter() - began))
    return {name: statistics.median(each) for name, each in figures.items()}


def main(scratch: Path) -> None:
    describe_machine()
    python = python_peer("fastmcp==4.2.12") / "python"
    mcp_proxy = python_peer("mcp-proxy==0.13.0") / "mcp-proxy"
    everything = node_peer("@modelcontextprotocol/server-everything@2026.8.31") / "mcp-server-everything"
    with ExitStack() as stack:
        sides = {
            "packhost": start_packhost(stack, scratch, "[packs.e]")[1],
            "FastMCP mount": start_peer(stack, [python, "-c", FASTMCP_MOUNT + _RUN_FASTMCP], "e_echo"),
        }
        for era in (OLD, NEW):
            report(f"{era} in-process echo over HTTP", asyncio.run(rates(sides, era, "text")), "calls/s")
    with ExitStack() as stack:
        sides = {
            "packhost": start_packhost(stack, scratch, mounted("e", [everything]))[1],
            "FastMCP proxy": start_peer(stack, [python, "-c", FASTMCP_PROXY + _RUN_FASTMCP, everything], "echo"),
            "mcp-proxy": start_peer(
                stack, [mcp_proxy, "--port={port}", "--log-level=WARNING", "--pass-environment", everything], "echo"
            ),
        }
        report(f"{OLD} relayed echo over HTTP", asyncio.run(rates(sides, OLD, "message")), "calls/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
