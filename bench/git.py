"""The git pack against mcp-server-git: `python -m bench.git`, or `python -m bench.git REPO` on one of your own."""

import os
import random
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.harness import Server, compare, describe_machine, packhost, python_peer

PEER = "mcp-server-git==2026.10.19"
WORDS = ["alpha", "return", "value", "index", "result", "self", "error", "path", "name", "for", "in", "if"]


def git(repo: Path, *arguments: str, input: bytes = b"") -> str:
    return subprocess.run(["git", *arguments], cwd=repo, input=input, capture_output=True, check=True).stdout.decode()


def build(repo: Path, files: int, commits: int) -> list[str]:
    """A history whose first commit adds all the files, and whose others change three each."""
    dice = random.Random(files)
    names = [f"src/part{number % 97}/module{number}.py" for number in range(files)]
    stream = []
    for number in range(commits):
        message = f"Change number {number}\n\nWhy it was made.\n"
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.com> {1_700_000_000 + number * 60} +0000\n")
        stream.append(f"data {len(message)}\n{message}")
        for name in dice.sample(names, 3) if number else names:
            text = "".join(" ".join(dice.choices(WORDS, k=6)) + "\n" for _ in range(40))
            stream.append(f"M 100644 inline {name}\ndata {len(text)}\n{text}")
    repo.mkdir()
    git(repo, "init", "--initial-branch=main")
    git(repo, "fast-import", "--quiet", input="".join(stream).encode())
    git(repo, "reset", "--hard")
    # As in a checkout that has been there a while: git reads files as new as its index again each time.
    for name in names:
        os.utime(repo / name, (1_700_000_000, 1_700_000_000))
    git(repo, "status")
    return names


def edit(repo: Path, names: list[str]) -> None:
    for name in names:
        with (repo / name).open("a") as file:
            file.write("one more line\n")


def race(label: str, repo: Path, ours: Server, theirs: Server, jobs: list[str], calls: int) -> None:
    changed = git(repo, "diff", "--name-only", "-z").split("\0")[:1]
    head = git(repo, "rev-parse", "HEAD").strip()
    commits = partial(re.findall, r"(?im)^commit:? ([0-9a-f]{40})")
    tools = {
        "status": (("git_status", {}), ("git_status", {})),
        "diff": (("git_diff", {}), ("git_diff_unstaged", {})),
        "log 10": (("git_log", {"limit": 10}), ("git_log", {"max_count": 10})),
        "log 100": (("git_log", {"limit": 100}), ("git_log", {"max_count": 100})),
        "show": (("git_show", {"revision": "HEAD"}), ("git_show", {"revision": "HEAD"})),
    }
    for job in jobs:
        (our_tool, our_arguments), (their_tool, their_arguments) = tools[job]
        sides = {
            "packhost": partial(ours.call, our_tool, repo=str(repo), **our_arguments),
            "mcp-server-git": partial(theirs.call, their_tool, repo_path=str(repo), **their_arguments),
        }
        answers = [run() for run in sides.values()]
        expected = changed if job in ("status", "diff") else [head]
        assert all(text in answer for text in expected for answer in answers), job
        assert commits(answers[0]) == commits(answers[1]), job
        compare(f"{label}: {job}", sides, rounds=6, calls=calls)


def main(scratch: Path, own: list[Path]) -> None:
    describe_machine()
    print(git(scratch, "--version").strip())
    roots = ", ".join(f"'{root}'" for root in [scratch, *own])
    with (
        packhost(scratch, f"[packs.git]\nroots = [{roots}]") as ours,
        Server([python_peer(PEER) / "mcp-server-git"]) as theirs,
    ):
        for repo in own:
            race(repo.name, repo, ours, theirs, ["status", "diff", "log 10", "show"], calls=10)
        for files, commits, calls in [] if own else [(50, 200, 20), (10_000, 5_000, 8)]:
            repo = scratch / f"{files}"
            names = build(repo, files, commits)
            edit(repo, names[:5])
            race(
                f"{files:,} files, 5 edited", repo, ours, theirs, ["status", "diff", "log 10", "log 100", "show"], calls
            )
            edit(repo, names[:1_000])
            race(f"{files:,} files, {min(files, 1_000):,} edited", repo, ours, theirs, ["status", "diff"], calls // 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), [Path(argument).resolve() for argument in sys.argv[1:]])
