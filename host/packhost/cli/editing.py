"""How commands find, begin and save the mcp.toml that they change."""

import os
import stat
from pathlib import Path

from packhost.calls import Json
from packhost.clients.masks import masked
from packhost.clients.translate import literal
from packhost.config import Config, load_config, parse_config, trust, user_config_file
from packhost.config.config import DEFAULT_PACKS
from packhost.config.edit import Changes, Document, TomlDocument
from packhost.config.trust import is_trusted
from packhost.errors import ConfigError
from packhost.files import write_private
from packhost.folders import data_folder

_HEADING = """\
#:schema {schema}
# Each [packs.NAME] table enables a pack, and NAME prefixes its tools: fs_read, git_commit, ...
# Relative paths start at this file's folder. Run `packhost doctor` after a change.

"""


def editors_schema_file() -> Path:
    return data_folder() / "mcp.schema.json"


def offer_schema() -> None:
    """Write the schema that a new config points editors at."""
    if not editors_schema_file().exists():
        # Imported here, since it loads the SDK.
        from packhost.cli.inventory import schema_text

        write_private(editors_schema_file(), schema_text(bundled_only=True).encode())


def spell_path(path: Path, config: Path) -> str:
    """Relative where it can be, so that the config still works once the project has moved."""
    folder = config.parent.resolve()
    return literal((path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix())


def begin_config(tables: str) -> str:
    return _HEADING.format(schema=editors_schema_file().as_uri()) + tables


def open_config(given: Path | None) -> TomlDocument:
    """The config in use. If there is none, a new one that holds the packs that run without one."""
    if named := given or os.environ.get("PACKHOST_CONFIG"):
        file = Path(named).expanduser().absolute()
    else:
        config = load_config()
        if config.notice:
            raise ConfigError(f"{config.notice} Or name the file to change with --config.")
        file = config.file or user_config_file()
    document = TomlDocument.read(file, begin_config(TomlDocument.render({"packs": DEFAULT_PACKS})))
    as_config(document)
    return document


def as_config(document: Document) -> Config:
    return parse_config(document.file, document.text.encode() if document.content is None else document.content)


def save_config(document: TomlDocument, tables: dict[str, Json | None], *, private: bool = False) -> Config:
    """Set packs' tables, or with None take them out. `private` says that they come from a private file."""
    changes = pack_changes(tables)
    as_config(document.changed(changes))
    if private or any(masked(table) != table for table in tables.values()):
        _make_private(document.file)
    old, new, backup = document.save(changes)
    if backup and None in tables.values():
        print(f"The old file is kept as {backup}")
    # Only what was trusted, or is all our own work. Otherwise an edit would approve lines that nobody has read.
    if new.content is not None and (old.content is None or is_trusted(old.file, old.content)):
        trust(new.file, new.content)
    if old.content is None and new.content is not None:
        print(f"Created {new.file}, starting from the bundled packs that run without a config.")
        offer_schema()
    return as_config(new)


def pack_changes(tables: dict[str, Json | None]) -> Changes:
    return {("packs", name): table for name, table in tables.items()}


def _make_private(file: Path) -> None:
    if os.name != "nt" and file.exists() and (mode := stat.S_IMODE(file.stat().st_mode)) & 0o077:
        file.chmod(mode & 0o700)
        print(f"{file} may hold a secret from now on, so only you can read it.")
