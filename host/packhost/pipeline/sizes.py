"""How much room a text takes: its bytes in UTF-8, which track tokens across scripts better than characters do."""

import json

from packhost.wire import mend_unicode

_BOUNDARIES = ("\n\n", "\n", "。", " ", ",")

as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def fitting_length(text: str, room: int, start: int = 0) -> int:
    """How many characters from `start` fit: up to the end of a paragraph, line or word, if one is near."""
    room = max(room, 0)
    piece = mend_unicode(text[start : start + room]).encode()[:room].decode(errors="ignore")
    if start + len(piece) < len(text):
        for boundary in _BOUNDARIES:
            if (end := piece.rfind(boundary, len(piece) * 4 // 5)) >= 0:
                return end + len(boundary)
    return len(piece)
