"""Adding one pack to a config: an installed pack, a script, a command or a URL."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path

from packhost.calls import Json
from packhost.config.layers import SOURCE_KEYS
from packhost.errors import ConfigError, InvalidValues, PackhostError, did_you_mean
from packhost.manage.clients.entry import check_clients
from packhost.manage.clients.extract import extract_secrets
from packhost.manage.clients.servers import MAX_NAME_LENGTH, valid_name
from packhost.manage.clients.translate import depends_on_folder
from packhost.manage.config_file import ConfigEdit, spell_path
from packhost.manage.prompter import Prompter
from packhost.manage.secrets import storing_secrets
from packhost.manage.store.entries import BUNDLE_SUFFIXES, IN_REGISTRY
from packhost.manage.trial import Progress, try_packs
from packhost.plugins import GROUP

_URL = re.compile(r"(?i)(http|ws)s?://")


@dataclass(frozen=True)
class AddPlan:
    name: str
    edit: ConfigEdit

    def apply(self, progress: Progress, *, force: bool = False, switch: str = "--force") -> list[str]:
        """Start the pack, and save its table if that works. Return what the user should be told.

        `switch` is how the user would give `force`.
        """
        name, edit = self.name, self.edit
        trial = try_packs(edit, [name], progress)[name]
        # Logging in needs the table to be there, and a pack that needs a project may well be added outside one.
        if trial.problem and not (force or trial.wants_login or edit.config().packs[name].missing_project):
            raise PackhostError(
                f'"{name}" did not start, so it was not added ({switch} adds it anyway). {trial.problem}'
            )
        remarks = [*edit.apply(), f"{name} is enabled in {edit.document.file}."]
        clients = [
            f"{each['client']}: {problem}" for each in check_clients(edit.config()) for problem in each["problems"]
        ]
        return [*remarks, *trial.describe(), *clients]


def plan_add(edit: ConfigEdit, what: str, words: list[str], name: str | None, settings: Json) -> AddPlan:
    """Plan a pack's table. With a command line in `words`, `what` is its name."""
    name, table = (name or what, _command(edit, words)) if words else _source(edit, what, name)
    table = _merged(edit, name, table)
    if edit.inherited_packs.get(name, {}).get("enabled") is False:
        table["enabled"] = True
    for key, value in settings.items():
        table[key] = table[key] | value if isinstance(table.get(key), dict) and isinstance(value, dict) else value
    edit = replace(edit, tables={name: table})
    if name not in edit.config().packs:
        raise ConfigError(f'"{name}" would not be enabled. To take a pack out, run `packhost remove`.')
    return AddPlan(name, edit)


def add_from_line(edit: ConfigEdit, name: str, line: str, settings: Json, prompter: Prompter, *, force: bool) -> bool:
    """Offer to add a pack from one typed line. The secrets in its table are stored apart from the config."""
    check_name(name)
    try:
        words = [line] if os.path.isfile(edit.session.locate(line)) else _split(line)  # noqa: PTH113 (it never raises)
        is_named = not words[1:] and (
            _URL.match(line) or line.endswith(".py") or line in entry_points(group=GROUP).names
        )
        plan = plan_add(edit, words[0], [] if is_named else words, name, settings)
    except InvalidValues:
        raise
    except (ValueError, RuntimeError, ConfigError) as error:
        raise InvalidValues.of("line", str(error)) from None
    pending: dict[str, str] = {}
    table = extract_secrets(plan.edit.tables[name] or {}, name, pending)
    plan = AddPlan(name, replace(plan.edit, tables={name: table}))
    if not prompter.confirm("Start it once, and add it if that works?", plan.edit.diff()):
        return False
    with storing_secrets(pending) as undo:
        prompter.show(*plan.apply(prompter.progress, force=force, switch="the last switch in the form"))
        undo.pop_all()
    return True


def is_in_store(edit: ConfigEdit, what: str, name: str | None) -> bool:
    """Whether a word names a server in the registry, a bundle's file, or a table that is pinned."""
    table = edit.config().packs.get(what)
    is_pinned = not name and ((table and table.pin) or "pinned" in (edit.inherited_packs | edit.packs).get(what, ()))
    if is_pinned or (what.lower().endswith(BUNDLE_SUFFIXES) and "://" not in what):
        return True
    # A registry's name starts with a domain, so that a mistyped path is never sent there.
    if not (IN_REGISTRY.fullmatch(what) and "." in what.partition("/")[0]):
        return False
    return not ((path := edit.session.locate(what)).is_file() or (path / "pyproject.toml").is_file())


def check_name(name: str | None) -> None:
    if name and valid_name(name) != name:
        rule = f"at most {MAX_NAME_LENGTH} letters, digits, hyphens and underscores"
        raise InvalidValues.of("name", f'"{name}" cannot be a pack\'s name, which has {rule}.')


def _split(line: str) -> list[str]:
    """Split a command line at the spaces outside quotes. A backslash is plain, as in a Windows path."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    return list(lexer)


def _source(edit: ConfigEdit, what: str, name: str | None) -> tuple[str, Json]:
    """Return a name for the pack, and the keys that say what it is."""
    packs, installed = edit.inherited_packs | edit.packs, entry_points(group=GROUP).names
    if _URL.match(what):
        return name or _name_for_url(what), {"url": what}
    if what.endswith(".py"):
        if not (script := edit.session.locate(what)).is_file():
            raise ConfigError(f"{Path(what).expanduser()}: no such file.")
        path = spell_path(script.parent.resolve() / script.name, edit.document.file)
        return name or valid_name(script.stem), {"script": path}
    if what in packs and not name:
        return what, {}
    if what in installed:
        name = name or next((name for name, table in packs.items() if table.get("use") == what), what)
        return name, {} if name == what and name not in packs else {"use": what}
    raise ConfigError(
        f'No installed pack is named "{what}".{did_you_mean(what, installed)} '
        f"Installed: {', '.join(sorted(installed))}. "
        "`packhost search` finds servers. To download a package, add --package. "
        "For a command, write: packhost add NAME -- COMMAND."
    )


def _command(edit: ConfigEdit, words: list[str]) -> Json:
    table: Json = {"command": words[0], **({"args": words[1:]} if words[1:] else {})}
    if depends_on_folder(words) or {*words[1:]} & {path.name for path in edit.session.folder.iterdir()}:
        table["cwd"] = spell_path(edit.session.folder, edit.document.file)
    return table


def _name_for_url(url: str) -> str:
    host = re.match(r"\w+://(?:[^/@]*@)?([^/:?#]*)", url)
    labels = [label for label in (host[1] if host else "").split(".") if label not in ("www", "mcp", "api")]
    return valid_name(labels[0]) if labels and labels[0][:1].isalpha() else "remote"


def _merged(edit: ConfigEdit, name: str, table: Json) -> Json:
    """Keep a table that is there already, if it is for the same pack."""
    if (old := edit.packs.get(name)) is None:
        return table
    tables = (old, edit.inherited_packs.get(name, {}))
    source = next((each for each in tables if each.keys() & SOURCE_KEYS), {"use": name})
    other_args = "command" in table and source.get("args", []) != table.get("args", [])
    if other_args or any(source.get(key) != value for key, value in table.items()):
        problem = f'{edit.document.file} has another pack named "{name}". Choose another name, or remove that one.'
        raise InvalidValues.of("name", problem)
    return {key: value for key, value in old.items() if key != "enabled"}
