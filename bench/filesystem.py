"""The filesystem pack against server-filesystem, Desktop Commander and ripgrep: `python -m bench.filesystem`.

With `--wide`, every tool on 10,000 files and on 100,000, and on a file of 5 MB and of 50 MB.
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.commander import Commander, desktop_commander
from bench.harness import Server, compare, describe_machine, node_peer, packhost
from tests.support.documents import pdf_of, word_of, workbook_of

PEER = "@modelcontextprotocol/server-filesystem@2026.8.31"
COMMANDER = "Desktop Commander"
CONFIG = '[packs.fs]\nuse = "filesystem"\nroots = ["root"]'
WORDS = ["request", "cache", "value", "return", "error", "if", "for", "index", "=", "(", ")", "self", "0", "über"]


def prose(lines: int, seed: int = 0) -> str:
    choices = random.Random(seed).choices
    return "".join(f"{number} {' '.join(choices(WORDS, k=7))}\n" for number in range(lines))


def build_tree(tree: Path) -> None:
    """10,000 files in 1,000 folders. One in a hundred is a .rs file, and one in five hundred holds a needle."""
    for number in range(10_000):
        folder = tree.joinpath(*(f"d{digit}" for digit in f"{number // 10:03}"))
        folder.mkdir(parents=True, exist_ok=True)
        text = prose(40, number) + "a needle\n" * (number % 500 == 0)
        (folder / f"f{number}.{'py' if number % 100 else 'rs'}").write_text(text, encoding="utf-8")


def expect(answer: str, part: str, times: int = 1) -> None:
    assert answer.count(part) == times, answer[:500]


def commander_range(head: int = 1000, tail: int = 0) -> dict[str, int]:
    return {"offset": -tail} if tail else {"length": head}


def time_reads(ours: Server, theirs: Server, commander: Commander | None, root: Path) -> None:
    for job, lines, arguments in [
        ("read 4 kB", 100, {}),
        ("read 25 kB", 600, {}),
        ("last 10 lines of 4 kB", 100, {"tail": 10}),
        ("last 10 lines of 50 MB", 1_100_000, {"tail": 10}),
        ("first 10 lines of 50 MB", 1_100_000, {"head": 10}),
    ]:
        file = root / f"{lines}.txt"
        if not file.exists():
            file.write_text(prose(lines), encoding="utf-8")
        mark = f"\n{9 if 'head' in arguments else lines - 1} "

        def read(server, tool, arguments, file=file, mark=mark):
            return lambda: expect(server.call(tool, path=str(file), **arguments), mark)

        readers = {"packhost": read(ours, "fs_read", arguments), "peer": read(theirs, "read_text_file", arguments)}
        if commander:
            readers[COMMANDER] = read(commander, "read_file", commander_range(**arguments))
        compare(job, readers, calls=50)


def time_first_reads(ours: Server, theirs: Server, commander: Commander | None, tree: Path) -> None:
    """No file is read twice, so nothing that any side remembers can help."""

    (plain := tree.with_name("plain")).mkdir(exist_ok=True)
    for number in range(600):
        (plain / f"{number}.c").write_text(prose(40, number).replace("ü", "u"))

    def read(server, tool, pattern, **arguments):
        files = tree.parent.rglob(pattern)
        paths = iter([str(file) for file in itertools.islice(files, 600)])
        return lambda: expect(server.call(tool, path=next(paths), **arguments), "\n39 ")

    for job, pattern, arguments in [
        ("read 2 kB, another file each time", "*.py", {}),
        ("last 10 lines, another file", "*.py", {"tail": 10}),
        ("read 2 kB of ASCII, another file", "*.c", {}),
    ]:
        mine, peer = read(ours, "fs_read", pattern, **arguments), read(theirs, "read_text_file", pattern, **arguments)
        readers = {"packhost": mine, "peer": peer}
        if commander:
            readers[COMMANDER] = read(commander, "read_file", pattern, **commander_range(**arguments))
        compare(job, readers, calls=50)


def time_edits(ours: Server, theirs: Server, commander: Commander | None, root: Path) -> None:
    def edit(server, tool, old, new, lines):
        file = root / f"{tool}-{lines}.txt"
        file.write_text(f"{prose(lines // 2)}version 0;\n{prose(lines // 2, 1)}", encoding="utf-8")
        versions = itertools.pairwise(f"version {number};" for number in itertools.count())

        def run():
            before, after = next(versions)
            if server is commander:
                expect(server.call(tool, file_path=str(file), **{old: before, new: after}), after)
            else:
                expect(server.call(tool, path=str(file), edits=[{old: before, new: after}]), f"+{after}")

        return run

    for job, lines, calls in [("edit 4 kB", 100, 50), ("edit 1 MB", 24_000, 3)]:
        mine, peer = edit(ours, "fs_edit", "old", "new", lines), edit(theirs, "edit_file", "oldText", "newText", lines)
        editors = {"packhost": mine, "peer": peer}
        if commander:
            editors[COMMANDER] = edit(commander, "edit_block", "old_string", "new_string", lines)
        compare(job, editors, calls=calls)


def time_searches(ours: Server, theirs: Server, commander: Commander | None, tree: Path) -> None:
    find = {"path": str(tree), "pattern": "**/*.rs"}
    finders = {
        "packhost": lambda: expect(ours.call("fs_find", **find), ".rs", 100),
        "peer": lambda: expect(theirs.call("search_files", **find), ".rs", 100),
    }
    if commander:
        finders[COMMANDER] = lambda: expect(commander.search(**find), ".rs", 100)
    compare("find 100 in 10,000 files", finders, rounds=5, calls=2)
    everything = {"path": str(tree), "pattern": "**/*.py"}
    finders = {
        "packhost": lambda: expect(ours.call("fs_find", **everything), "/f1.py"),
        "peer": lambda: expect(theirs.call("search_files", **everything), "/f1.py"),
    }
    if commander:
        finders[COMMANDER] = lambda: expect(commander.search(**everything), "/f1.py")
    compare("find 9,900 (packhost sends one page)", finders, rounds=5, calls=2)
    rg = [shutil.which("rg", path=os.defpath) or "rg", "--line-number", r"ne+dle", tree]
    greps = {
        "packhost": lambda: expect(ours.call("fs_grep", path=str(tree), pattern=r"ne+dle"), "needle", 20),
        "rg alone": lambda: expect(subprocess.check_output(rg, encoding="utf-8"), "needle", 20),
    }
    if commander:
        search = {"path": str(tree), "pattern": r"ne+dle", "searchType": "content"}
        greps[COMMANDER] = lambda: expect(commander.search(**search), "needle", 20)
    compare("grep 10,000 files", greps, calls=2)
    folder = {"path": str(tree / "d0" / "d0" / "d0")}
    listers = {
        "packhost": lambda: expect(ours.call("fs_list", **folder), ".py", 9),
        "peer": lambda: expect(theirs.call("list_directory_with_sizes", **folder), ".py", 9),
    }
    compare("list 10 files with sizes", listers, calls=50)


def time_documents(ours: Server, commander: Commander, folder: Path) -> None:
    """Desktop Commander reads no PowerPoint, and searches a PDF only as bytes."""
    lines = [*prose(199).replace("ü", "u").replace("(", "").replace(")", "").splitlines(), "a needle"]
    documents = {
        "read a Word file of 200 paragraphs": ("docx", word_of("Report", *lines)),
        "read a sheet of 200 rows": ("xlsx", workbook_of(Data=list(enumerate(lines)))),
        "read a PDF of 40 pages": ("pdf", pdf_of(*("\n".join(lines[top : top + 5]) for top in range(0, 200, 5)))),
    }
    folder.mkdir()
    for job, (suffix, data) in documents.items():
        for number in range(20):
            (file := folder / f"{number}.{suffix}").write_bytes(data)

        def read(server, tool, file=file):
            def run():
                file.touch()  # Then packhost cannot use the text that it has kept.
                expect(server.call(tool, path=str(file)), "needle")

            return run

        compare(job, {"packhost": read(ours, "fs_read"), COMMANDER: read(commander, "read_file")}, calls=3)

    def grep(*, changed: bool) -> None:
        for file in folder.iterdir() if changed else ():
            file.touch()  # Then packhost cannot use the text that it has kept.
        expect(ours.call("fs_grep", path=str(folder), pattern="needle", glob="*.{docx,xlsx}"), "needle", 40)

    search = {"path": str(folder), "pattern": "needle", "searchType": "content", "filePattern": "*.docx|*.xlsx"}
    for job, changed in [("grep 40 Word and Excel files", True), ("grep them again", False)]:
        greps = {
            "packhost": partial(grep, changed=changed),
            COMMANDER: lambda: expect(commander.search(**search), "needle", 40),
        }
        compare(job, greps, rounds=5, calls=1)


def build_wide(folder: Path, files: int) -> None:
    """A tree of `files`, a tenth as many in one folder, and a log of 500 bytes for each."""
    for number in range(files):
        if number % 100 == 0:
            (leaf := folder / "tree" / f"d{number // 10_000}" / f"d{number // 100}").mkdir(parents=True)
        (leaf / f"f{number}.{'py' if number % 100 else 'rs'}").write_bytes(b"pass\n" if number % 100 else b"needle\n")
    (folder / "flat").mkdir()
    for number in range(files // 10):
        (folder / "flat" / f"f{number}.{('pdf', 'png', 'zip', 'py', 'mp3')[number % 5]}").touch()
    (folder / "log").write_text(prose(1100) * (files // 100) + "the end\n", encoding="utf-8")


def wide_jobs(folder: Path, files: int) -> list[tuple[str, str, dict, str]]:
    """Each job's name, tool and arguments, and a part of its answer. They leave the folder as they found it."""
    tree, flat, log = ({"path": str(folder / name)} for name in ("tree", "flat", "log"))
    pair = {"source": tree["path"], "destination": str(folder / "other")}
    changes = [
        ("move the tree", "move", pair, "Moved"),
        ("copy the tree", "copy", pair, "Copied"),
        ("delete the tree", "delete", tree | {"recursive": True}, "Deleted"),
        ("organize a tenth", "organize", flat | {"dry_run": False}, f"Moved {files // 10:,} files"),
        ("edit the log", "edit", log | {"edits": [{"old": "the end", "new": "finis"}]}, "+finis"),
        ("append to the log", "write", log | {"content": "more\n", "append": True}, "Appended"),
    ]
    return [
        ("find", "find", tree | {"pattern": "*.rs"}, "f100.rs"),
        ("find all", "find", tree | {"pattern": "*"}, "Go on with"),
        ("grep", "grep", tree | {"pattern": "needle"}, "f100.rs:1:needle"),
        ("list the tree", "list", tree | {"depth": 3}, "f0.rs"),
        ("count the tree", "count", tree | {"recursive": True}, f"total: {files:,} files"),
        ("info", "info", tree, "folder"),
        ("preview organize", "organize", flat, f"{files // 10:,} files would move"),
        ("read the log's last line by number", "read", log | {"start": files * 11 + 1}, "the end"),
        ("read the log's tail", "read", log | {"tail": 1}, "the end"),
        *(job for change in changes for job in (change, (f"undo: {change[0]}", "undo", {}, "Undid"))),
        ("history", "history", {}, "append"),
    ]


def time_wide(ours: Server, folder: Path, files: int) -> dict[str, float]:
    times = {}
    for job, tool, arguments, part in wide_jobs(folder, files):
        start = time.perf_counter()
        answer = ours.call(f"fs_{tool}", **arguments)
        times[job] = time.perf_counter() - start
        assert part in answer, answer[:500]
    return times


def wide(scratch: Path) -> None:
    sizes = (10_000, 100_000)
    for files in sizes:
        build_wide(scratch / "root" / str(files), files)
    with packhost(scratch, CONFIG) as ours:
        ours.call("fs_read", path="10000/log", head=1)
        small, large = (time_wide(ours, scratch / "root" / str(files), files) for files in sizes)
    for job, seconds in small.items():
        print(f"{job:<36} {seconds * 1000:8.1f} ms {large[job] * 1000:9.1f} ms   grew {large[job] / seconds:.1f}x")


def main(scratch: Path) -> None:
    root = scratch / "root"
    build_tree(root / "tree")
    subprocess.run(["git", "init", "--quiet", root], check=True)  # The guard has more to look at in a repository.
    peer = shutil.which("mcp-server-filesystem", path=node_peer(PEER))
    with (
        packhost(scratch, CONFIG) as ours,
        Server([peer, root]) as theirs,
        desktop_commander(scratch / "home") as commander,
    ):
        time_reads(ours, theirs, commander, root)
        time_first_reads(ours, theirs, commander, root / "tree")
        time_edits(ours, theirs, commander, root)
        time_searches(ours, theirs, commander, root / "tree")
        if commander:
            time_documents(ours, commander, root / "documents")


if __name__ == "__main__":
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        (wide if "--wide" in sys.argv else main)(Path(folder).resolve())
