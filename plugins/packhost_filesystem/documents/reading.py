"""Turns a part of a document into a reply."""

import base64
import time
from collections.abc import Callable
from contextlib import closing
from typing import BinaryIO

from mcp.types import ImageContent

from packhost import PackhostError
from packhost.paging import fitting, plural, size_of
from packhost_filesystem.documents.cache import TextCache
from packhost_filesystem.excerpts import Span

MAX_IMAGES = 4
MAX_CACHED_CHARACTERS = 8_000_000

Reply = tuple[str, list[ImageContent], list[str]]
"""The text, the images, and notes on what was left out."""

# These formats are parsed whole, whichever part is read.
_documents = TextCache[str](len, MAX_CACHED_CHARACTERS)
_decks = TextCache[list[str]](lambda slides: sum(map(len, slides)), MAX_CACHED_CHARACTERS)


def word_text(file: BinaryIO) -> str:
    from packhost_filesystem.documents.word import markdown

    return _documents.get(file, markdown)


def read_pdf(file: BinaryIO, span: Span, room: int, seconds: float, *, draw: bool = True) -> Reply:
    """Read a PDF's pages. With `draw`, a scanned page comes as an image."""
    from packhost_filesystem.documents.pdf import Pdf

    deadline = time.monotonic() + seconds
    scans: list[int] = []

    def page(number: int) -> str:
        text, is_scan = pdf.read(number)
        if not is_scan:
            return text
        scans.append(number)
        remark = f"It is image {len(scans)} of this reply." if draw else "Use read to see it."
        return f"{text}\n(The page is a scan or a picture. {remark})".lstrip()

    def must_stop() -> bool:
        return time.monotonic() > deadline or (draw and len(scans) >= MAX_IMAGES)

    with closing(Pdf(file)) as pdf:
        text, last, notes = _read_pages("page", pdf.length, page, span, room, must_stop)
        drawn = [pdf.draw(number) for number in scans if draw and number <= last]
    return text, [ImageContent(data=base64.b64encode(data).decode(), mime_type="image/jpeg") for data in drawn], notes


def read_slides(file: BinaryIO, span: Span, room: int) -> Reply:
    from packhost_filesystem.documents.slides import slides

    if not (every := _decks.get(file, slides)):
        return "", [], ["The presentation has no slides."]
    text, _, notes = _read_pages("slide", len(every), lambda number: every[number - 1], span, room, lambda: False)
    return text, [], notes


def _read_pages(
    unit: str, count: int, text_of: Callable[[int], str], span: Span, room: int, must_stop: Callable[[], bool]
) -> tuple[str, int, list[str]]:
    """Return the text of the pages or slides that fit, the number of the last, and notes on what was left out."""
    first = max(1, count - span.tail + 1) if span.tail else span.start
    if first > count:
        raise PackhostError(f"There is no {unit} {first}: the file has {plural(count, unit)}.")
    text, used, last = "", 0, min(span.end or count, count)
    for number in range(first, last + 1):
        skipped = span.column - 1 if number == first else 0
        words = text_of(number)[skipped:] or "(No text.)"
        shown = fitting(words, room)
        section = f"[{unit.title()} {number} of {count}]\n{shown}\n"
        if (used := used + size_of(section)) > room and text:
            return text, number - 1, [f"Go on with start={number}."]
        text += section
        if shown != words:
            return text, number, [f"The {unit} is cut. Go on with start={number}, column={skipped + len(shown) + 1}."]
        if number < last and must_stop():
            return text, number, [f"Go on with start={number + 1}."]
    return text, last, []
