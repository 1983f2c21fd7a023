"""What the benchmarks share: peers from their registries, a lean client, and side-by-side timing."""

import compileall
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

import psutil
import tomlkit

from tests.support.wire import CLIENT, NEW, OLD, PACKHOST, envelope

PROJECT = Path(__file__).parent.parent
PEERS = Path(os.environ.get("BENCH_PEERS", Path(__file__).parent / ".peers"))
UNGUARDED = '[host]\ninjection = "off"\n'
"""For comparing results, where nobody is there to approve a destructive tool."""


def python_peer(requirement: str, *constraints: str) -> Path:
    """The folder of programs of an environment that holds this package alone, with its bytecode compiled."""
    environment = PEERS / requirement
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "-qq", requirement, *constraints], check=True)
        (environment / "ready").touch()
    return programs


def node_peer(package: str, *options: str) -> Path:
    """The folder of programs that an npm package provides. `options` are for `npm install`."""
    folder = PEERS / package.replace("/", "+")
    if not (folder / "ready").exists():
        npm = shutil.which("npm") or "npm"
        subprocess.run([npm, "install", "--silent", "--prefix", folder, *options, package], check=True)
        (folder / "ready").touch()
    return folder / "node_modules" / ".bin"


class Server(AbstractContextManager):
    """A server on stdio, asked one thing at a time. The SDK's client would cost more than what is measured."""

    def __init__(self, command: list, version: str = OLD, **popen):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **popen
        )
        self._id, self._envelope = 0, {"_meta": envelope(clientInfo=CLIENT)} if version == NEW else {}
        if version == NEW:
            greeting = self.request("server/discover")
        else:
            greeting = self.request("initialize", protocolVersion=version, capabilities={}, clientInfo=CLIENT)
            self._write({"method": "notifications/initialized"})
        self.instructions = greeting.get("instructions", "")
        self.tools = self.request("tools/list")["tools"]

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def request(self, method: str, /, **params) -> dict:
        self._id += 1
        self._write({"id": self._id, "method": method, "params": params | self._envelope})
        while "method" in (reply := json.loads(self.process.stdout.readline())):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def call(self, tool: str, /, **arguments) -> str:
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")

    def megabytes(self, measure: str = "rss") -> float:
        """With its children. `measure` is a field of psutil's `memory_full_info`."""
        process = psutil.Process(self.process.pid)
        family = [process, *process.children(recursive=True)]
        return sum(getattr(each.memory_full_info(), measure) for each in family) / 2**20

    def _write(self, message: dict) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()


def configure(scratch: Path, toml: str) -> tuple[list, dict[str, str]]:
    """The option and the environment that make packhost use this config, and keep to this folder."""
    scratch.mkdir(exist_ok=True)
    config = scratch / "mcp.toml"
    if not config.exists() or config.read_text(encoding="utf-8") != toml:
        config.write_text(toml, encoding="utf-8")
    return ["--config", config], os.environ | {"PACKHOST_HOME": str(scratch / "packhost")}


def packhost(scratch: Path, toml: str, version: str = OLD, **environment: str) -> Server:
    option, env = configure(scratch, toml)
    return Server([*PACKHOST, "serve", *option], version, env=env | environment)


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
    report(job, {name: statistics.median(each) * 1000 for name, each in times.items()})


def report(job: str, figures: Mapping[str, float], unit: str = "ms") -> None:
    """Ours comes first. A ratio above 1 is in its favour, and for a rate that means more."""
    (name, ours), *peers = figures.items()
    ratios = {peer: ours / theirs if unit.endswith("/s") else theirs / ours for peer, theirs in peers}
    cells = [f"{name} {_short(ours)} {unit}"]
    cells += [f"{peer} {_short(theirs)} {unit} ({ratios[peer]:.2f}x)" for peer, theirs in peers]
    print(f"{job:<44}", "   ".join(cells), flush=True)
    if file := os.environ.get("BENCH_RESULTS"):
        with Path(file).open("a", encoding="utf-8") as results:
            print(json.dumps({"module": Path(sys.argv[0]).stem, "job": job, "ratios": ratios}), file=results)


def _short(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def mounted(namespace: str, command: list, **keys) -> str:
    """A table for mcp.toml."""
    program, *arguments = map(str, command)
    return tomlkit.dumps({"packs": {namespace: {"command": program, "args": arguments, **keys}}})


def describe_machine() -> None:
    """And compile our bytecode, as pip has the peers'."""
    for folder in ("host", "plugins"):
        compileall.compile_dir(PROJECT / folder, quiet=1)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
