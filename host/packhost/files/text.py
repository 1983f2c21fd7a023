"""Reading and editing text files while keeping their encoding, BOM and line ends."""

import io
import os
import re
import stat
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from packhost.errors import NotFound, PackhostError, did_you_mean
from packhost.files.edits import Edit, Splice, apply_splices, find_splices, locate, match_line_ends, smallest_splice
from packhost.files.encoding import Encoding, EncodingInDoubt, detect_encoding
from packhost.files.flat import FlatText, flat_bytes, flatten
from packhost.files.reads import note_read
from packhost.files.writers import naming_holder

MAX_TEXT_BYTES = 64 << 20

_NOT_ASCII = re.compile(r"([^\0-\x7f]+)")
# Logs hold bells, backspaces and colour codes, but none of these.
_CONTROL = re.compile("[\x01-\x06\x10-\x1a\x1c-\x1f]")
_INVALID = re.compile("(\ufffd)")


@dataclass(frozen=True)
class Text:
    """A text file. Only `content`, `doubt` and `encode` hold all of it decoded, so the rest suits a large one."""

    data: bytes
    """The whole file."""
    encoding: Encoding

    @cached_property
    def content(self) -> str:
        """The text without the BOM, and with line ends as they are."""
        return self.encoding.decode(self.data)

    @property
    def line_end(self) -> str | None:
        """The first line end, if there is one."""
        return next((match_line_ends("\n", piece) for piece in self._pieces() if "\n" in piece or "\r" in piece), None)

    def flat_pieces(self) -> Iterator[str]:
        """Yield the text a piece at a time, with LF for every line end."""
        return map(flatten, self._pieces())

    @property
    def doubt(self) -> str | None:
        """A sentence for the reader, if the encoding is a guess or some bytes are invalid."""
        doubt = self.encoding.doubt(self.content)
        # The file may hold U+FFFD itself.
        is_exact = (
            doubt
            and not self.encoding.guessed
            and self.data.endswith(self.content.encode(self.encoding.codec, "replace"))
        )
        return None if is_exact else doubt

    def encode(self, content: str) -> bytes:
        """Return the file's bytes with new content, in the same encoding. What stays keeps its bytes."""
        return self._spliced([smallest_splice(self.content, content)])[0]

    def edited(self, edits: Sequence[Edit]) -> "Text":
        """Return the text with edits applied, as by `apply_edits`. No byte outside a match changes."""
        blocks = [self.encoding.bom, *self._edited_blocks(edits)][::-1]
        # A join would keep other threads waiting, and hold every block to its end.
        output = io.BytesIO(bytes(sum(map(len, blocks))))
        while blocks:
            output.write(blocks.pop())
        return Text(output.getvalue(), self.encoding)

    def _pieces(self) -> Iterator[str]:
        return (piece for _, piece in self.encoding.blocks(self.data))

    def _edited_blocks(self, edits: Sequence[Edit]) -> list[bytes | memoryview]:
        """Make the edits in the blocks that they match, and return all the blocks."""
        blocks: list[bytes | memoryview] = []

        def pieces() -> Iterator[str]:
            for block, piece in self.encoding.blocks(self.data):
                blocks.append(block)
                yield piece

        flat, bare, line_end = FlatText(pieces(), len(self.data)), replace(self.encoding, bom=b""), self.line_end
        for number, edit in enumerate(edits, 1):
            found = locate(flat, edit, number)
            for run in reversed(found.runs):
                part = Text(b"".join(blocks[run]), bare)
                data, content = part._spliced(find_splices(part.content, found, line_end or "\n"), edit.old)
                # After the last edit, nothing is searched.
                blocks[run], flat.pieces[run] = [data], [flat_bytes(content) if number < len(edits) else b""]
        return blocks

    def _spliced(self, splices: Sequence[Splice], quoted: str = "") -> tuple[bytes, str]:
        """Return the new bytes and the new content."""
        encoding, content = self.encoding, apply_splices(self.content, splices)
        if self._survives_encoding():
            for text in {splice.text for splice in splices}:
                encoding.encode(text)  # For its refusals.
            return encoding.bom + content.encode(encoding.codec), content
        try:
            data = self._with_bytes_copied(splices, quoted)
            if encoding.decode(data) == content:
                return data, content
        except UnicodeError:
            pass
        raise PackhostError(f"This text in {encoding} cannot be changed in part. Write the whole file anew.")

    def _survives_encoding(self) -> bool:
        """Whether the encoding is sure and gives the same bytes back. Shift JIS spells some characters in two ways."""
        encoding = self.encoding
        if encoding.guessed or "\ufffd" in self.content:
            return False
        return encoding.codec == "utf-8" or encoding.bom + self.content.encode(encoding.codec, "replace") == self.data

    def _with_bytes_copied(self, splices: Sequence[Splice], quoted: str) -> bytes:
        """Apply splices to the bytes. Text that is only moved, or repeated from `quoted`, rests on no guess."""
        encoding, offset = self.encoding, len(self.encoding.bom)
        escaped = self.data[offset:].decode(encoding.codec, "surrogateescape")
        fragile = _INVALID if encoding.codec.startswith("utf") else _NOT_ASCII

        repeatable = {run: run.encode(encoding.codec) for run in _NOT_ASCII.findall(quoted) if "\ufffd" not in run}

        def take(start: int, end: int) -> bytes:
            nonlocal offset
            first, offset = offset, offset + len(escaped[start:end].encode(encoding.codec, "surrogateescape"))
            return self.data[first:offset]

        pieces, done = [encoding.bom], 0
        for start, end, text in splices:
            pieces.append(take(done, start))
            removed: defaultdict[str, deque[bytes]] = defaultdict(deque)
            done = start
            for run in fragile.finditer(self.content, start, end):
                take(done, run.start())
                removed[run[0]].append(take(*run.span()))
                done = run.end()
            take(done, end)
            pieces += [
                removed[run].popleft() if removed.get(run) else repeatable.get(run) or encoding.encode(run)
                for run in fragile.split(text)
            ]
            done = end
        return b"".join([*pieces, self.data[offset:]])


def is_binary(text: str) -> bool:
    """Whether decoded bytes are no text. NULs among words do not make them so: a crash leaves some in a log."""
    return "\0" in text and (bool(_CONTROL.search(text)) or not text.strip("\0\ufffd"))


def decode(data: bytes, encoding: str | None = None, *, name: object = "The file") -> Text:
    """Decode a file's bytes, refusing binary data and what is not in a stated encoding. `name` is for the error."""
    found = detect_encoding(data, encoding)
    if not (encoding or _is_binary_file(data, found)):
        return Text(data or found.bom, found)
    if (invalid := found.first_invalid(data)) is None and encoding:
        return Text(data or found.bom, found)
    problem = "it holds NUL bytes" if invalid is None else f"byte {invalid} is invalid"
    raise EncodingInDoubt(f"{name} is binary, or is not {found} text: {problem}.")


def read_text(path: Path, encoding: str | None = None) -> Text:
    with open_file(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES:
            raise PackhostError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB, the most that can be handled whole.")
        data = file.read()
    note_read(path, data)
    return decode(data, encoding, name=path)


def open_file(path: Path) -> BinaryIO:
    """Open a regular file for reading. A pipe or a device might never answer."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        raise missing(path) from None
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a pipe, socket or device"
        raise PackhostError(f"{path} is {kind}, not a file.")
    note_read(path)
    with naming_holder(path):
        return path.open("rb")


def missing(path: Path) -> NotFound:
    """Return the error for a path that does not exist, which suggests the nearest name that does."""
    siblings = os.listdir(path.parent)[:2000] if path.parent.is_dir() else []  # noqa: PTH208
    return NotFound(f"{path} does not exist.{did_you_mean(path.name, siblings)}")


def _is_binary_file(data: bytes, encoding: Encoding) -> bool:
    """Do as `is_binary` does, a block at a time. Invalid bytes are dropped, since marking very many is slow."""

    def pieces() -> Iterator[str]:
        return (piece for _, piece in encoding.blocks(data, "ignore"))

    if b"\0" not in data or not any("\0" in piece for piece in pieces()):
        return False
    return any(map(_CONTROL.search, pieces())) or not any(piece.strip("\0\ufffd") for piece in pieces())
