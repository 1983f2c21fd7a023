"""The JavaScript that runs in pages.

The library runs in an isolated world, which shares the page's document but none of its variables or prototypes. Only
hooks.js runs in the page's own world, because it has to see the page's timers.
"""

from importlib.resources import files

_LIBRARY_FILES = "dom math aria tables visits patches snapshot markdown content input forms scroll settle replies"
_EXPORTS = (
    "aim, borderOf, checkForPlaywright, chooseOptions, describe, elementOf, focusEditor, frameAt, lend, links, "
    "markdown, match, pageSize, paste, piece, quiet, refusedEdit, reply, scroll, snapshot, toggleIfDrawnByLabel, "
    "unwrap, viewportSize"
)


def _source(names: str) -> str:
    return "".join(files(__package__).joinpath(f"{name}.js").read_text(encoding="utf-8") for name in names.split())


LIBRARY = f'globalThis[Symbol.for("packhost")] ??= (() => {{\n{_source(_LIBRARY_FILES)}\nreturn {{{_EXPORTS}}};\n}})()'
"""An expression for the object that holds a document's functions and refs."""
HOOKS = f"(() => {{\n{_source('hooks')}\n}})()"

SELECTOR_NAME = "packhost-ref"
SELECTOR_ENGINE = """({
  queryAll: (root, ref) => [...(CSS.highlights.get(`packhost-${ref}`) ?? [])].map((range) => range.startContainer),
})"""
"""A Playwright selector engine that finds the element that `lend` in input.js has set aside for a ref."""
