"""Start-up and memory, against the four servers that the four packs replace: `python -m bench.launch`."""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.harness import NEW, OLD, Server, describe_machine, node_peer, packhost, python_peer, report
from examples.main_job import CONFIG, prepare

ROUNDS = 5
SETTLING = 1.5
CLIENTS = 8
SHARED_FAIRLY = "pss" if sys.platform == "linux" else "uss"

Start = Callable[[], Server]


def peers(scratch: Path) -> dict[str, Start]:
    files = node_peer("@modelcontextprotocol/server-filesystem@2026.8.31") / "mcp-server-filesystem"
    commands = {
        "server-filesystem": [files, scratch / "project"],
        "mcp-server-git": [python_peer("mcp-server-git==2026.10.19") / "mcp-server-git"],
        "mcpvault": [node_peer("@bitbonsai/mcpvault@0.16.0") / "mcpvault", scratch / "notes"],
        "@playwright/mcp": [node_peer("@playwright/mcp@0.0.88") / "playwright-mcp", "--headless"],
    }
    return {name: partial(Server, command, cwd=scratch) for name, command in commands.items()}


def launch(starts: list[Start], tool: str | None = None, file: Path | None = None) -> dict[str, float]:
    """Start these together. Once all are listed, have the first read a file."""
    with ExitStack() as stack, ThreadPoolExecutor(len(starts)) as threads:
        began = time.perf_counter()
        servers = [stack.enter_context(server) for server in threads.map(lambda start: start(), starts)]
        figures = {"listed": (time.perf_counter() - began) * 1000}
        assert all(server.tools for server in servers)
        if tool:
            assert "Hello, world" in servers[0].call(tool, path=str(file))
            figures["called"] = (time.perf_counter() - began) * 1000
    return figures


def idle_megabytes(starts: list[Start]) -> float:
    with ExitStack() as stack:
        servers = [stack.enter_context(start()) for start in starts]
        for server in servers:
            server.request("ping")  # Not replayed, so packhost has loaded in full.
        time.sleep(SETTLING)
        return sum(server.megabytes() for server in servers)


def crowd_megabytes(starts: list[Start], tool: str, file: Path) -> float:
    """The memory of several clients at once, each of which has started these servers and read a file.

    Resident sizes would count the pages that the processes share once for each. Linux's proportional set size divides
    each such page among them. Other systems do not tell that, so there only each process's own pages count.
    """
    with ExitStack() as stack:
        clients = [[stack.enter_context(start()) for start in starts] for _ in range(CLIENTS)]
        for servers in clients:
            assert "Hello, world" in servers[0].call(tool, path=str(file))
        time.sleep(SETTLING)
        return sum(server.megabytes(SHARED_FAIRLY) for servers in clients for server in servers)


def main(scratch: Path) -> None:
    describe_machine()
    prepare(scratch)
    theirs, file = peers(scratch), scratch / "project" / "greeting.txt"
    ours = {era: partial(packhost, scratch, CONFIG, era) for era in (OLD, NEW)}
    runs = defaultdict(list)
    for round in range(ROUNDS + 1):
        unused_home = {"PACKHOST_HOME": str(scratch / f"home{round}")}
        measured = {
            "first": launch([partial(ours[OLD], **unused_home)]),
            **{era: launch([start], "fs_read", file) for era, start in ours.items()},
            "together": launch(list(theirs.values()), "read_text_file", file),
            **{name: launch([start]) for name, start in theirs.items()},
        }
        for name, figures in measured.items() if round else ():
            for moment, figure in figures.items():
                runs[name, moment].append(figure)

    ms = {key: statistics.median(figures) for key, figures in runs.items()}
    fastest = min(theirs, key=lambda name: ms[name, "listed"])
    four = {"the four": ms["together", "listed"]}
    for era in ours:
        report(f"{era} launch until listed", {"packhost": ms[era, "listed"], **four, fastest: ms[fastest, "listed"]})
    report("first-ever launch until listed", {"packhost": ms["first", "listed"], **four})
    report("launch until a file is read", {"packhost": ms[OLD, "called"], "the four": ms["together", "called"]})
    memory = {"packhost": idle_megabytes([ours[OLD]]), "the four": idle_megabytes(list(theirs.values()))}
    report("idle memory", memory, "MB")
    crowds = {
        "packhost": crowd_megabytes([ours[OLD]], "fs_read", file),
        "the four": crowd_megabytes(list(theirs.values()), "read_text_file", file),
    }
    report(f"memory of {CLIENTS} clients at once ({SHARED_FAIRLY.upper()})", crowds, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
