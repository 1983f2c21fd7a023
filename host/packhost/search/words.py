"""Turns text into terms, the same way for tools and for queries."""

import re
import unicodedata

import Stemmer  # type: ignore[import-not-found]

_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")


def spell_out(name: str) -> str:
    return re.sub(r"[_\-.]+", " ", _CAMEL_HUMP.sub(" ", name))


def terms(text: str) -> list[str]:
    words = []
    for run, word in _WORD.findall(_CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text)).casefold()):
        words += [word] if word else [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return list(Stemmer.Stemmer("english").stemWords(words))
