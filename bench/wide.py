"""The host's own features on ten times the usual input: `python -m bench.wide [servers|inputs]`."""

import json
import re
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
LARGE_SERVER = [sys.executable, "-S", PROJECT / "bench/contention_server.py"]
BUILT_IN = 19  # The tools that this server has of its own.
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


def measure_servers(scratch: Path, servers: int) -> dict[str, float]:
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


def secrets(count: int) -> dict[str, str]:
    return {f"API_TOKEN_{number}": f"tok-{number}-4f9c1e7b2a8d6053" for number in range(count)}


def measure_inputs(scratch: Path, scale: int) -> dict[str, float]:
    """Each job's name gives its size at a scale of 1."""
    fields = {f"field_{number}": {"type": "string", "description": "One of many."} for number in range(500 * scale)}
    many = [tool | {"name": f"{tool['name']}_{number}"} for number in range(15 * scale) for tool in tools()]
    many.append({"name": "form", "inputSchema": {"type": "object", "properties": fields, "required": list(fields)}})
    (scratch / "tools.json").write_text(json.dumps(many))
    toml = "host.tools = 'search'\n" + mounted("big", LARGE_SERVER, env=secrets(1)) + mounted("many", SERVER)
    option, env = configure(scratch, toml)

    def command(expected: str, *words: str) -> None:
        done = subprocess.run([*PACKHOST, *words, *option], env=env, capture_output=True, encoding="utf-8", check=True)
        assert expected in done.stdout, done.stdout[:1000]

    def call(expected: str, tool: str, /, **arguments: object) -> str:
        text = host.call(tool, **arguments)
        assert expected in text, text[:1000]
        return text

    def script(code: str, expected: object) -> None:
        call(str(expected), "host_run", code=code)

    def jobs() -> None:
        for number in range(calls):
            call(str(number), "host_job", tool="big_echo", arguments={"text": str(number)}, wait=10)

    def read_to_the_end() -> None:
        page = call("Cut at", "big_table", count=10_000 * scale)
        while more := re.search(r'id="(\w+)", offset=(\d+)', page[-300:]):
            page = host.call("host_more", id=more[1], offset=int(more[2]))
        assert f"user{10_000 * scale - 2}@" in page

    def fill_log() -> None:
        file = scratch / "packhost/state/log/calls.jsonl"
        file.write_bytes(file.read_bytes().splitlines(keepends=True)[-1] * 15_000 * scale)

    rows, calls = json.dumps({"count": 10_000 * scale}), 100 * scale
    figures = {"list: 500 tools, one of 500 fields": milliseconds(lambda: command("many_form", "list"))}
    with packhost(scratch, toml) as host:
        call("warm", "big_echo", text="warm")
        host_jobs = {
            "host_run: 100 calls": lambda: script(f"sum(int(big_echo(text='1')) for _ in [0] * {calls})", calls),
            "host_run: 10,000 prints": lambda: script(f"for n in range({scale}0000): print(n)", 999),
            "host_job: 100 jobs": jobs,
            "host_more: 10,000 rows, to the end": read_to_the_end,
            "an argument of 3,000 rows": lambda: call("Saved", "big_save", data=[{"a": "b"}] * 3000 * scale),
        }
        figures |= {name: milliseconds(job) for name, job in host_jobs.items()}
        figures["status: 500 tools"] = milliseconds(lambda: command("big", "status"))
        figures["host_search: 500 tools"] = milliseconds(lambda: call("share_", "host_search", query="share photo"))
    with packhost(scratch / "secrets", mounted("big", LARGE_SERVER, env=secrets(10 * scale))) as host:
        figures["a small call: 10 secrets"] = milliseconds(lambda: call("small", "big_echo", text="small"), 200)
    figures["call: 10,000 rows"] = milliseconds(lambda: command("user9998@", "call", "big_table", rows))
    figures["doctor: 500 tools"] = milliseconds(lambda: command("many", "doctor"))
    fill_log()
    figures["log: the end of 15,000 records"] = milliseconds(lambda: command("big_table", "log"))
    return figures


def print_table(heading: str, measure: Callable[[Path, int], dict[str, float]], sizes: tuple[int, ...]) -> None:
    columns = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder).resolve(), size))
    print(f"{heading:<40}", *(f"{size:>9}" for size in sizes))
    for job in columns[-1]:
        print(f"{job:<40}", *(f"{column[job]:>9.1f}" if job in column else " " * 9 for column in columns), flush=True)


def main(parts: list[str]) -> None:
    describe_machine()
    if "servers" in parts:
        print_table("ms, with this many servers of 50 tools", measure_servers, SERVERS)
    if "inputs" in parts:
        print_table("ms, at this many times the size", measure_inputs, (1, 10))


if __name__ == "__main__":
    main(sys.argv[1:] or ["servers", "inputs"])
