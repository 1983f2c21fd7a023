"""The host with ten times the usual number of servers and tools: `python -m bench.wide`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench.harness import PACKHOST, PROJECT, configure, describe_machine, mounted, packhost

SERVERS = (0, 10, 100)
TOOLS_EACH = 50
SERVER = [sys.executable, "-S", PROJECT / "tests/fixtures/unruly.py", "old"]
BUILT_IN = 17  # The tools that this server has of its own.
NOUNS = ["invoice", "ticket", "photo", "contact", "order", "meeting", "branch"]
VERBS = ["create", "delete", "list", "update", "share"]


def tools() -> list[dict]:
    names = (f"{verb} {noun}" for noun in NOUNS for verb in VERBS)
    properties = {name: {"type": "string", "description": f"The {name} to use."} for name in ("id", "title", "owner")}
    schema = {"type": "object", "properties": properties}
    made = [
        {"name": name.replace(" ", "_"), "description": f"Use it to {name}.", "inputSchema": schema} for name in names
    ]
    return made[: TOOLS_EACH - BUILT_IN]


def milliseconds(job: Callable[[], object], repeats: int = 1) -> float:
    def once() -> float:
        began = time.perf_counter()
        job()
        return (time.perf_counter() - began) * 1000

    return statistics.median(once() for _ in range(repeats))


def measure(scratch: Path, servers: int) -> dict[str, float]:
    (scratch / "tools.json").write_text(json.dumps(tools()))
    toml = "host.tools = 'search'\n" + "".join(mounted(f"s{n}", SERVER) for n in range(servers))
    option, env = configure(scratch, toml)

    def command(*words: str) -> Callable[[], object]:
        return lambda: subprocess.run([*PACKHOST, *words, *option], env=env, capture_output=True, check=True)

    def launch() -> None:
        hosts.append(stack.enter_context(packhost(scratch, toml)))

    figures, hosts = {}, []
    with ExitStack() as stack:
        figures["list, starting every server"] = milliseconds(command("list"))
        figures["list again"] = milliseconds(command("list"), 3)
        figures["launch, lists cached"] = milliseconds(launch)
        figures["launch again"] = milliseconds(launch)
        host = hosts[-1]
        host.call("host_status")
        figures["host_status"] = milliseconds(lambda: host.call("host_status"), 20)
        figures["tools/list"] = milliseconds(lambda: host.request("tools/list"), 20)
        figures["prompts/list"] = milliseconds(lambda: host.request("prompts/list"), 20)
        figures["resources/list"] = milliseconds(lambda: host.request("resources/list"), 20)
        if servers:
            figures["first host_search"] = milliseconds(lambda: host.call("host_search", query="share a photo"))
            figures["host_search"] = milliseconds(lambda: host.call("host_search", query="new invoice"), 20)
            figures["first call to a server"] = milliseconds(lambda: host.call("s0_echo"))
            figures["host_call"] = milliseconds(lambda: host.call("host_call", tool="s0_echo", arguments={}), 200)
            wrong = {"name": "host_call", "arguments": {"tool": "create_invoce", "arguments": {}}}
            figures["a wrong name"] = milliseconds(lambda: host.request("tools/call", **wrong), 3)
            figures["packhost call"] = milliseconds(command("call", "s0_echo"))
            figures["doctor"] = milliseconds(command("doctor"))
    figures["lock"] = milliseconds(command("lock", "--yes"))
    figures["list, with a lock"] = milliseconds(command("list"))
    figures["--help"] = milliseconds(command("--help"), 3)
    return figures


def main() -> None:
    describe_machine()
    columns = []
    for servers in SERVERS:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder).resolve(), servers))
    print(f"{'ms, with this many servers of 50 tools':<40}", *(f"{servers:>9}" for servers in SERVERS))
    for job in columns[-1]:
        print(f"{job:<40}", *(f"{column[job]:>9.1f}" if job in column else " " * 9 for column in columns))


if __name__ == "__main__":
    main()
