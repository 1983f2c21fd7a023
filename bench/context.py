"""What ten everyday tasks cost in a model's context, on our packs and on the peers: `python -m bench.context`.

A task costs the names and arguments of its calls and the text of their replies. Every server's tool definitions and
instructions come on top, once for each conversation. Both sides have their default settings.
"""

import argparse
import json
import shutil
import statistics
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench import browser, git
from bench.context_chat import Chat, definitions_of, size_of
from bench.context_material import make_project, make_vault, publish
from bench.context_tasks import TASKS
from bench.harness import PACKHOST, Server, configure, node_peer, python_peer, report
from examples.main_job import CONFIG
from tests.plugins.browser.site import LOOPBACK_ONLY, Site


def start_ours(folder: Path) -> dict[str, Server]:
    option, environment = configure(folder, f'{CONFIG}browser_args = ["{LOOPBACK_ONLY}"]')
    return {"": Server([*PACKHOST, "serve", *option], env=environment, cwd=folder / "project")}


def start_theirs(folder: Path) -> dict[str, Server]:
    files = shutil.which("mcp-server-filesystem", path=node_peer("@modelcontextprotocol/server-filesystem@2026.8.31"))
    vault = shutil.which("mcpvault", path=node_peer("@bitbonsai/mcpvault@0.16.0"))
    return {
        "fs": Server([files, folder / "project"]),
        "git": Server([python_peer(git.PEER) / "mcp-server-git"], cwd=folder / "project"),
        "vault": Server([vault, folder / "notes"]),
        "browser": browser.Theirs(folder).server,
    }


def converse(start: Callable[[Path], dict[str, Server]], script: str, site: Site) -> tuple[int, list[Chat]]:
    """Do every task on one side, in a folder of its own. Return the bytes of its definitions, and the chats."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        folder = Path(scratch).resolve()
        make_project(folder / "project")
        make_vault(folder / "notes")
        servers, chats = {name: running.enter_context(server) for name, server in start(folder).items()}, []
        for task in TASKS:
            chats.append(chat := Chat(task.request.format(site=site.url), servers))
            getattr(task, script)(chat)
            assert task.is_done(chat.shown, folder), f"{task.name}, {script}: {chat.shown[-3000:]}"
        return sum(map(definitions_of, servers.values())), chats


def print_calls(chats: list[Chat]) -> None:
    for chat in chats:
        print(f"\n# {chat.request}")
        for tool, arguments, reply in chat.calls:
            print(f"\n> {tool} {json.dumps(arguments)} ({size_of(arguments):,} + {size_of(reply):,} bytes)\n{reply}")


def print_costs(our_definitions: int, ours: list[Chat], their_definitions: int, theirs: list[Chat]) -> None:
    print(f"{'':<32}{'calls':^14}{'bytes':^26}{'with definitions':^26}")
    print(f"{'':<32}{'ours':>7}{'peers':>7}" + f"{'ours':>9}{'peers':>9}{'share':>8}" * 2)
    for task, our, their in zip(TASKS, ours, theirs, strict=True):
        sizes = [(our.size, their.size), (our.size + our_definitions, their.size + their_definitions)]
        cells = "".join(f"{mine:>9,}{peers:>9,}{mine / peers:>8.0%}" for mine, peers in sizes)
        print(f"{task.name:<32}{len(our.calls):>7}{len(their.calls):>7}{cells}")
    pairs = [(our.size, their.size) for our, their in zip(ours, theirs, strict=True)]
    print(
        f"\nThe median task costs {statistics.median(our / their for our, their in pairs):.0%} of the peers' bytes.\n"
    )

    def total(job: str, conversations: int, tasks: list[tuple[int, int]]) -> None:
        mine = conversations * our_definitions + sum(our for our, _ in tasks)
        peers = conversations * their_definitions + sum(their for _, their in tasks)
        report(job, {"packhost": mine, "peers": peers}, "bytes")

    calls = [sum(len(chat.calls) for chat in chats) for chats in (ours, theirs)]
    report("ten tasks, calls", dict(zip(("packhost", "peers"), calls, strict=True)), "calls")
    total("definitions and instructions", 1, [])
    total("ten tasks, without definitions", 0, pairs)
    total("ten tasks in one conversation", 1, pairs)
    total("ten tasks, a conversation for each", len(pairs), pairs)
    # One task can decide a sum, so show how much hangs on it.
    total("one conversation, without our best task", 1, sorted(pairs, key=lambda pair: pair[1] - pair[0])[:-1])


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.context", description=__doc__)
    parser.add_argument("--calls", action="store_true", help="also print every call and its reply")
    options = parser.parse_args()
    with Site() as site:
        publish(site)
        ours, theirs = converse(start_ours, "with_ours", site), converse(start_theirs, "with_theirs", site)
    if options.calls:
        print_calls(ours[1] + theirs[1])
    print_costs(*ours, *theirs)


if __name__ == "__main__":
    main()
