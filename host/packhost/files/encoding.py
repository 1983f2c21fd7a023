"""A file's encoding: telling it from the bytes, and decoding and encoding by it."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from packhost.errors import PackhostError
from packhost.files.detection import ASCII, detect

BLOCK_BYTES = 1 << 18
"""How much of a large file is decoded at once."""
SAMPLE_BYTES = 1 << 18
"""How much of a large file chardet is shown."""

_BYTE_ORDERS = {"utf-8-sig": ["utf-8"], "utf-16": ["utf-16-le", "utf-16-be"], "utf-32": ["utf-32-le", "utf-32-be"]}
_OPENING_BYTES = 4096
_ISO_2022 = b"\x1b$"
# UTF-16 and a declared charset, each with how far it is looked for. Other ASCII need not load chardet.
_SIGNS_IN_ASCII = ((b"\0", _OPENING_BYTES), (b"coding", 512), (b"charset", _OPENING_BYTES))
_FAMILIAR = {"cp1252": "Windows-1252", "cp932": "Shift_JIS"}
_MARK_INVALID = "packhost-mark"


def _mark_invalid(error: UnicodeError) -> tuple[str, int]:
    """Put one U+FFFD for each invalid byte. Python's "replace" merges some, which would lose their places."""
    assert isinstance(error, UnicodeDecodeError)
    return "\ufffd" * (error.end - error.start), error.end


codecs.register_error(_MARK_INVALID, _mark_invalid)


class EncodingInDoubt(PackhostError):
    """A failure that stating the encoding might fix. A tool that takes an encoding can add how to state it."""


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    """Python's name for it. This codec neither reads nor writes a BOM."""
    bom: bytes = b""
    guessed: bool = False
    """Whether the bytes could well be in another encoding."""

    def __str__(self) -> str:
        return _FAMILIAR.get(self.codec, self.codec.upper()) + (" with a BOM" if self.bom else "")

    def decode(self, data: bytes) -> str:
        """Decode some of a file's bytes, leaving out the BOM. Each invalid byte becomes U+FFFD."""
        return data.removeprefix(self.bom).decode(self.codec, _MARK_INVALID)

    def blocks(self, data: bytes, errors: str = _MARK_INVALID) -> Iterator[tuple[memoryview, str]]:
        """Split a file, without its BOM, into blocks that can each be decoded alone. Yield each with its text.

        No block ends inside a character or a CRLF, or while an encoding such as ISO-2022 has shifted to another script.
        Nor does one end just after invalid bytes, since what follows them can decide how many are invalid.
        """
        rest, size = memoryview(data)[len(self.bom) if data.startswith(self.bom) else 0 :], BLOCK_BYTES
        while len(rest) > size:
            decoder = codecs.getincrementaldecoder(self.codec)(errors)
            unshifted = decoder.getstate()[1]
            text = decoder.decode(bytes(rest[:size]))
            pending, shift = decoder.getstate()
            end = size - len(pending)
            if text.endswith("\r"):
                text, end = text[:-1], end - len("\r".encode(self.codec))
            if text and shift == unshifted and "\ufffd" not in text[-3:]:
                yield rest[:end], text
                rest, size = rest[end:], BLOCK_BYTES
            else:
                size *= 2
        yield rest, str(rest, self.codec, errors)

    def first_invalid(self, data: bytes) -> int | None:
        """Return the offset of the first byte of a file that is not in this encoding."""
        offset = len(self.bom)
        try:
            for block, _ in self.blocks(data, "strict"):
                offset += len(block)
        except UnicodeError as error:
            return offset + getattr(error, "start", 0)
        return None

    def doubt(self, text: str) -> str | None:
        """Return a sentence for the reader of a text that was decoded so, if the text may be wrong."""
        if self.guessed and not text.isascii():
            return f"Encoding: {self}, a guess."
        if "\ufffd" in text:
            return f"Encoding: {self}. Each \ufffd may stand for invalid bytes."
        return None

    def encode(self, text: str) -> bytes:
        """Encode a text. This refuses characters that the encoding lacks, or that a wrong guess would garble."""
        if self.guessed and not text.isascii():
            raise EncodingInDoubt(
                f"The file's encoding may be {self}, but that is a guess, and a wrong one would garble the new text. "
                "Nothing was changed. Only ASCII can be added until the encoding is stated."
            )
        try:
            data = text.encode(self.codec)
        except UnicodeEncodeError as error:
            raise self._cannot_hold(text[error.start]) from None
        if data.decode(self.codec) != text:
            raise self._cannot_hold(next(c for c in text if c.encode(self.codec).decode(self.codec) != c))
        return data

    def _cannot_hold(self, character: str) -> PackhostError:
        return PackhostError(
            f"The file's encoding, {self}, cannot hold {character!r} (U+{ord(character):04X}), so nothing was changed. "
            "Leave that out, or write the whole file anew as UTF-8."
        )


def detect_encoding(sample: bytes, stated: str | None = None) -> Encoding:
    """Return the encoding of a file that starts with `sample`. `stated` overrides detection."""
    codec, guessed = "utf-8", False
    if stated:
        codec = _look_up(stated)
    elif not _is_utf8(sample):
        codec, guessed = detect(_telling_part(sample))
    orders = _BYTE_ORDERS.get(codec, [codec])
    for order in orders:
        if order.startswith("utf") and sample.startswith(bom := "\ufeff".encode(order)):
            return Encoding(order, bom)
    # Only a new file gets the BOM that its encoding's name implies.
    return Encoding(orders[0], b"" if sample else "".encode(codec), guessed)


def _is_utf8(data: bytes) -> bool:
    """Whether a file is in the default encoding, but for stray bytes. chardet rules UTF-8 out at the first one."""
    if data.isascii():
        is_iso_2022 = _ISO_2022[:1] in data and _ISO_2022 in data  # One byte is far quicker to look for.
        return not (is_iso_2022 or any(sign in data[:reach] for sign, reach in _SIGNS_IN_ASCII))
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    if data.startswith(codecs.BOM_UTF8) or Encoding().first_invalid(data) is None:
        return True
    # A character that was cut short is one stray, however many of its bytes are left.
    marks = sum(text.count("\ufffd") for text in codecs.iterdecode(_slices(data), "utf-8", "replace"))
    valid = 0
    for text in codecs.iterdecode(_slices(data), "utf-8", "ignore"):
        marks -= text.count("\ufffd")
        valid += len(text.encode().translate(None, ASCII))
    return valid >= 3 * marks - 1


def _slices(data: bytes) -> Iterator[bytes]:
    return (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))


def _telling_part(data: bytes) -> bytes:
    """Return a sample of a file that is not plain UTF-8: its opening, and the lines from the first that shows this."""
    if len(data) <= SAMPLE_BYTES:
        return data
    sign = Encoding().first_invalid(data)
    sign = data.find(_ISO_2022) if sign is None else sign
    if sign < SAMPLE_BYTES // 2 or b"\0" in data[:_OPENING_BYTES]:
        return data[:SAMPLE_BYTES]
    start = data.rfind(b"\n", sign - _OPENING_BYTES, sign) + 1 or sign - _OPENING_BYTES
    return data[:_OPENING_BYTES] + data[start : start + SAMPLE_BYTES]


def _look_up(name: str) -> str:
    try:
        b"a".decode(name, "replace")  # Unlike a look-up, this refuses codecs that are not for files of text.
    except (LookupError, ValueError):
        raise PackhostError(f'"{name[:50]}" is not a known encoding. Try utf-8, utf-16, gbk or windows-1252.') from None
    codec = codecs.lookup(name).name
    # As browsers do: files that go by this name use Microsoft's additions.
    return "cp932" if codec == "shift_jis" else codec
