"""Splits git's output into pages, and shortens long reports."""

import codecs
from collections.abc import Sequence

from packhost import PackhostError, page_size
from packhost.paging import clip_middle, listed, reply_size, size_of

MAX_PAGED_BYTES = 120_000_000
MAX_CLIPPED = 6_000


def page_bytes() -> int:
    return page_size(24_000)


def bytes_needed(page: int) -> int:
    """Return how much output is enough to find a page in it, and to tell whether another follows."""
    if not 1 <= page <= (last := MAX_PAGED_BYTES // page_bytes()):
        raise PackhostError(f"page must be from 1 to {last}.")
    return page * page_bytes() + 1


def find_page(data: bytes, number: int, section: bytes = b"") -> tuple[int, int]:
    """Return where a page starts and ends. It ends before a line that starts with `section`, or else after a line."""
    start = end = 0
    for index in range(number):
        if index and end == len(data):
            raise PackhostError(f"There is no page {number}: the last is {index}.")
        start, end = end, end + room_for(data, end)
        for boundary in (b"\n" + section, b"\n") if end < len(data) else ():
            if (found := data.rfind(boundary, start, end)) >= 0:
                end = found + 1
                break
    return start, end


def room_for(data: bytes, start: int = 0) -> int:
    """Return how many bytes of git's output are sure to fit in a page once they are text."""
    window = data[start : start + page_bytes()]
    try:
        return size_of(codecs.getincrementaldecoder("utf-8")().decode(window, final=start + len(window) == len(data)))
    except UnicodeDecodeError:
        return min(len(window), page_bytes() // 3)  # A byte in another encoding can become three.


def footer(number: int) -> str:
    return f"\n[There is more: call again with page={number + 1}.]"


def paged(text: str, number: int) -> str:
    bytes_needed(number)
    start, end = find_page(data := text.encode(errors="backslashreplace"), number)
    return data[start:end].decode() + (footer(number) if end < len(data) else "")


def abridge(report: str) -> str:
    return clip_middle(report, reply_size(MAX_CLIPPED))


def some(names: Sequence[str], most: int = 20) -> str:
    return abridge(listed(names, most))
