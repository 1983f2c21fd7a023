"""Shows a person what is about to happen, and asks."""

import difflib
import sys

from packhost.calls import Json
from packhost.clients.masks import masked
from packhost.clients.table import Client
from packhost.config.edit import Changes, Document
from packhost.showing import visible


def show(text: str) -> None:
    print("\n".join(map(visible, text.split("\n"))), flush=True)


def confirm(question: str, yes: bool) -> bool:
    if yes:
        return True
    if not sys.stdin.isatty():
        print(f"{question} There is no terminal to ask at, so that was not done. Add --yes.", file=sys.stderr)
        return False
    print(f"{question} [y/N] ", end="", flush=True)
    if not (agreed := sys.stdin.readline().strip().lower() in ("y", "yes")):
        print("That was not done.")
    return agreed


def show_diff(document: Document, changes: Changes) -> None:
    """Of the changed entries alone, since the lines around them may hold anything."""
    document.changed(changes)  # What cannot be done is refused before it is offered.
    before, after = _excerpt(document, {keys: document.get(keys) for keys in changes}), _excerpt(document, changes)
    lines = difflib.unified_diff(before, after, str(document.file), str(document.file), lineterm="")
    show("\n".join(lines) + "\n")


def _excerpt(document: Document, values: Changes) -> list[str]:
    excerpt: Json = {}
    for (*parents, key), value in values.items():
        if value is not None:
            table = excerpt
            for parent in parents:
                table = table.setdefault(parent, {})
            table[key] = masked(value)
    return document.render(excerpt).splitlines() if excerpt else []


def change_client(client: Client, document: Document, changes: Changes, question: str, yes: bool) -> bool:
    """Offer a change to a client's file, and say whether it was made."""
    show_diff(document, changes)
    if not confirm(question, yes):
        return False
    if backup := document.save(changes).backup:
        print(f"The old file is kept as {backup}")
    print(f"Wrote {document.file}. Restart {client.title} to have it take effect.")
    return True
