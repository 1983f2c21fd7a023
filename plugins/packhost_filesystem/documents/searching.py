"""Gives a document's text to a search, and keeps it for the next one."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import BinaryIO

from packhost.paging import plural
from packhost_filesystem.documents import Format, parsing
from packhost_filesystem.documents.cache import TextCache

MAX_CACHED_BYTES = 64_000_000


@dataclass(frozen=True, slots=True)
class Transcript:
    data: bytes
    """The text in UTF-8."""
    places: list[str]
    """Where each line is, such as "page 3", or nothing where `read` goes by lines."""
    gap: str | None = None
    """What the text lacks."""

    @property
    def size(self) -> int:
        return len(self.data) + 8 * len(self.places)


_transcripts = TextCache[Transcript](lambda transcript: transcript.size, MAX_CACHED_BYTES)


def transcribe(file: BinaryIO, format: Format) -> Transcript:
    def parse(file: BinaryIO) -> Transcript:
        with parsing(file, format):
            return _transcribe(file, format)

    return _transcripts.get(file, parse)


def _transcribe(file: BinaryIO, format: Format) -> Transcript:
    match format:
        case Format.WORD:
            from packhost_filesystem.documents.word import markdown

            return _join([("", markdown(file, plain=True))])
        case Format.POWERPOINT:
            from packhost_filesystem.documents.slides import slides

            return _join((f"slide {number}", text) for number, text in enumerate(slides(file), 1))
        case Format.EXCEL:
            return _join(_rows(file))
        case Format.PDF:
            from packhost_filesystem.documents.pdf import Pdf

            with closing(Pdf(file)) as pdf:
                pages = {f"page {number}": pdf.read(number) for number in range(1, pdf.length + 1)}
            scans = sum(is_scan for _, is_scan in pages.values())
            gap = plural(scans, "scanned page") if scans else None
            return _join(((place, _without_margins(text)) for place, (text, _) in pages.items()), gap)


def _without_margins(text: str) -> str:
    """Strip each line, so that a line end alone parts two words, and can be matched as one space."""
    return "\n".join(line.strip() for line in text.split("\n"))


def _rows(file: BinaryIO) -> Iterator[tuple[str, str]]:
    from packhost_filesystem.documents.sheets import Area, Workbook

    book = Workbook(file)
    for name in book.names:
        for row in book.rows(name, Area()):
            yield f"{name} row {row.number}", " | ".join(row.cells.values())


def _join(sections: Iterable[tuple[str, str]], gap: str | None = None) -> Transcript:
    data, places = bytearray(), []
    for place, text in sections:
        # A no-break space would keep a phrase from being found.
        data += text.replace("\xa0", " ").replace("\0", "").encode(errors="replace") + b"\n"
        places += [place] * (text.count("\n") + 1)
        if len(data) > MAX_CACHED_BYTES // 2:
            return Transcript(bytes(data), places, f"all after {place or 'its start'}")
    return Transcript(bytes(data), places, gap)
