"""Keeps replies within a size. Sizes are in UTF-8 bytes, which follow tokens better than characters do."""

from packhost import PackhostError

SNAPSHOT_BYTES = 18_000
"""About 6,000 tokens: refs and brackets take more of them than prose does."""
PROSE_BYTES = 26_000
NEWS_BYTES = 600


def split(text: str, size: int) -> list[str]:
    """Parts that join up to the text again, each ending with a line where it can."""
    data, parts, start = text.encode(errors="surrogatepass"), [], 0
    while len(data) - start > size:
        end = data.rfind(b"\n", start + size // 2, start + size) + 1 or start + size
        while data[end] & 0xC0 == 0x80:  # In the middle of a character.
            end -= 1
        parts.append(data[start:end])
        start = end
    return [part.decode(errors="surrogatepass") for part in [*parts, data[start:]]]


def take_part(text: str, number: int, size: int) -> tuple[str, int]:
    """One part, counting from 1, and how many there are."""
    parts = split(text, size)
    if not 1 <= number <= len(parts):
        raise PackhostError(f"There is no part {number}: the parts are 1 to {len(parts)}.")
    return parts[number - 1].removesuffix("\n"), len(parts)


def clip(text: str, size: int = 300) -> str:
    data = text[: size + 1].encode(errors="surrogatepass")
    return text if len(data) <= size else f"{data[:size].decode(errors='ignore')}…"
