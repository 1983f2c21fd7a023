"""A note's links, tags and headings. The parser decides what is prose, so code and maths hold none of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyromark
from pyromark import Options

from packhost_notes.syntax.frontmatter import FrontMatter, read_front_matter
from packhost_notes.syntax.html import addresses
from packhost_notes.syntax.tasks import CHECKBOX, ITEM, Task

MAX_TAG = 500
"""The length of the longest tag. Anything longer is data, and each of its slashes would make a tag."""

_QUERY_LANGUAGES = {"base", "query", "dataview", "dataviewjs", "tasks"}
_STRIDE = 256
_STARTS_A_CHARACTER = bytes(byte >> 6 != 2 for byte in range(256))
_OPTIONS = Options.ENABLE_WIKILINKS | Options.ENABLE_TABLES | Options.ENABLE_FOOTNOTES | Options.ENABLE_MATH
_ASCII_PUNCTUATION, _OTHER_PUNCTUATION = r"!-,.:-@\[-^`{-~", "\u2000-\u200b\u2010-\u206f、。〈-】！-／：-？"
_TAG = re.compile(rf"(?<![^\s*_~=>|])#([^\s{_ASCII_PUNCTUATION}{_OTHER_PUNCTUATION}]+)")
_WIKILINK_TARGET = re.compile(r"!?\[\[\s*+([^#|]*?)(?<!\s)\s*+(?:#|\\?\||\]\])")
_LABEL_BAR = re.compile(r"(\[\[[^\[\]|\n]*+)\|(?=[^\[\]\n]*+\]\])")
_DESTINATION = re.compile(r"[\s>]*(?:<(?P<angled>[^<>#\n]*)|(?P<bare>(?:\\.|[^\s#\\])*))")
_DEFINITION_LABEL = re.compile(r"\[(?:\\.|[^\\\]])*\]:")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_HEADING_MARKS = re.compile(r"\A#{1,6}(?!\S)|[ \t]#+\Z|\n *[=-]+\Z")


class NoteLink(NamedTuple):
    target: str
    """The file that it names, decoded, with no heading or label. Empty in a link within the note."""
    start: int
    end: int
    """The end of the target's text, which begins at `start`."""
    is_wikilink: bool
    in_single_quotes: bool = False
    """Whether the link is in a single-quoted YAML string, where an apostrophe is written twice."""


class Heading(NamedTuple):
    level: int
    title: str
    start: int
    end: int


class QueryBlock(NamedTuple):
    """The text of a code block that Obsidian or a plugin runs to list notes."""

    language: str
    start: int
    end: int


@dataclass(slots=True)
class Note:
    front: FrontMatter
    links: list[NoteLink] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    headings: list[Heading] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    queries: list[QueryBlock] = field(default_factory=list)

    @property
    def aliases(self) -> list[str]:
        return self.front.items("aliases") + self.front.items("alias")


class MarkdownSpan:
    """The Markdown from `start` to `end` of a text. The parser counts bytes; everything else counts characters."""

    def __init__(self, text: str, start: int, end: int | None = None) -> None:
        # The parser is not shown the bar before a wikilink's label, which in a table would end the cell.
        self.text, self.markdown = text, _LABEL_BAR.sub(lambda match: f"{match[1]}#", text[start:end])
        self._firsts = firsts = self.markdown.encode().translate(_STARTS_A_CHARACTER)
        counts = (firsts.count(1, byte, byte + _STRIDE) for byte in range(0, len(firsts), _STRIDE))
        self._milestones = list(accumulate(counts, initial=start))

    def events(self) -> Iterator[tuple[Any, Any]]:
        return pyromark.events_with_range(self.markdown, options=_OPTIONS)

    def locate(self, span: Any) -> tuple[int, int]:
        return self._seek(span["start"]), self._seek(span["end"])

    def _seek(self, byte: int) -> int:
        return self._milestones[byte // _STRIDE] + self._firsts.count(1, byte - byte % _STRIDE, byte)


def parse(text: str) -> Note:
    front = read_front_matter(text)
    note = Note(front)
    for item in front.items("tags") + front.items("tag"):
        note.tags += re.findall(r"[^\s,#]+", item)
    # Line by line, so that links in broken YAML are found too, and indentation is not taken for code.
    for line in re.compile(r"\S.*").finditer(text, front.start, front.end):
        if "[" in line[0]:
            _scan(MarkdownSpan(text, *line.span()), found := Note(front))
            note.links += (_unquoted(link, text) for link in found.links)
    _scan(MarkdownSpan(text, front.body_start), note)
    note.tags = [tag for tag in note.tags if len(tag) <= MAX_TAG]
    note.links.sort(key=lambda link: link.start)
    return note


def _unquoted(link: NoteLink, text: str) -> NoteLink:
    if not text.endswith(("'[[", "'![["), 0, link.start):
        return link
    return link._replace(target=link.target.replace("''", "'"), in_single_quotes=True)


def _scan(source: MarkdownSpan, note: Note) -> None:
    in_code, has_tasks = False, CHECKBOX.search(source.markdown)
    previous: Any = None
    open_links: list[Any] = []
    for event, span in source.events():
        # Indexing a vault spends its time in this loop, where `match` would take three times as long.
        kind, value = event.popitem() if isinstance(event, dict) else (event, "")
        if kind == "Text":
            if "#" in value and not in_code and not open_links:
                note.tags += _tags(source.text, *source.locate(span))
        elif kind == "Start" and isinstance(value, dict):
            element, details = value.popitem()
            in_code = element == "CodeBlock"
            if element in ("Link", "Image"):
                open_links.append((details, span))
            else:
                _add_block(note, source, element, details, span)
        elif has_tasks and kind == "Start" and value == "Item":
            note.tasks += _task(source.text, *source.locate(span), note.tasks)
        elif kind == "InlineHtml" or (kind == "Start" and value == "HtmlBlock"):
            note.links += _html_links(source.text, *source.locate(span))
        elif kind == "End":
            in_code = False
            if value in ("Link", "Image"):
                details, opening = open_links.pop()
                label_end = span["start"] if previous is opening else previous["end"]
                note.links += _link(source, details, span, label_end)
        previous = span
    note.links += _definitions(source)


def _add_block(note: Note, source: MarkdownSpan, element: str, details: Any, span: Any) -> None:
    if element == "Heading":
        note.headings += _heading(source.text, *source.locate(span), int(details["level"][1]))
    elif element == "CodeBlock" and isinstance(details, dict) and details["Fenced"].strip() in _QUERY_LANGUAGES:
        note.queries.append(_query(source.text, *source.locate(span), details["Fenced"].strip()))


def _tags(text: str, start: int, end: int) -> Iterator[str]:
    # A tag may run past `end`, since the parser breaks text at each underscore.
    while (start := text.find("#", start, end)) >= 0:
        if (match := _TAG.match(text, start)) and not match[1].isdigit():
            yield match[1]
        start += 1


def _query(text: str, start: int, end: int, language: str) -> QueryBlock:
    first, last = text.find("\n", start, end) + 1 or end, text.rfind("\n", start, end) + 1
    is_closed = last >= first and text[last:end].rstrip().endswith(("```", "~~~"))
    return QueryBlock(language, first, last if is_closed else end)


def _task(text: str, start: int, end: int, earlier: list[Task]) -> list[Task]:
    if not (item := ITEM.match(text, start, end)):
        return []
    line, position = earlier[-1][:2] if earlier else (1, 0)
    mark = item.start("mark")
    return [Task(line + text.count("\n", position, mark), mark, item["mark"], item["text"].rstrip())]


def _heading(text: str, start: int, end: int, level: int) -> Iterator[Heading]:
    line_start = text.rfind("\n", 0, start) + 1
    if text[line_start:start] in ("", " ", "  ", "   "):  # One in a quote or a list starts no section.
        yield Heading(level, _HEADING_MARKS.sub("", text[start:end].strip()).strip(), line_start, end)


def _link(source: MarkdownSpan, details: Any, span: Any, label_end: int) -> Iterator[NoteLink]:
    if "WikiLink" in details["link_type"]:
        if (match := _WIKILINK_TARGET.match(source.text, *source.locate(span))) and "\n" not in match[1]:
            yield NoteLink(match[1], *match.span(1), is_wikilink=True)
    elif details["link_type"] == "Inline" and not _URL.match(details["dest_url"]):
        start, end = source.locate({"start": label_end, "end": span["end"]})
        yield from _destination(source.text, source.text.index("](", start) + 2, end - 1, details["dest_url"])


def _html_links(text: str, start: int, end: int) -> Iterator[NoteLink]:
    for url, first, last in addresses(text, start, end):
        if not _URL.match(url.strip()):
            yield NoteLink(unquote(url), first, last, is_wikilink=False)


def _definitions(source: MarkdownSpan) -> Iterator[NoteLink]:
    """Yield the targets of reference links, which are written apart as `[name]: target`."""
    if "]:" in source.markdown:
        for definition in pyromark.reference_definitions(source.markdown, options=_OPTIONS).values():
            start, end = source.locate(definition["span"])
            if not _URL.match(definition["dest"]) and (label := _DEFINITION_LABEL.search(source.text, start, end)):
                yield from _destination(source.text, label.end(), end, definition["dest"])


def _destination(text: str, start: int, end: int, url: str) -> Iterator[NoteLink]:
    if match := _DESTINATION.match(text, start, end):
        yield NoteLink(unquote(url.partition("#")[0]), *match.span(match.lastgroup or 0), is_wikilink=False)
