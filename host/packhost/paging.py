"""Measuring, paging and clipping text. Sizes are in bytes of UTF-8, which track tokens better than characters do."""

import codecs
from collections.abc import Iterable, Iterator, Sequence

from packhost.bulk import LARGE, chunks, json_pieces
from packhost.bulk import as_json as as_json
from packhost.calls import call_in_context

DEFAULT_BUDGET = 40_000
MAX_SCALE = 500


def reply_size(size: int) -> int:
    """Scale a size that suits the default `max_result_tokens` to the limit that the current call has."""
    if not (call := call_in_context.get(None)):
        return size
    return max(1, int(size * min((call.budget or float("inf")) / DEFAULT_BUDGET, MAX_SCALE)))


def page_size(size: int) -> int:
    """Scale a size like `reply_size`, but far up for a script or a pipe, which would mistake a page for the whole."""
    call = call_in_context.get(None)
    return size * MAX_SCALE if call and not call.caller.bounded else reply_size(size)


def size_of(text: str) -> int:
    """Return the size of a text. A lone surrogate counts as the U+FFFD that is sent for it."""
    if text.isascii():
        return len(text)
    return len(text.encode(errors="surrogatepass")) if len(text) <= LARGE else sum(map(size_of, chunks(text)))


def json_size(value: object) -> int:
    return sum(map(size_of, json_pieces(value)))


def fitting(text: str, room: int) -> str:
    """Return the longest start of a text that takes at most `room` bytes."""
    data = text[: max(room, 0)].encode(errors="surrogatepass")[:room]
    return codecs.getincrementaldecoder("utf-8")("surrogatepass").decode(data)


def page_end(text: str, room: int, start: int = 0, breaks: Sequence[str] = ("\n",), min_fill: float = 0.5) -> int:
    """Return where the page that begins at `start` ends: after the first kind of break that leaves it full enough."""
    page = fitting(text[start : start + max(room, 0)], room)
    for each in breaks if start + len(page) < len(text) else ():
        if (found := page.rfind(each, int(len(page) * min_fill))) >= 0:
            return start + found + len(each)
    return start + len(page)


def prose_end(text: str, room: int, start: int = 0) -> int:
    """Return where a page of any text ends: after a paragraph, a line or a word, if one is near."""
    return page_end(text, room, start, ("\n\n", "\n", "。", " ", ","), min_fill=0.8)


def pages(text: str, room: int) -> Iterator[str]:
    """Split a text into pages that join up to it again, each ending with a line where it can."""
    start = 0
    while (end := page_end(text, max(room, 4), start)) < len(text):
        yield text[start:end]
        start = end
    yield text[start:]


def take_lines(lines: Iterable[str], room: int) -> tuple[list[str], bool]:
    """Return as many lines as fit, and whether any were left out."""
    taken: list[str] = []
    for line in lines:
        if (room := room - size_of(line) - 1) < 0:
            return taken or [clip(line, room + size_of(line))], True
        taken.append(line)
    return taken, False


def clip(text: str, room: int = 300) -> str:
    """Keep the start of a long text, and mark the cut with an ellipsis."""
    return text if len(start := fitting(text, room)) == len(text) else f"{start}…"


def clip_middle(text: str, room: int) -> str:
    """Keep both ends of a long report, since the first says what was done and the last what went wrong."""
    if (excess := size_of(text) - room) <= 0:
        return text
    return f"{fitting(text, room // 2)}\n[{excess:,} bytes left out]\n{fitting(text[::-1], room // 2)[::-1]}"


def listed(names: Sequence[str], most: int) -> str:
    """Join the first few names with commas, and count the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
