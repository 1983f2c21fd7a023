"""The filesystem pack against server-filesystem and ripgrep: `python -m bench.filesystem`."""

import itertools
import random
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from bench.harness import Server, compare, describe_machine, node_peer, packhost

PEER = "@modelcontextprotocol/server-filesystem@2026.8.31"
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


def time_reads(ours: Server, theirs: Server, root: Path) -> None:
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

        def read(server, tool, file=file, arguments=arguments, mark=mark):
            return lambda: expect(server.call(tool, path=str(file), **arguments), mark)

        compare(job, {"packhost": read(ours, "fs_read"), "peer": read(theirs, "read_text_file")}, calls=50)


def time_first_reads(ours: Server, theirs: Server, tree: Path) -> None:
    """No file is read twice, so nothing that either side remembers can help."""

    def read(server, tool, **arguments):
        files = tree.rglob("*.py")
        paths = iter([str(file) for file in itertools.islice(files, 600)])
        return lambda: expect(server.call(tool, path=next(paths), **arguments), "\n39 ")

    for job, arguments in [("read 2 kB, another file each time", {}), ("last 10 lines, another file", {"tail": 10})]:
        mine, peer = read(ours, "fs_read", **arguments), read(theirs, "read_text_file", **arguments)
        compare(job, {"packhost": mine, "peer": peer}, calls=50)


def time_edits(ours: Server, theirs: Server, root: Path) -> None:
    def edit(server, tool, old, new, lines):
        file = root / f"{tool}-{lines}.txt"
        file.write_text(f"{prose(lines // 2)}version 0;\n{prose(lines // 2, 1)}", encoding="utf-8")
        versions = itertools.pairwise(f"version {number};" for number in itertools.count())

        def run():
            before, after = next(versions)
            expect(server.call(tool, path=str(file), edits=[{old: before, new: after}]), f"+{after}")

        return run

    for job, lines, calls in [("edit 4 kB", 100, 50), ("edit 1 MB", 24_000, 3)]:
        mine, peer = edit(ours, "fs_edit", "old", "new", lines), edit(theirs, "edit_file", "oldText", "newText", lines)
        compare(job, {"packhost": mine, "peer": peer}, calls=calls)


def time_searches(ours: Server, theirs: Server, tree: Path) -> None:
    find = {"path": str(tree), "pattern": "**/*.rs"}
    finders = {
        "packhost": lambda: expect(ours.call("fs_find", **find), ".rs", 100),
        "peer": lambda: expect(theirs.call("search_files", **find), ".rs", 100),
    }
    compare("find 100 in 10,000 files", finders, rounds=5, calls=2)
    everything = {"path": str(tree), "pattern": "**/*.py"}
    finders = {
        "packhost": lambda: expect(ours.call("fs_find", **everything), "/f1.py"),
        "peer": lambda: expect(theirs.call("search_files", **everything), "/f1.py"),
    }
    compare("find 9,900 (packhost sends one page)", finders, rounds=5, calls=2)
    rg = [shutil.which("rg", path=sysconfig.get_path("scripts")), "--line-number", r"ne+dle", tree]
    greps = {
        "packhost": lambda: expect(ours.call("fs_grep", path=str(tree), pattern=r"ne+dle"), "needle", 20),
        "rg alone": lambda: expect(subprocess.check_output(rg, encoding="utf-8"), "needle", 20),
    }
    compare("grep 10,000 files", greps, calls=2)
    folder = {"path": str(tree / "d0" / "d0" / "d0")}
    listers = {
        "packhost": lambda: expect(ours.call("fs_list", **folder), ".py", 9),
        "peer": lambda: expect(theirs.call("list_directory_with_sizes", **folder), ".py", 9),
    }
    compare("list 10 files with sizes", listers, calls=50)


def main(scratch: Path) -> None:
    describe_machine()
    root = scratch / "root"
    build_tree(root / "tree")
    subprocess.run(["git", "init", "--quiet", root], check=True)  # The guard has more to look at in a repository.
    peer = shutil.which("mcp-server-filesystem", path=node_peer(PEER))
    with packhost(scratch, '[packs.fs]\nuse = "filesystem"\nroots = ["root"]') as ours, Server([peer, root]) as theirs:
        time_reads(ours, theirs, root)
        time_first_reads(ours, theirs, root / "tree")
        time_edits(ours, theirs, root)
        time_searches(ours, theirs, root / "tree")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
