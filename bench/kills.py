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
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from bench.harness import Server, describe_machine, packhost

CONFIG = '[packs.fs]\nuse = "filesystem"\nroots = ["root"]'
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
            host.call("fs_undo")
            [process] = psutil.Process().children()
            threading.Timer(self.chance.uniform(0, 0.15), process.kill).start()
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


def main(scratch: Path, kills: int) -> None:
    (scratch / "root").mkdir()
    trial = Trial(scratch, random.Random(0))
    for _ in range(kills):
        trial.kill_once()
    with packhost(scratch, CONFIG) as host:
        trial.recover(host)
    for tool in sorted({tool for tool, _ in trial.outcomes}):
        print(f"{tool:<8} left the old tree {trial.outcomes[tool, False]} times, the new {trial.outcomes[tool, True]}")
    print(f"{kills} kills, no file damaged")


if __name__ == "__main__":
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve(), 200 if "--wide" in sys.argv else 40)
