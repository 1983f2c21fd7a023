"""Saves changes to mcp.toml, keeping its comments and the user's trust in it."""

from pathlib import Path

from packhost.config.config import DEFAULT_PACKS, Config
from packhost.config.documents.document import Changes, Document, Keys, Saved
from packhost.config.documents.toml import TomlDocument
from packhost.config.locate import user_config_file
from packhost.config.values import literal
from packhost.state.trust import is_trusted, trust


def save(document: Document, changes: Changes, *, in_place: bool = False) -> Saved:
    old, new, _ = saved = document.save(changes, in_place=in_place)
    # Only what was trusted, or is all our own work. Otherwise an edit would approve lines that nobody has read.
    if new.content is not None and (old.content is None or is_trusted(old.file, old.content)):
        trust(new.file, new.content)
    return saved


def add_to_list(config: Config, key: Keys, item: str) -> Path:
    """Add an item to a list that adds up across files, as when the user answers "always". This blocks.

    It goes in the lowest file, which is the user's unless another is used alone. That file is returned.
    """
    if config.files:
        return add_to_list_in(config.files[0], key, item)
    return _add(TomlDocument.read(user_config_file(), TomlDocument.render({"packs": DEFAULT_PACKS})), key, item)


def add_to_list_in(file: Path, key: Keys, item: str) -> Path:
    """Do the same in one file, for a caller that knows which file decides the key."""
    return _add(TomlDocument.read(file), key, item)


def _add(document: Document, key: Keys, item: str) -> Path:
    items = document.get(key) or []
    if (item := literal(item)) not in items:
        # A switch, such as `sandbox = true`, gives way to a table.
        is_switch = isinstance(document.get(key[:-1]), bool)
        changes: Changes = {key[:-1]: {key[-1]: [item]}} if is_switch else {key: [*items, item]}
        # A running sandbox may hold this file read-only, which it would not do for a new file of the same name.
        save(document, changes, in_place=True)
    return document.file
