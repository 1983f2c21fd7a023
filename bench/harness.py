"""What the benchmarks share: peers from their registries, a lean client, and side-by-side timing."""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import tomlkit

OLD, NEW = "2025-11-25", "2026-07-28"
PEERS = Path(os.environ.get("BENCH_PEERS", Path(__file__).parent / ".peers"))


def python_peer(requirement: str) -> Path:
    """The folder of programs of an environment that holds this package alone, with its bytecode compiled."""
    environment = PEERS / requirement
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", requirement], check=True)
        (environment / "ready").touch()
    return programs


def node_peer(package: str) -> Path:
    """The folder of programs that an npm package provides."""
    folder = PEERS / package.replace("/", "+")
    if not (folder / "ready").exists():
        subprocess.run([shutil.which("npm") or "npm", "install", "--silent", "--prefix", folder, package], check=True)
        (folder / "ready").touch()
    return folder / "node_modules" / ".bin"


class Server(AbstractContextManager):
    """A server on stdio, asked one thing at a time. The SDK's client would cost more than what is measured."""

    def __init__(self, command: list, version: str = OLD, **popen):
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **popen
        )
        self._id, self._envelope = 0, {}
        client = {"name": "bench", "version": "1"}
        if version == NEW:
            meta = {"protocolVersion": NEW, "clientCapabilities": {}, "clientInfo": client}
            self._envelope = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
            self.request("server/discover")
        else:
            self.request("initialize", protocolVersion=version, capabilities={}, clientInfo=client)
            self._write({"method": "notifications/initialized"})
        self.tools = self.request("tools/list")["tools"]

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def request(self, method: str, /, **params) -> dict:
        self._id += 1
        self._write({"id": self._id, "method": method, "params": params | self._envelope})
        while "method" in (reply := json.loads(self._process.stdout.readline())):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def call(self, tool: str, /, **arguments) -> str:
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")

    def _write(self, message: dict) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


def packhost(scratch: Path, toml: str, version: str = OLD, **environment: str) -> Server:
    config = scratch / "mcp.toml"
    config.write_text(toml, encoding="utf-8")
    command = [sys.executable, "-m", "packhost", "serve", "--config", config]
    return Server(command, version, env=os.environ | {"PACKHOST_HOME": str(scratch / "packhost"), **environment})


def compare(job: str, contenders: Mapping[str, Callable[[], object]], *, rounds: int = 10, calls: int = 100) -> None:
    """Print each median and its ratio to the first contender's. They take turns, so that noise falls on all alike."""
    times = {name: [] for name in contenders}
    for round in range(rounds + 1):
        for name, run in contenders.items():
            for _ in range(calls):
                start = time.perf_counter()
                run()
                if round:  # The first round warms up.
                    times[name].append(time.perf_counter() - start)
    (name, ours), *peers = ((name, statistics.median(each) * 1000) for name, each in times.items())
    cells = [f"{name} {ours:.3f} ms", *(f"{name} {theirs:.3f} ms ({theirs / ours:.1f}x)" for name, theirs in peers)]
    print(f"{job:<44}", "   ".join(cells), flush=True)


def mounted(namespace: str, command: list, **keys) -> str:
    """A table for mcp.toml."""
    program, *arguments = map(str, command)
    return tomlkit.dumps({"packs": {namespace: {"command": program, "args": arguments, **keys}}})


def describe_machine() -> None:
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
