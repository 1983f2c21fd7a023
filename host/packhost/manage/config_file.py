"""Finding, creating and changing the mcp.toml that a task works on."""

import json
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from packhost import Json, Session
from packhost.config.config import DEFAULT_PACKS, Config, parse_config
from packhost.config.documents.document import Changes, Document
from packhost.config.documents.toml import TomlDocument
from packhost.config.locate import (
    FILE_NAME,
    load_config,
    named_config_file,
    nearest_project_config,
    parse_project_config,
    user_config_file,
)
from packhost.config.saving import save
from packhost.config.values import literal
from packhost.errors import ConfigError
from packhost.files.atomic import write_private
from packhost.folders import data_folder
from packhost.projects import can_be_project
from packhost.secrets.redact import redact_config
from packhost.state.trust import is_trusted, trust

PROJECT_ROOT = "${project}"
PACKS_WITH_ROOTS = ("filesystem", "git")

_HEADING = """\
#:schema {schema}
# Each [packs.NAME] table enables a pack, and NAME prefixes its tools: fs_read, git_commit, ...
# Relative paths start at this file's folder, and ${{project}} is the folder that your client has open.
# Run `packhost doctor` after a change.

"""
_PROJECT_HEADING = "# This project's packs. They go on top of each user's own, once that user runs `packhost trust`.\n"
_FIRST_PACKS = """\
[packs.fs]
use = "filesystem"
roots = {roots}

[packs.git]
roots = {roots}

[packs.notes]
# vault = "~/notes"

[packs.browser]
use = "playwright-browser"
"""


@dataclass(frozen=True)
class ConfigEdit:
    """A plan to change the packs of a config. With no tables, it stands for the file as it is."""

    session: Session
    document: TomlDocument
    tables: Mapping[str, Json | None] = field(default_factory=dict)
    """The new table of each pack that changes. None takes a pack out."""
    private: bool = False
    """Whether the tables come from a file that only the user can read."""
    layered: bool = False
    """Whether the file is a project's that was found, and so goes on top of the user's."""

    @property
    def packs(self) -> Json:
        """The tables that the file has now."""
        return self.document.table(("packs",))

    @property
    def inherited_packs(self) -> Json:
        """The tables of the user's file, if this file goes on top of that."""
        *below, _ = replace(self, tables={}).config().layers
        return below[0].packs if below else {}

    @property
    def draft(self) -> Document:
        return self.document.changed(self._changes)

    def config(self) -> Config:
        """Check the draft, and return the config that it would give."""
        draft, parse = self.draft, parse_project_config if self.layered else parse_config
        return parse(self.session, draft.file, draft.text.encode() if draft.content is None else draft.content)

    def diff(self) -> str:
        return self.document.diff(self._changes)

    def apply(self) -> list[str]:
        """Save the change, and return what the user should be told."""
        self.config()
        added = [
            {key: value for key, value in table.items() if value != self.packs.get(name, {}).get(key)}
            for name, table in self.tables.items()
            if table
        ]
        holds_secrets = self.private or any(redact_config(table) != table for table in added)
        remarks = _make_private(self.document.file) if holds_secrets else []
        old, new, backup = save(self.document, self._changes)
        if backup and None in self.tables.values():
            remarks.append(f"The old file is kept as {backup}")
        if old.content is None and new.content is not None:
            start = "" if self.layered else ", starting from the bundled packs that run without a config"
            remarks.append(f"Created {new.file}{start}.")
            _offer_schema()
        return remarks

    @property
    def _changes(self) -> Changes:
        return {("packs", name): table for name, table in self.tables.items()}


def open_config(session: Session, given: Path | None) -> ConfigEdit:
    """Open the topmost file in use or, if there is none, a new one that holds the packs that run without one."""
    if not (file := (named := named_config_file(session, given))):
        config = load_config(session)
        if config.notice:
            raise ConfigError(f"{config.notice} Or name the file to change with --config.")
        file = config.file or user_config_file()
    document = TomlDocument.read(file, _with_heading(TomlDocument.render({"packs": DEFAULT_PACKS})))
    edit = ConfigEdit(session, document, layered=not named and file != user_config_file())
    edit.config()
    return edit


def open_scope(config: Config) -> ConfigEdit:
    """Open the file in which a change affects just this config: for a project, that is its own, even if it is new."""
    session = config.session
    if config.is_named or not (session.project and config.files):
        return open_config(session, config.file if config.is_named else None)
    is_users_alone = config.file == user_config_file()
    found = nearest_project_config(session) or session.project / FILE_NAME
    return open_project_config(session, found if is_users_alone or not config.file else config.file)


def open_project_config(session: Session, file: Path) -> ConfigEdit:
    """Open a project's file, which need not exist yet. One that is not trusted is refused."""
    document = TomlDocument.read(file, _PROJECT_HEADING)
    if document.content is not None and not is_trusted(file, document.content):
        raise ConfigError(
            f"This project's servers belong in {file}, which is new or has changed since it was trusted. "
            "Read it, run `packhost trust` in its folder, and try again."
        )
    return ConfigEdit(session, document, layered=True)


def init_config(session: Session, file: Path, roots: list[Path]) -> list[str]:
    """Write a first config, or give roots to the packs that have none. Return what the user should be told."""
    is_users = file == user_config_file()
    if not (roots or is_users or can_be_project(session.folder, session.environment)):
        raise ConfigError(f"{session.folder} is too broad to be a root. Name one, as in `packhost init ~/projects`.")
    folders = [session.locate(root).resolve() for root in roots or ([] if is_users else [session.folder])]
    for missing in filterfalse(Path.is_dir, folders):
        raise ConfigError(f"The root {missing} is not a folder.")
    spelled = [*([PROJECT_ROOT] if is_users else []), *(spell_path(folder, file) for folder in folders)]
    if roots and file.is_file():
        return _give_roots(open_config(session, file), spelled)
    if os.path.lexists(file):
        raise ConfigError(f"{file} already exists, and is left as it is.")

    content = _with_heading(_FIRST_PACKS.format(roots=json.dumps(spelled, ensure_ascii=False))).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        stream.write(content)
    trust(file, content)
    _offer_schema()
    return [f"Wrote {file}. Check it with `packhost doctor`, then run `packhost install CLIENT`."]


def editors_schema_file() -> Path:
    return data_folder() / "mcp.schema.json"


def spell_path(path: Path, config: Path) -> str:
    """Spell a path for a config: from its folder or from home, so that it still works on another computer."""
    folder, home = config.parent.resolve(), Path.home().resolve()
    if path.is_relative_to(folder):
        return literal(path.relative_to(folder).as_posix())
    return literal(("~" / path.relative_to(home) if path.is_relative_to(home) else path).as_posix())


def _give_roots(edit: ConfigEdit, roots: list[str]) -> list[str]:
    """Fill in the roots that `add` and `import` leave out. Roots that the user has chosen are never replaced."""
    file = edit.document.file
    rootless = {
        name: edit.packs.get(name, {}) | {"roots": roots}
        for name, pack in edit.config().packs.items()
        if pack.use in PACKS_WITH_ROOTS and not any("roots" in key for key in pack.own_keys)
    }
    if not rootless:
        raise ConfigError(
            f"{file} already exists, and has no filesystem or git pack that lacks roots. Edit it instead."
        )
    return [*replace(edit, tables=rootless).apply(), f"Set the roots of {' and '.join(rootless)} in {file}."]


def _with_heading(tables: str) -> str:
    return _HEADING.format(schema=editors_schema_file().as_uri()) + tables


def _offer_schema() -> None:
    """Write the schema that a new config points editors at."""
    if not editors_schema_file().exists():
        from packhost.manage.inventory import schema_text  # It loads the SDK.

        write_private(editors_schema_file(), schema_text(bundled_only=True).encode())


def _make_private(file: Path) -> list[str]:
    if os.name == "nt" or not file.exists() or not (mode := stat.S_IMODE(file.stat().st_mode)) & 0o077:
        return []
    file.chmod(mode & 0o700)
    return [f"{file} may hold a secret from now on, so only you can read it."]
