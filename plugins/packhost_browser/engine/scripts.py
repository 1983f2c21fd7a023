"""The JavaScript that runs in pages. Each file is one function."""

from importlib.resources import files


def _load(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


WATCH = _load("watch.js")
CONTENT = _load("content.js")
