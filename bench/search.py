"""How well and how fast tools are found: `python -m bench.search [METATOOL_FOLDER]`.

Two sets of queries are scored, each query labelled with its one right tool.
- The tools of eight published MCP servers, with the model-written, model-labelled queries of search_queries.csv.
- MetaTool, by Yue Huang and co-authors (github.com/HowieHwong/MetaTool, MIT), if its folder is given. That holds
  tools.json, an object of descriptions by name, and queries.csv, with the columns Query and Tool.
"""

import argparse
import csv
import json
import os
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from bench.harness import Server, describe_machine, node_peer
from packhost.search import ToolIndex

SERVERS = {
    "fs": ("@modelcontextprotocol/server-filesystem@2026.8.31", "mcp-server-filesystem"),
    "memory": ("@modelcontextprotocol/server-memory@2026.8.31", "mcp-server-memory"),
    "github": ("@modelcontextprotocol/server-github@2025.4.8", "mcp-server-github"),
    "gitlab": ("@modelcontextprotocol/server-gitlab@2025.4.25", "mcp-server-gitlab"),
    "slack": ("@modelcontextprotocol/server-slack@2025.4.25", "mcp-server-slack"),
    "maps": ("@modelcontextprotocol/server-google-maps@0.6.2", "mcp-server-google-maps"),
    "notion": ("@notionhq/notion-mcp-server@2.5.2", "notion-mcp-server"),
    "web": ("@playwright/mcp@0.0.88", "playwright-mcp"),
}
# Some servers do not start without these. No tool is called.
PLACEHOLDERS = ("GITLAB_PERSONAL_ACCESS_TOKEN", "SLACK_BOT_TOKEN", "SLACK_TEAM_ID", "GOOGLE_MAPS_API_KEY")
RANKINGS = {"lexical": False, "hybrid": True}
LARGE = 2000


def published_tools() -> dict:
    tools = {}
    for namespace, (package, program) in SERVERS.items():
        with Server([node_peer(package) / program], env=os.environ | dict.fromkeys(PLACEHOLDERS, "unused")) as server:
            tools |= {f"{namespace}_{tool['name']}": tool for tool in server.tools}
    return tools


def read_queries(file: Path) -> list[tuple[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return [(row["Query"], row["Tool"]) for row in csv.DictReader(lines)]


def measure_quality(title: str, tools: dict, queries: list[tuple[str, str]]) -> None:
    assert {tool for _, tool in queries} <= set(tools)
    print(f"{title}: {len(tools)} tools, {len(queries)} queries")
    for ranking, semantic in RANKINGS.items():
        index = ToolIndex(tools, semantic=semantic)
        assert all(index.search(name, 1) == [name] for name in tools)
        found = [(tool, index.search(query, 5)) for query, tool in queries]
        first, top_five = (statistics.mean(tool in best[:depth] for tool, best in found) for depth in (1, 5))
        print(f"  {ranking:<8} first {first:.3f}   top five {top_five:.3f}", flush=True)


def measure_speed(tools: dict, queries: list[str]) -> None:
    many = {f"pack{number}_{name}": tools[name] for number, name in enumerate(islice(cycle(tools), LARGE))}
    print(f"{len(many)} tools, {len(queries)} queries")
    for ranking, semantic in [*RANKINGS.items(), ("hybrid, vectors cached", True)]:
        start = time.perf_counter()
        index = ToolIndex(many, semantic=semantic)
        index.search(queries[0], 5)
        ready = time.perf_counter() - start
        times = []
        for query in queries:
            start = time.perf_counter()
            index.search(query, 5)
            times.append((time.perf_counter() - start) * 1000)
        median, worst = statistics.median(times), max(times)
        print(f"  {ranking:<23} ready {ready:.2f} s   median {median:.1f} ms   worst {worst:.1f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metatool", nargs="?", type=Path)
    metatool = parser.parse_args().metatool
    describe_machine()
    tools, queries = published_tools(), read_queries(Path(__file__).with_name("search_queries.csv"))
    measure_quality("MCP servers", tools, queries)
    if metatool:
        descriptions = json.loads((metatool / "tools.json").read_text(encoding="utf-8"))
        more_tools = {name: {"description": description} for name, description in descriptions.items()}
        more_queries = read_queries(metatool / "queries.csv")
        measure_quality("MetaTool", more_tools, more_queries)
        tools, queries = tools | more_tools, queries + more_queries
    measure_speed(tools, [query for query, _ in queries])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PACKHOST_HOME"] = scratch
        main()
