"""A note's text as the parsers need it, and the way back to its bytes."""

from packhost.files import Text


class NoteText:
    """Lines that all end in CR alone are given LF, and get their CR back when they are written."""

    def __init__(self, stored: Text) -> None:
        self.stored = stored
        self._has_bare_returns = "\r" in stored.content and "\n" not in stored.content
        self.content = stored.content.replace("\r", "\n") if self._has_bare_returns else stored.content

    def encode(self, content: str) -> bytes:
        return self.stored.encode(content.replace("\n", "\r") if self._has_bare_returns else content)
