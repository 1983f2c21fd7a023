"""A file's text, with what it takes to write it back as it was."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from packhost.errors import PackhostError


@dataclass(frozen=True, slots=True)
class Text:
    content: str
    """Without the BOM, and with line ends as they are."""
    encoding: str

    def encode(self, content: str) -> bytes:
        """Other content, in this file's encoding."""
        return content.encode(self.encoding)


def read_text(path: Path) -> Text:
    data = path.read_bytes()
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    try:
        return Text(data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        raise PackhostError(f"{path} is not UTF-8 text: byte {error.start} is invalid.") from None
