"""Prepares text for SQLite's tokenizer, the same way for notes and for queries."""

import hashlib
import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache
from itertools import pairwise

from packhost_notes.names import key

TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* Co M* So'"

# Thai and Lao, Burmese, Khmer, Chinese and Japanese put no spaces between words; Korean joins particles to them.
_SCRIPTS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Emoji and other signs, which the tokenizer would join to the word beside them.
_SIGNS = "¦©®°\u20a0-\u20cf\u2100-\u2bff\u2e80-\u2fff\u3012\ufffc\ufffd\U0001f000-\U0001faff"
# Neither pattern uses `+`, with which `re` would not skip ahead to the first character.
_UNSPACED = re.compile(f"([{_SCRIPTS}{_SIGNS}][{_SCRIPTS}{_SIGNS}]*)")
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel marks, soft hyphens and the selectors that follow emoji.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u00ad\ufe00-\ufe0f]")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
# A long text is cut before a space or a Chinese character, neither of which combines with what precedes it.
_PIECE = re.compile(r".{1,50000}[^\s\u4e00-\u9fff]*", re.DOTALL)


def fold(text: str) -> str:
    """Return the text in lower case and without accents, keeping its line breaks.

    Each emoji, and each character of an unspaced script, becomes a word.
    A word of any length is then a phrase of its characters.
    """
    if text.isascii():
        return text.lower()
    # Most lines are ASCII all the same. The others go a piece at a time, since no other thread runs during a C call.
    lines = text.split("\n")
    pieces = _PIECE.findall("\n".join([line for line in lines if not line.isascii()]))
    folded = iter("".join(map(_fold_piece, pieces)).split("\n"))
    return "\n".join([line.lower() if line.isascii() else next(folded) for line in lines])


def _fold_piece(text: str) -> str:
    text = unicodedata.normalize("NFKD", text.replace("™", " ")).casefold()
    text = unicodedata.normalize("NFC", _MARKS.sub("", text))
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    parts = _UNSPACED.split(text)
    parts[1::2] = map(" ".join, parts[1::2])
    return " ".join(parts)


def stem(terms: Iterable[str]) -> dict[str, list[str]]:
    """Map each term that contains words to their stems."""
    stems: dict[str, list[str]] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f'CREATE VIRTUAL TABLE terms USING fts5(text, tokenize = "{TOKENIZER}")')
        db.execute("CREATE VIRTUAL TABLE words USING fts5vocab(terms, instance)")
        db.executemany("INSERT INTO terms VALUES (?)", ([term] for term in dict.fromkeys(terms)))
        rows = db.execute("SELECT text, term FROM words JOIN terms ON terms.rowid = doc ORDER BY doc, offset")
        for term, word in rows:
            stems.setdefault(term, []).append(word)
    return stems


def likely_words(term: str) -> list[str]:
    """Split a folded term into likely words. Most in Chinese and Japanese have two characters."""
    return [" ".join(pair) for pair in pairwise(term.split())] or [term]


@lru_cache(1024)
def facet(kind: str, name: str) -> str:
    """Return a token that stands for a tag or a folder, so that filtering is part of the FTS match."""
    return hashlib.blake2b(key(f"{kind}\0{name}").encode(errors="replace"), digest_size=8).hexdigest() + "0"
