"""The form in which a text is searched: UTF-8, with LF for every line end, in pieces.

A `str` takes up to four bytes a character, and one call on a long one keeps every other thread waiting.
"""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise


def flatten(text: str) -> str:
    """Return a text with LF for every line end."""
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True) if "\r" in text else text


def flat_bytes(text: str) -> bytes:
    return flatten(text).encode(errors="surrogatepass")


class FlatText:
    """A text to search. Offsets count bytes from its start, whichever piece they fall in."""

    def __init__(self, pieces: Iterable[str], size: int = 0) -> None:
        """`size` is about how long the text is."""
        # One large buffer goes back to the system when it is freed, which many small ones would not.
        buffer, bounds = io.BytesIO(bytes(size)), [0]
        for piece in pieces:
            bounds.append(bounds[-1] + buffer.write(flat_bytes(piece)))
        whole = memoryview(buffer.getvalue())
        self.pieces: list[bytes | memoryview] = [whole[start:end] for start, end in pairwise(bounds)]

    def bounds(self) -> list[int]:
        """Return the offset at which each piece starts, and then the text's length."""
        return [0, *accumulate(map(len, self.pieces))]

    def occurrences(self, sought: bytes, *, overlapping: bool = False) -> Iterator[int]:
        window, base = bytearray(), 0
        for number, piece in enumerate(self.pieces, 1):
            window += piece
            # Otherwise a long `sought` would have the same bytes searched again for each piece.
            if len(window) >= 2 * len(sought) or number == len(self.pieces):
                done = 0
                while (found := window.find(sought, done)) >= 0:
                    yield base + found
                    done = found + (1 if overlapping else len(sought))
                done = max(done, len(window) - len(sought) + 1)
                del window[:done]
                base += done

    def excerpt(self, start: int, end: int) -> str:
        """Return the whole characters between two offsets, which may lie beyond the text."""
        parts = (
            piece[max(0, start - offset) : end - offset]
            for offset, piece in zip(self.bounds(), self.pieces, strict=False)
            if offset < end
        )
        return b"".join(parts).decode(errors="ignore")

    def line_numbers(self, offsets: list[int]) -> list[int]:
        """Return the number of the line at each offset, counting from 1."""
        starts = self.bounds()[:-1]
        places = [(bisect_right(starts, offset) - 1, offset) for offset in offsets]
        firsts = list(accumulate(map(_count_lines, self.pieces[: max(places)[0]]), initial=1))
        return [firsts[index] + _count_lines(self.pieces[index][: offset - starts[index]]) for index, offset in places]


def _count_lines(piece: bytes | memoryview) -> int:
    return bytes(piece).count(b"\n")
