"""The notes pack against mcpvault: `python -m bench.notes [NOTES]`. Past 5,000 notes, the pack is timed alone."""

import json
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, count
from pathlib import Path

from bench.harness import Server, compare, describe_machine, node_peer, packhost

MAX_FOR_PEER = 5000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
WORDS = random.Random(0).sample([a + b + c for a in SYLLABLES for b in SYLLABLES for c in ["", *SYLLABLES]], 30_000)
QUERIES = {
    "a word in one note": "quince",
    "a word in 1% of notes": WORDS[3000],
    "a word in every note": WORDS[0],
    "three common words": " ".join(WORDS[20:23]),
    "a Chinese word": "部署",
}


def id_of(number: int) -> str:
    return f"area {number % 50}/Note {number}"


def make_vault(vault: Path, size: int) -> None:
    """Notes of about 2.5 kB, with front matter, tags, links and words as unevenly used as a language's."""
    chance, weights = random.Random(1), list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    for number in range(size):
        text = f"---\ntags: [topic/{number % 30}]\nstatus: open\n---\n# Note {number}\n"
        for section in range(4):
            prose = " ".join(chance.choices(WORDS, cum_weights=weights, k=chance.randint(20, 130)))
            text += f"\n## Part {section}\n\n{prose} [[Note {chance.randrange(size)}]]\n"
        text += "\n今天讨论了部署方案\n" * (number % 20 == 0) + "\nquince [[Note 1]]\n" * (number == 7)
        file = vault / f"{id_of(number)}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


def expect(wanted: str, server: Server, tool: str, /, **arguments) -> None:
    reply = server.call(tool, **arguments)
    assert wanted in reply, reply


def once(job: str, run: Callable[[], object]) -> None:
    start = time.perf_counter()
    run()
    print(f"{job:<44} packhost {time.perf_counter() - start:.2f} s", flush=True)


def await_outside_change(server: Server, vault: Path) -> None:
    (vault / "outside.md").write_text("medlar")
    deadline = time.monotonic() + 5
    while "outside" not in server.call("notes_search", query="medlar"):
        assert time.monotonic() < deadline


def time_both(ours: Server, theirs: Server | None) -> None:
    def side_by_side(job: str, our_call: Callable, their_call: Callable, calls: int) -> None:
        compare(job, {"packhost": our_call} | ({"mcpvault": their_call} if theirs else {}), rounds=3, calls=calls)

    for job, query in QUERIES.items():
        wanted = "Note" if " " in query else query
        our_call = partial(expect, wanted, ours, "notes_search", query=query)
        their_call = partial(expect, wanted, theirs, "search_notes", query=query, limit=10)
        side_by_side(f"search: {job}", our_call, their_call, 3)
    our_call = partial(expect, "quince", ours, "notes_read", id=id_of(7))
    side_by_side("read", our_call, partial(expect, "quince", theirs, "read_note", path=f"{id_of(7)}.md"), 100)
    our_call = partial(expect, "topic/7", ours, "notes_tags")
    side_by_side("tags", our_call, partial(expect, "topic/7", theirs, "list_all_tags"), 1)
    numbers = count()
    side_by_side(
        "set a property",
        lambda: ours.call("notes_set_properties", id=id_of(2), values={"n": next(numbers)}),
        lambda: theirs.call("update_frontmatter", path=f"{id_of(3)}.md", frontmatter={"n": next(numbers)}),
        20,
    )


def time_alone(ours: Server, vault: Path) -> None:
    jobs = {
        "search: the two commonest words as a phrase": ("Note", "search", {"query": f'"{WORDS[0]} {WORDS[1]}"'}),
        "search: a common word, by tag": ("Note", "search", {"query": WORDS[0], "tag": "topic/7"}),
        "backlinks": (id_of(7), "links", {"id": id_of(1)}),
    }
    for job, (wanted, tool, arguments) in jobs.items():
        compare(job, {"packhost": partial(expect, wanted, ours, f"notes_{tool}", **arguments)}, rounds=3, calls=5)
    once("an outside change shows after", partial(await_outside_change, ours, vault))
    once("move", partial(ours.call, "notes_move", id=id_of(1), to="Moved"))
    expect("[[Moved]]", ours, "notes_read", id=id_of(7))


def main(scratch: Path, size: int) -> None:
    describe_machine()
    vault = scratch / "vault"
    make_vault(vault, size)
    start = partial(packhost, scratch, f"[packs.notes]\nvault = {json.dumps(str(vault))}")
    for job in (f"first search of {size:,} notes, with indexing", "first search after a restart"):
        with start() as ours:
            once(job, partial(expect, id_of(7), ours, "notes_search", query="quince"))
    with ExitStack() as servers:
        ours, theirs = servers.enter_context(start()), None
        if size <= MAX_FOR_PEER:
            peer = shutil.which("mcpvault", path=node_peer("@bitbonsai/mcpvault@0.16.0"))
            theirs = servers.enter_context(Server([peer, vault]))
        time_both(ours, theirs)
        time_alone(ours, vault)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else MAX_FOR_PEER)
