"""The git pack against mcp-server-git: `python -m bench.git`, or `python -m bench.git REPO` on one of your own.

With `--wide`, every tool is timed once on 10,000 and 100,000 files, or on a scratch clone of each REPO.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.harness import Server, compare, describe_machine, packhost, python_peer

PEER = "mcp-server-git==2026.10.19"
WORDS = ["alpha", "return", "value", "index", "result", "self", "error", "path", "name", "for", "in", "if"]


def git(repo: Path, *arguments: str, input: bytes = b"") -> str:
    return subprocess.run(["git", *arguments], cwd=repo, input=input, capture_output=True, check=True).stdout.decode()


def build(repo: Path, files: int, commits: int, lines: int = 40) -> list[str]:
    """A history whose first commit adds all the files, and whose others change three each."""
    dice = random.Random(files)
    names = [f"src/part{number % 97}/module{number}.py" for number in range(files)]
    stream = []
    for number in range(commits):
        message = f"Change number {number}\n\nWhy it was made.\n"
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.com> {1_700_000_000 + number * 60} +0000\n")
        stream.append(f"data {len(message)}\n{message}")
        for name in dice.sample(names, 3) if number else names:
            text = "".join(" ".join(dice.choices(WORDS, k=6)) + "\n" for _ in range(lines))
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


def tour(ours: Server, repo: Path) -> dict[str, float]:
    """The seconds that each tool takes, with a tenth of the files edited and a tenth of the history to pull."""
    seconds = {}

    def step(label: str, expected: str, **arguments) -> None:
        start = time.perf_counter()
        answer = ours.call(f"git_{label.split()[0]}", repo=str(repo), **arguments)
        seconds[label] = time.perf_counter() - start
        assert expected in answer, (label, answer)

    for key, value in {"user.name": "A", "user.email": "a@example.com", "gc.auto": "0"}.items():
        git(repo, "config", key, value)
    history = git(repo, "rev-list", "--first-parent", "HEAD").split()
    main, old = git(repo, "branch", "--show-current").strip(), history[len(history) // 10]
    files = [entry.split("\t") for entry in git(repo, "ls-files", "--stage", "-z").split("\0")[:-1]]
    names = [name for entry, name in files if entry.startswith("100") and name.endswith((".py", ".c", ".sh"))][::10]
    step("log", history[0])
    step("log of a path", "commit", paths=names[:1])
    step("log for absent text", "No commits", text="no such words")
    step("blame", "1\t", path=names[0])
    step("refs", main)
    step("refs that hold a commit", "", kind="tags", contains=old)
    step("show of a file", "", revision=f"HEAD:{names[0]}")
    step("diff of old history", "diff --git", revision=f"{old}..HEAD")
    edit(repo, names)
    step("status", names[0])
    step("diff", names[0])
    step("stash", "Saved")
    step("stash pop", "Applied", action="pop")
    step("restore", names[0], paths=["."])
    edit(repo, names)
    step("switch to a new branch", "topic", target="topic", create=True)
    step("add", names[0], paths=["."])
    step("commit", "Edit", message="Edit")
    step("show", names[0], revision="HEAD")
    step("tag", "Created", name="edited")
    step("branch", "Created", name="behind", at=old)
    step("switch", main, target=main)
    git(repo, "commit", "--allow-empty", "-m", "Diverge")
    step("integrate by cherry-pick", "Edit", action="cherry-pick", revision="topic")
    step("integrate by revert", "Revert", action="revert", revision="HEAD")
    step("integrate by merge", "Merge made", action="merge", revision="topic")
    git(repo, "switch", "topic")
    step("integrate by rebase", "Successfully", action="rebase", revision=f"{main}~3")
    git(repo, "switch", "behind")
    git(repo, "remote", "add", "itself", ".")
    step("fetch", "topic", remote="itself")
    git(repo, "branch", f"--set-upstream-to=itself/{main}")
    step("pull", "Fast-forward")
    step("push", "up-to-date", remote="itself", name="topic")
    return seconds


def wide(scratch: Path, own: list[Path]) -> None:
    repos = [scratch / name for name in [repo.name for repo in own] or ["10000", "100000"]]
    for source, repo in zip(own, repos, strict=False):
        git(scratch, "clone", "--shared", str(source), str(repo))
    for repo in [] if own else repos:
        build(repo, int(repo.name), commits=500, lines=4)
    print_tours(scratch, repos)


def print_tours(scratch: Path, repos: list[Path]) -> None:
    with packhost(scratch, f"[packs.git]\nroots = ['{scratch}']\npush = true") as ours:
        ours.call("git_status", repo=str(repos[0]))  # Loads the pack.
        tours = [tour(ours, repo) for repo in repos]
    print(f"{'':<28}", *(f"{repo.name:>13}" for repo in repos))
    for label in tours[0]:
        print(f"{label:<28}", *(f"{seconds[label] * 1000:>10,.0f} ms" for seconds in tours))


def against_peer(scratch: Path, own: list[Path]) -> None:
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
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        print(git(Path(folder), "--version").strip())
        run = wide if "--wide" in sys.argv else against_peer
        run(Path(folder), [Path(argument).resolve() for argument in sys.argv[1:] if argument != "--wide"])
