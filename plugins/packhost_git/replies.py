"""Keeps replies within bounds, which are in bytes of UTF-8 as the host's are."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from packhost import PackhostError, page_size

MAX_PAGED_BYTES = 120_000_000
MAX_CLIPPED = 6_000
# A byte in another encoding, or in none, can become this many.
_MOST_GROWTH = 3


@dataclass(frozen=True, slots=True)
class Page:
    number: int
    start: int
    end: int
    is_last: bool

    def footer(self) -> str:
        return "" if self.is_last else f"\n[There is more: call again with page={self.number + 1}.]"


def page_bytes() -> int:
    return page_size(24_000)


def bytes_needed(page: int) -> int:
    """How much of some output is enough to find that page in it, and to tell whether another follows."""
    if not 1 <= page <= (last := MAX_PAGED_BYTES // page_bytes()):
        raise PackhostError(f"page must be from 1 to {last}.")
    return page * page_bytes() + 1


def find_page(data: bytes, number: int, section: bytes = b"") -> Page:
    """Pages end before a line that starts with `section` if they can, else after a line, else after a character."""
    start = end = 0
    for index in range(number):
        if index and end == len(data):
            raise PackhostError(f"There is no page {number}: the last is {index}.")
        start, end = end, _end_of_page(data, end, section)
    return Page(number, start, end, end == len(data))


def paged(text: str, number: int) -> str:
    bytes_needed(number)
    data = text.encode(errors="backslashreplace")
    page = find_page(data, number)
    return data[page.start : page.end].decode() + page.footer()


def clip(text: str) -> str:
    """Keep both ends of a long report: the first says what was done, the last what went wrong."""
    data, half = text.encode(errors="backslashreplace"), MAX_CLIPPED // 2
    if len(data) <= MAX_CLIPPED:
        return text
    first, last = (end.decode(errors="ignore") for end in (data[:half], data[-half:]))
    return f"{first}\n[{len(data) - MAX_CLIPPED:,} bytes left out]\n{last}"


def some(names: Sequence[str], most: int = 20) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return clip(", ".join(names[:most]) + rest)


def room_for(data: bytes) -> int:
    """How many bytes from the start of some output are sure to fit in a page once they are text."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data[: page_bytes()])
    except UnicodeDecodeError:
        return page_bytes() // _MOST_GROWTH
    return page_bytes()


def _end_of_page(data: bytes, start: int, section: bytes) -> int:
    end = start + room_for(data[start : start + page_bytes()])
    if end >= len(data):
        return len(data)
    for boundary in (b"\n" + section, b"\n"):
        if (found := data.rfind(boundary, start, end)) >= 0:
            return found + 1
    starts_character = (at for at in range(end, end - 4, -1) if data[at] & 0xC0 != 0x80)
    return next(starts_character, end)
