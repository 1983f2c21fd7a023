"""Kills a real host while it changes files, and checks every byte: `python -m bench.kills`, or `--wide` for 200 kills.

After each kill the tree must be as it was before the call in flight or after it. The next host must clear up, and
must be able to undo that call if it landed.
"""

import json
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from bench.harness import Server, describe_machine, packhost

CONFIG = '[packs.fs]\nuse = "filesystem"\nroots = ["root"]'
TRIALS = 4
Tree = dict[str, str]


@dataclass
class Trial:
    scratch: Path
    chance: random.Random
    tree: Tree = field(default_factory=dict)
    """What the answered calls have left."""
    undoable: list[tuple[str, Tree]] = field(default_factory=list)
    unanswered_change: bool = False
    outcomes: Counter = field(default_factory=Counter)

    def on_disk(self, pattern: str = "*.txt") -> Tree:
        return {file.name: file.read_text("utf-8") for file in (self.scratch / "root").glob(pattern)}

    def next_call(self) -> tuple[str, dict, Tree]:
        """A tool, its arguments, and the tree that it should leave."""
        word = f"{self.chance.getrandbits(64):x}"
        text = f"{word} über\n" * self.chance.choice([1, 100, 10_000])
        if len(self.tree) < 3:
            return "write", {"path": f"{word}.txt", "content": text}, self.tree | {f"{word}.txt": text}
        name = self.chance.choice(sorted(self.tree))
        old, others = self.tree[name], {other: held for other, held in self.tree.items() if other != name}
        edit = {"old": old[:8], "new": word, "all": True}
        calls = [
            ("write", {"path": name, "content": text}, others | {name: text}),
            ("write", {"path": name, "content": text, "append": True}, others | {name: old + text}),
            ("edit", {"path": name, "edits": [edit]}, others | {name: old.replace(old[:8], word)}),
            ("move", {"source": name, "destination": f"{word}.txt"}, others | {f"{word}.txt": old}),
            ("delete", {"path": name}, others),
            *(("undo", {"id": id}, before) for id, before in self.undoable[-1:]),
        ]
        return self.chance.choice(calls)

    def recover(self, host: Server) -> None:
        newest = host.call("fs_history").split()[0]
        if self.unanswered_change:
            host.call("fs_undo", id=newest)
        assert self.on_disk("*") == self.tree, "Something was left behind, or not undone."

    def kill_once(self) -> None:
        with packhost(self.scratch, CONFIG) as host:
            self.recover(host)
            host.call("fs_write", path="warm", content="é")  # So that no kill is spent on an import.
            start = time.perf_counter()
            host.call("fs_undo")
            # Within the next twenty calls or so, however fast the machine is.
            delay = self.chance.uniform(0, 40 * (time.perf_counter() - start))
            [process] = psutil.Process().children()
            threading.Timer(delay, process.kill).start()
            while True:
                tool, arguments, after = self.next_call()
                try:
                    answer = host.call(f"fs_{tool}", **arguments)
                except (json.JSONDecodeError, OSError):
                    break
                if tool == "undo":
                    self.undoable.pop()
                else:
                    self.undoable = [*self.undoable[-20:], (re.search(r"Undo id: (\w+)", answer)[1], self.tree)]
                self.tree = after
        found = self.on_disk()
        assert found in (self.tree, after), f"A kill during {tool} damaged a file."
        landed = found != self.tree
        self.outcomes[tool, landed] += 1
        self.unanswered_change = landed and tool != "undo"
        if landed and tool == "undo":
            self.undoable.pop()
            self.tree = after


def run_trial(seed: int, kills: int) -> Counter:
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder).resolve(), random.Random(seed))
        (trial.scratch / "root").mkdir()
        for _ in range(kills):
            trial.kill_once()
        with packhost(trial.scratch, CONFIG) as host:
            trial.recover(host)
    return trial.outcomes


def main(kills: int) -> None:
    describe_machine()
    with ProcessPoolExecutor(TRIALS) as pool:
        outcomes = sum(pool.map(run_trial, range(TRIALS), [kills // TRIALS] * TRIALS), Counter())
    for tool in sorted({tool for tool, _ in outcomes}):
        print(f"{tool:<8} left the old tree {outcomes[tool, False]} times, and the new {outcomes[tool, True]}")
    print(f"{outcomes.total()} kills, no file damaged")


if __name__ == "__main__":
    main(200 if "--wide" in sys.argv else 40)
