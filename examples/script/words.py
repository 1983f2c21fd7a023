"""Facts about a piece of text."""

from collections import Counter


def commonest(text: str, limit: int = 3) -> str:
    """List the words that a text uses most."""
    counts = Counter(text.casefold().split())
    return "\n".join(f"{word}: {count}" for word, count in counts.most_common(limit))
