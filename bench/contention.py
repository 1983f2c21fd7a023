"""The longest that a trivial call waits while a heavy one runs: `python -m bench.contention [WORD...]`.

The trivial calls are a read of a small file and an echo through a mounted server, in turn. With words, only the jobs
whose names have one of them run.
"""

import http.client
import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from bench import filesystem, git, notes, wide
from bench.contention_server import rows
from bench.harness import CLIENT, OLD, Server, describe_machine, mounted, packhost
from bench.network import Side, start_packhost
from tests.support.documents import pdf_of, workbook_of

GOAL_MS = 100
AFTERMATH = 0.15
"""Seconds for which calls go on after the heavy one, while it is logged and its memory is freed."""
PAUSE = 0.002
SECRET = "tok-4f9c1e7b2a8d6053"
MASK = "[masked:API_TOKEN]"
SERVER = wide.LARGE_SERVER
TRIVIAL = [("fs_read", {"path": "small.txt"}), ("quick_echo", {"text": "small"})]
CONFIG = f"""
host.run = true
packs.fs = {{ use = "filesystem", roots = ["root"] }}
packs.git.roots = ["repo"]
packs.notes.vault = "vault"
{mounted("quick", SERVER, untrusted=["inbox"])}
{mounted("big", SERVER, untrusted=[], env={"API_TOKEN": SECRET})}
{mounted("uncut", SERVER, untrusted=[], env={"API_TOKEN": SECRET}, max_result_tokens=0)}
"""
_HEAVY_ID = "heavy"


class Job(NamedTuple):
    tool: str
    arguments: dict
    expected: str
    """What the reply must contain."""


Jobs = dict[str, Callable[[], Job]]
"""Each job's name, with a function that makes its input."""


def request(id: object, tool: str, arguments: dict) -> bytes:
    message = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return json.dumps(message).encode()


class StdioClient:
    """One pipe for both calls. The heavy reply is parsed only at the end, so that no wait is the client's own."""

    def __init__(self, server: Server) -> None:
        self._input, self._output = server.process.stdin, server.process.stdout

    def begin(self, message: bytes) -> Future[bytes]:
        self._heavy = Future()
        self._write(message)
        return self._heavy

    def call(self, message: bytes) -> bytes:
        self._write(message)
        while True:
            if _HEAVY_ID.encode() in (line := self._output.readline())[:40]:
                self._heavy.set_result(line)
            elif b'"method"' not in line[:40]:
                return line

    def _write(self, message: bytes) -> None:
        self._input.write(message + b"\n")
        self._input.flush()


class HttpClient:
    """One session, with a connection for each of the two calls."""

    def __init__(self, side: Side, stack: ExitStack) -> None:
        self._headers = {"Authorization": f"Bearer {side.token}", "Content-Type": "application/json"}
        self._headers |= {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": OLD}
        self._trivial, self._heavy = (http.client.HTTPConnection("127.0.0.1", side.port) for _ in range(2))
        self._thread = stack.enter_context(ThreadPoolExecutor(1))
        hello = {"protocolVersion": OLD, "capabilities": {}, "clientInfo": CLIENT}
        for message in ({"id": 0, "method": "initialize", "params": hello}, {"method": "notifications/initialized"}):
            self.call(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def begin(self, message: bytes) -> Future[bytes]:
        self._heavy.close()  # The host may have hung up on it since the last job.
        return self._thread.submit(self._post, self._heavy, message)

    def call(self, message: bytes) -> bytes:
        return self._post(self._trivial, message)

    def _post(self, connection: http.client.HTTPConnection, message: bytes) -> bytes:
        connection.request("POST", "/mcp", message, self._headers)
        response = connection.getresponse()
        if session := response.getheader("Mcp-Session-Id"):
            self._headers["Mcp-Session-Id"] = session
        return response.read().rpartition(b"\ndata: ")[2]  # The last event, if it is a stream.


Client = StdioClient | HttpClient


def text_of(reply: bytes) -> str:
    result = json.loads(reply)["result"]
    return "\n".join(block.get("text", "") for block in result["content"])


def worst_wait(client: Client, job: Job) -> tuple[float, float]:
    """The longest trivial call, and the heavy one's own time, in milliseconds."""
    message, waits, took = request(_HEAVY_ID, job.tool, job.arguments), [], None
    began, heavy = time.perf_counter(), client.begin(message)
    for number, trivial in enumerate(cycle(TRIVIAL), 1):
        sent = time.perf_counter()
        reply = client.call(request(number, *trivial))
        waits.append(time.perf_counter() - sent)
        assert "small" in text_of(reply), reply
        if heavy.done() and time.perf_counter() - began > (took := took or time.perf_counter() - began) + AFTERMATH:
            break
        time.sleep(PAUSE)
    text = text_of(heavy.result())
    assert job.expected in text and SECRET.encode() not in heavy.result(), text[:1000]  # noqa: PT018
    return max(waits) * 1000, took * 1000


def result_jobs(scratch: Path, client: Client) -> Jobs:
    count = "len(call_raw('big_table', {'count': 50_000})['structuredContent']['rows'])"

    def search_kept() -> Job:
        kept = re.findall(r'id="(.*?)"', text_of(client.call(request(0, "big_lines", {}))))[-1]
        return Job("host_more", {"id": kept, "query": "r199998@"}, "199998")

    def noise() -> Job:
        size, file = (3000, 3000), scratch / "noise.png"
        Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1])).save(file, compress_level=1)
        return Job("big_picture", {"file": str(file)}, "scaled down")

    return {
        "masking 200,000 rows, as JSON and text": lambda: Job("big_table", {}, MASK),
        "masking 200,000 rows, as lists": lambda: Job("big_grid", {}, MASK),
        "masking 200,000 lines of text": lambda: Job("big_lines", {}, MASK),
        "masking 100,000 blocks": lambda: Job("big_blocks", {}, MASK),
        "200,000 rows with no limit on results": lambda: Job("uncut_table", {}, "MiB"),
        "host_more searches 200,000 lines": search_kept,
        "host_job keeps 200,000 rows": lambda: Job("host_job", {"tool": "uncut_table", "wait": 50}, "MiB"),
        "host_run reads 50,000 rows": lambda: Job("host_run", {"code": count}, "50000"),
        "host_run computes": lambda: Job("host_run", {"code": "sum(n % 2 for n in range(4_000_000))"}, "2000000"),
        "an image of 27 MB is scaled": noise,
        "a server logs 20,000 lines": lambda: Job("big_chatter", {}, "done"),
        "an argument of 30,000 rows": lambda: Job("big_save", {"data": rows(30_000)}, "Saved 30000"),
    }


def pack_jobs(scratch: Path) -> Jobs:
    def written(name: str, content: bytes) -> str:
        (scratch / "root" / name).write_bytes(content)
        return name

    def edit() -> Job:
        content = filesystem.prose(1000).replace("\n", "\r\n").encode() * 1200 + b"a needle\r\n"
        return Job("fs_edit", {"path": written("big.txt", content), "edits": [{"old": "needle", "new": "pin"}]}, "pin")

    def workbook() -> Job:
        sheet = [[number, f"Customer {number}", number * 1.5] for number in range(50_000)]
        return Job("fs_read", {"path": written("big.xlsx", workbook_of(sales=sheet))}, "Customer 1")

    def pdf() -> Job:
        return Job("fs_read", {"path": written("big.pdf", pdf_of(*[filesystem.prose(8)] * 2000))}, "cache")

    @cache
    def tree() -> str:
        filesystem.build_tree(scratch / "root" / "tree")
        return "tree"

    def index() -> Job:
        notes.make_vault(scratch / "vault", 5000)
        return Job("notes_search", {"query": "quince"}, "Note 7")

    @cache
    def repo() -> dict:
        git.edit(folder := scratch / "repo" / "big", git.build(folder, 5000, 5000))
        return {"repo": str(folder)}

    return {
        "fs: writing 3 MB": lambda: Job("fs_write", {"path": "new.txt", "content": filesystem.prose(70_000)}, "new"),
        "fs: one edit in 50 MB with CRLF": edit,
        "fs: a workbook of 50,000 rows": workbook,
        "fs: a PDF of 2,000 pages": pdf,
        "fs: searching 10,000 files": lambda: Job("fs_grep", {"pattern": "return", "path": tree()}, "return"),
        "fs: copying 10,000 files": lambda: Job("fs_copy", {"source": tree(), "destination": "copy"}, "copy"),
        "notes: first index of 5,000": index,
        "git: diff of 5,000 files": lambda: Job("git_diff", repo(), "module"),
        "git: log of 5,000 commits": lambda: Job("git_log", repo() | {"limit": 5000}, "Change number 4999"),
    }


def lasting_jobs(scratch: Path, client: Client) -> Jobs:
    """These come last, since they change the host for the calls after them."""

    def reload() -> Job:
        """The script only waits, while the host reads the config and starts and lists the new servers."""
        (scratch / "tools.json").write_text(json.dumps(wide.tools()))
        with (scratch / "mcp.toml").open("a") as config:
            config.writelines(mounted(f"s{number}", wide.SERVER) for number in range(40))
        code = "import time\nwhile 's39: up' not in (now := host_status()) or 'starting' in now: time.sleep(0.2)\nnow"
        return Job("host_run", {"code": code}, "s20: up")

    def judged() -> Job:
        assert "stranger" in text_of(client.call(request(0, "quick_inbox", {})))
        return Job("big_save", {"data": filesystem.prose(70_000)}, "Saved")

    return {
        "reload, with 40 new servers of 50 tools": reload,
        "the injection guard judges 3 MB": judged,
        "tool search builds its index": lambda: Job("host_search", {"query": "tool that will echo"}, "echo"),
    }


def measure(scratch: Path, transport: str, words: list[str]) -> Iterator[tuple[str, float, float]]:
    for folder in ("root", "repo", "vault"):
        (scratch / folder).mkdir()
    (scratch / "root" / "small.txt").write_text("small\n")
    with ExitStack() as stack:
        if transport == "stdio":
            client = StdioClient(stack.enter_context(packhost(scratch, CONFIG)))
        else:
            client = HttpClient(start_packhost(stack, scratch, CONFIG)[1], stack)
        for tool, arguments in [*TRIVIAL, *((f"{pack}_echo", {"text": "small"}) for pack in ("big", "uncut"))]:
            assert "small" in text_of(client.call(request(0, tool, arguments)))
        for name, make in (result_jobs(scratch, client) | pack_jobs(scratch) | lasting_jobs(scratch, client)).items():
            if not words or any(word in name for word in words):
                yield name, *worst_wait(client, make())


def main(words: list[str]) -> None:
    describe_machine()
    for transport in ("stdio", "HTTP"):
        print(f"\n{f'ms, over {transport}':<44} {'worst wait':>10} {'heavy call':>10}")
        with tempfile.TemporaryDirectory() as folder:
            for name, wait, took in measure(Path(folder).resolve(), transport, words):
                print(f"{name:<44} {wait:>10,.0f} {took:>10,.0f}", "  over the goal" * (wait > GOAL_MS), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
