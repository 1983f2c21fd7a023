"""The notes pack against mcpvault, on 5,000 notes.

`--wide` times the pack alone on 50,000. `--vault FOLDER` times the first index of a real vault, which it only reads.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, count
from pathlib import Path

from bench.harness import Server, compare, describe_machine, node_peer, packhost

USUAL, WIDE = 5000, 50_000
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
    """Notes of about 5 kB, with as much markup as real ones, and words as unevenly used as a language's."""
    chance, weights = random.Random(1), list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))

    def words(least: int, most: int) -> str:
        return " ".join(chance.choices(WORDS, cum_weights=weights, k=chance.randint(least, most)))

    def section(part: int) -> str:
        items = "".join(f"- **{words(1, 2)}**: {words(2, 9)} `{words(1, 1)}`\n" for _ in range(chance.randint(1, 7)))
        ending = [
            f"- [ ] {words(3, 8)}\n",
            f"| Name | Value |\n|---|---|\n| {words(1, 3)} | {words(2, 6)} |\n",
            f"```sh\n{words(5, 20)}\n```\n",
            f"> “{words(5, 20)}” — [café](https://example.com/{part})\n",
        ][part]
        return f"\n## Part {part}\n\n{words(20, 220)} [[Note {chance.randrange(size)}]]\n\n{items}\n{ending}"

    for number in range(size):
        text = f"---\ntags: [topic/{number % 30}]\nstatus: open\n---\n# Note {number}\n"
        text += "".join(map(section, range(4)))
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
        "search: the four commonest as a rare phrase": ("Note", "search", {"query": f'"{" ".join(WORDS[:4])}"'}),
        "search: the four commonest words": ("Note", "search", {"query": " ".join(WORDS[:4])}),
        "search: a word in every note's headings": ("Note", "search", {"query": "part"}),
        "search: a common word, by tag": ("Note", "search", {"query": WORDS[0], "tag": "topic/7"}),
        "backlinks": (id_of(7), "links", {"id": id_of(1)}),
        "broken links": ("No link is broken", "links", {}),
        "list": (id_of(0), "list", {}),
        "list by property": (id_of(0), "list", {"property": "status=open"}),
        "list by recent change": ("Note", "list", {"days": 1}),
        "tasks": ("[ ]", "tasks", {}),
        "tasks by tag": ("[ ]", "tasks", {"tag": "topic/7"}),
        "property names": ("status", "properties", {}),
        "outline": ("## Part 3", "read", {"id": id_of(7), "outline": True}),
    }
    for job, (wanted, tool, arguments) in jobs.items():
        compare(job, {"packhost": partial(expect, wanted, ours, f"notes_{tool}", **arguments)}, rounds=2, calls=3)
    numbers = count()

    def add_and_find() -> None:
        id = f"new {next(numbers)}/loquat"
        ours.call("notes_add", id=id, content="")
        expect(id, ours, "notes_search", query="loquat")

    def mistype() -> None:
        reply = ours.request("tools/call", name="notes_edit", arguments={"id": "area 7/Ntoe 4007", "append": "x"})
        assert id_of(4007) in reply["content"][0]["text"], reply

    changes = {
        "add in a new folder, then search": add_and_find,
        "append": partial(expect, "Changed", ours, "notes_edit", id=id_of(2), append="x"),
        "daily": partial(expect, "undo", ours, "notes_daily", append="x"),
        "a suggestion for a mistyped id": mistype,
    }
    for job, run in changes.items():
        compare(job, {"packhost": run}, rounds=2, calls=3)
    once("an outside change shows after", partial(await_outside_change, ours, vault))
    once("move", partial(ours.call, "notes_move", id=id_of(1), to="Moved"))
    expect("[[Moved]]", ours, "notes_read", id=id_of(7))
    once("delete", partial(expect, "still links", ours, "notes_delete", id="Moved"))
    once("undo", partial(expect, "Undid", ours, "notes_undo"))


def serve(scratch: Path, vault: Path) -> Server:
    return packhost(scratch, f"[packs.notes]\nvault = {json.dumps(str(vault))}")


def time_starts(scratch: Path, vault: Path, query: str) -> None:
    for job in ("first search, with indexing", "first search after a restart"):
        with serve(scratch, vault) as ours:
            ours.request("ping")  # The host's own launch is timed elsewhere.
            once(job, partial(expect, query, ours, "notes_search", query=query))
            print(f"{'memory after that':<44} packhost {ours.megabytes():.0f} MB", flush=True)


def time_generated(scratch: Path, size: int) -> None:
    make_vault(vault := scratch / "vault", size)
    time_starts(scratch, vault, "quince")
    with ExitStack() as servers:
        ours, theirs = servers.enter_context(serve(scratch, vault)), None
        if size == USUAL:
            peer = shutil.which("mcpvault", path=node_peer("@bitbonsai/mcpvault@0.16.0"))
            theirs = servers.enter_context(Server([peer, vault]))
        time_both(ours, theirs)
        time_alone(ours, vault)


def time_real(scratch: Path, vault: Path) -> None:
    def notes() -> dict[Path, bytes]:
        return {file: file.read_bytes() for file in vault.rglob("*.md")}

    before = notes()
    print(f"{len(before):,} notes, {sum(map(len, before.values())) / 1e6:.0f} MB")
    time_starts(scratch, vault, "the")
    assert notes() == before


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--vault", type=Path)
    options = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        if options.vault:
            time_real(Path(folder), options.vault.resolve())
        else:
            time_generated(Path(folder), WIDE if options.wide else USUAL)
