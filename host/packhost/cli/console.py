"""Talking to the user: messages, tables and yes-or-no questions."""

import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from packhost.escape import escape_unseen


def show(*texts: str) -> None:
    for text in texts:
        print("\n".join(map(escape_unseen, text.split("\n"))), flush=True)


def show_progress(text: str) -> None:
    print("\n".join(map(escape_unseen, text.split("\n"))), file=sys.stderr, flush=True)


def confirm(question: str, yes: bool, diff: str = "") -> bool:
    if diff:
        show(diff)
    if yes:
        return True
    if not sys.stdin.isatty():
        print(f"{question} There is no terminal to ask at, so that was not done. Add --yes.", file=sys.stderr)
        return False
    print(f"{question} [y/N] ", end="", flush=True)
    if not (agreed := sys.stdin.readline().strip().lower() in ("y", "yes")):
        print("That was not done.")
    return agreed


@dataclass(frozen=True)
class TerminalPrompter:
    yes: bool

    def show(self, *texts: str) -> None:
        show(*texts)

    def progress(self, text: str) -> None:
        show_progress(text)

    def confirm(self, question: str, diff: str = "") -> bool:
        return confirm(question, self.yes, diff)


def format_table(heading: Sequence[str], rows: Sequence[Sequence[str]], columns: int | None = None) -> str:
    """Lay rows out as aligned text. If `columns` gives the terminal's width, each row's last cell is cut to fit."""
    table = [heading, *rows]
    widths = [max(len(row[column]) for row in table) + 2 for column in range(len(heading) - 1)]
    if columns:
        room = max(columns - sum(widths), 30)
        table = [(*cells, textwrap.shorten(last, room, placeholder="…")) for *cells, last in table]
    return "\n".join("".join(map(str.ljust, row, [*widths, 0])).rstrip() for row in table)
