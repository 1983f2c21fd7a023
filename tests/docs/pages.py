"""Reads the examples out of a page of the docs."""

import re
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).parents[2]

_BLOCK = re.compile(r"^```(?P<language>\w+)\n(?P<text>.*?)^```$", re.M | re.S)
_EXAMPLE = re.compile(r"\]\(([./]+/examples/[^)]+\.\w+)\)")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: Path | None
    """The last file in examples/ that the page links to before the block."""


def page_text(page):
    return (PROJECT / "docs" / page).read_text(encoding="utf-8")


def examples_in(text, page):
    """The files in examples/ that this part of a page links to."""
    return [((PROJECT / "docs" / page).parent / link).resolve() for link in _EXAMPLE.findall(text)]


def blocks(page):
    text = page_text(page)
    return [
        Block(found["language"], found["text"], next(reversed(examples_in(text[: found.start()], page)), None))
        for found in _BLOCK.finditer(text)
    ]
