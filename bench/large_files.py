"""The filesystem pack's worst cases: `python -m bench.large_files [edits] [depth] [waits]`.

`edits` times changes to files of 50 MB, each kind in a new host, and gives that host's peak memory. `depth` times
deeply nested paths. `waits` gives the longest that a small call takes while a heavy one runs in the same host.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from bench.filesystem import CONFIG, build_tree, prose
from bench.harness import configure, describe_machine
from tests.support.documents import pdf_of, word_of, workbook_of, zip_of
from tests.support.wire import PACKHOST, Wire

SIZE = 50_000_000
MARK = "the one marked version is 17;"


def host(scratch: Path) -> Wire:
    """A host with the pack loaded. Unlike the lean client, this one can have several calls under way."""
    option, environment = configure(scratch, CONFIG)
    (server := Wire([*PACKHOST, "serve", *option], env=environment).open()).call("fs_info", path=".")
    return server


def texts() -> Iterator[tuple[str, str, str]]:
    """Each kind of large file: its name, a part that is repeated to fill it, and its codec."""
    lines = prose(2000)
    crlf = lines.replace("\n", "\r\n")
    yield "CRLF", crlf.replace("ü", "u"), "utf-8"
    yield "LF", lines.replace("ü", "u"), "utf-8"
    yield "mixed line ends", crlf + lines + lines.replace("\n", "\r"), "utf-8"
    yield "BOM", crlf, "utf-8-sig"
    yield "UTF-16", crlf, "utf-16"
    yield "Chinese and emoji", crlf.replace("request", "今天讨论了部署方案").replace("self", "😀"), "utf-8"
    yield "Windows-1252", crlf, "cp1252"
    yield "one line", lines.replace("\n", " "), "utf-8"


def write_large(file: Path, part: str, codec: str) -> None:
    half = SIZE // 2 // len(part.encode(codec))
    with file.open("w", encoding=codec, newline="") as output:
        output.writelines([*[part] * half, MARK, *(f" <{number}>" for number in range(20)), *[part] * half])


def timed(server: Wire, tool: str, part: str, **arguments) -> float:
    """The seconds that a call takes. Its answer, or its refusal, must hold `part`."""
    start = time.perf_counter()
    answer = server.result("tools/call", name=f"fs_{tool}", arguments=arguments)["content"][0]["text"]
    assert part in answer, answer[:1000]
    return time.perf_counter() - start


def processor_seconds(server: Wire) -> float:
    return sum(psutil.Process(server.pid).cpu_times()[:2])


def peak_megabytes(server: Wire) -> float:
    if sys.platform == "linux":
        return int(Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    memory = psutil.Process(server.pid).memory_info()
    return getattr(memory, "peak_wset", memory.rss) / 2**20


def time_edits(scratch: Path) -> None:
    file = scratch / "root" / "large.txt"
    one, many = [{"old": MARK, "new": "version 18;\nand more"}], [{"old": f"<{n}>", "new": "x"} for n in range(20)]
    jobs = [
        ("edit", "edit", "version 18;", {"edits": one}),
        ("undo", "undo", "Undid", None),
        ("miss", "edit", MARK, {"edits": [{"old": MARK.replace("17", "71"), "new": ""}]}),
        ("append", "write", "Appended", {"content": "more\n", "append": True}),
        ("undo", "undo", "Undid", None),
        ("20 edits", "edit", "x x x", {"edits": many}),
        ("undo", "undo", "Undid", None),
        ("replace all", "edit", "Edited", {"edits": [{"old": "1000 ", "new": "M ", "all": True}]}),
        ("undo", "undo", "Undid", None),
    ]
    print(f"{'ms (processor ms)':<20}", *(f"{job[0]:>11}" for job in jobs), "  peak MB after the edit, and after all")
    for name, part, codec in texts():
        write_large(file, part, codec)
        before, times, peaks = file.read_bytes(), [], []
        with host(scratch) as server:
            for _, tool, answer, arguments in jobs:
                used = processor_seconds(server)
                seconds = timed(server, tool, answer, **(arguments | {"path": file.name} if arguments else {}))
                times.append(f"{seconds * 1000:.0f} ({(processor_seconds(server) - used) * 1000:.0f})")
                peaks.append(peak_megabytes(server))
        assert file.read_bytes() == before
        print(f"{name:<20}", *(f"{each:>11}" for each in times), f"  {peaks[0]:.0f}, {peaks[-1]:.0f}")


def time_depth(scratch: Path) -> None:
    with host(scratch) as server:
        for depth, written in [(9, "Created"), (90, "Created"), (1500, "folders deep")]:
            seconds = timed(server, "write", written, path="d/" * depth + "a.txt", content="a")
            undoing = f", undo {timed(server, 'undo', 'Undid') * 1000:.0f} ms" if written == "Created" else " (refused)"
            print(f"write {depth:,} folders deep: {seconds * 1000:.0f} ms{undoing}")


def longest_waits(server: Wire, tool: str, arguments: dict, small: dict[str, Callable[[], float]]) -> dict[str, float]:
    """Start a heavy call, and make each small call in turn until it ends. Return the longest time of each."""
    start, heavy = time.perf_counter(), server.begin(f"fs_{tool}", **arguments)
    waits = dict.fromkeys(small, 0.0)
    while not any(message.get("id") == heavy for message in list(server.messages)):
        for name, call in small.items():
            waits[name] = max(waits[name], call())
            time.sleep(0.005)
    assert not (result := server.reply(heavy)["result"]).get("isError"), result
    return {"whole": time.perf_counter() - start, **waits}


def time_waits(scratch: Path) -> None:
    root, lines = scratch / "root", prose(20_000).replace("(", "").replace(")", "").replace("ü", "u").splitlines()
    build_tree(root / "tree")
    write_large(root / "large.txt", prose(2000).replace("\n", "\r\n"), "utf-8")
    (root / "a.docx").write_bytes(word_of("Report", *lines[:5000]))
    (root / "a.xlsx").write_bytes(workbook_of(Data=[line.split() for line in lines]))
    (root / "a.pdf").write_bytes(pdf_of(*("\n".join(lines[top : top + 7]) for top in range(0, 7000, 7))))
    (root / "a.zip").write_bytes(zip_of({f"d{n // 100}/{n}.txt": line for n, line in enumerate(lines[:2000])}))
    (root / "small.txt").write_text("version 0;\n")
    versions = itertools.pairwise(f"version {number};" for number in itertools.count())
    jobs = [
        ("edit 50 MB", "edit", {"path": "large.txt", "edits": [{"old": MARK, "new": "x"}]}),
        ("read 5,000 paragraphs of Word", "read", {"path": "a.docx"}),
        ("read the last of 20,000 rows", "read", {"path": "a.xlsx", "tail": 1}),
        ("grep a PDF of 1,000 pages", "grep", {"path": "a.pdf", "pattern": "^6999"}),
        ("copy 10,000 files", "copy", {"source": "tree", "destination": "copy"}),
        ("find 10,000 files", "find", {"path": "tree"}),
        ("grep 10,000 files", "grep", {"path": "tree", "pattern": "cache value"}),
        ("extract 2,000 files", "extract", {"path": "a.zip"}),
    ]
    with host(scratch) as server:

        def edit() -> float:
            old, new = next(versions)
            return timed(server, "edit", new, path="small.txt", edits=[{"old": old, "new": new}])

        small = {"read": lambda: timed(server, "read", "version", path="small.txt"), "edit": edit}
        for call in small.values():
            call()
        for job, tool, arguments in jobs:
            times = longest_waits(server, tool, arguments, small)
            print(f"{job:<32}", *(f"{name} {seconds * 1000:6.0f} ms  " for name, seconds in times.items()))


if __name__ == "__main__":
    describe_machine()
    parts = {"edits": time_edits, "depth": time_depth, "waits": time_waits}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "root").mkdir()
            parts[chosen](Path(folder).resolve())
