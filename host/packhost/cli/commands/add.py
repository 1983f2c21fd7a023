import re
import sys
from argparse import Namespace
from importlib.metadata import entry_points
from pathlib import Path

import tomli

from packhost.calls import Json
from packhost.cli.asking import confirm, show
from packhost.cli.editing import as_config, open_config, pack_changes, save_config, spell_path
from packhost.cli.packages import install_package
from packhost.cli.trial import try_packs
from packhost.clients.checks import check_clients
from packhost.clients.masks import masked
from packhost.clients.servers import LONGEST_NAME, valid_name
from packhost.clients.translate import depends_on_folder, literal
from packhost.config.config import SOURCE_KEYS
from packhost.config.edit import TomlDocument
from packhost.errors import ConfigError, PackhostError, did_you_mean
from packhost.plugins import GROUP

_PACKAGE_SUFFIXES = (".whl", ".tar.gz", ".zip")
_TOOLS_SHOWN = 8


def run(options: Namespace) -> int:
    document = open_config(options.config)
    if (name := options.what if options.words else options.name) and valid_name(name) != name:
        rule = f"at most {LONGEST_NAME} letters, digits, hyphens and underscores"
        raise ConfigError(f'"{name}" cannot be a pack\'s name, which has {rule}.')
    settings = _settings(options, document.file)
    if package := _package(options):
        if not confirm(f"Install {masked(package)} into {sys.prefix}? That runs its code.", options.yes):
            return 1
        options.what = _only_pack(install_package(package))
    name, table = _source(options, document)
    return _enable(document, name, _merged(document, name, table), settings, force=options.force)


def _package(options: Namespace) -> str | None:
    """Only what cannot be a mistyped name counts as a package without --package."""
    what, path = options.what, Path(options.what).expanduser()
    if options.words or (what in entry_points(group=GROUP).names and not options.package):
        return None
    if (path / "pyproject.toml").is_file() or (path.is_file() and what.endswith(_PACKAGE_SUFFIXES)):
        return str(path.resolve())
    is_address = what.startswith("git+") or ("://" in what and what.endswith(_PACKAGE_SUFFIXES))
    return what if options.package or is_address else None


def _only_pack(packs: list[str]) -> str:
    if not packs:
        raise PackhostError(
            f'The package is installed, but has no entry point in the group "{GROUP}". '
            "If it is an MCP server, add its command: packhost add NAME -- COMMAND."
        )
    if len(packs) > 1:
        raise PackhostError(f"The package has several packs. Enable each with `packhost add`: {', '.join(packs)}.")
    return packs[0]


def _source(options: Namespace, document: TomlDocument) -> tuple[str, Json]:
    """A name for the pack, and the keys that say what it is."""
    what, packs, installed = options.what, document.table(("packs",)), entry_points(group=GROUP).names
    if options.words:
        return options.name or what, _command(options.words, document.file)
    if re.match(r"(?i)(http|ws)s?://", what):
        return options.name or _name_for_url(what), {"url": what}
    if what.endswith(".py"):
        if not (script := Path(what).expanduser()).is_file():
            raise ConfigError(f"{script}: no such file.")
        path = spell_path(script.parent.resolve() / script.name, document.file)
        return options.name or valid_name(script.stem), {"script": path}
    if what in packs and not options.name:
        return what, {}
    if what in installed:
        name = options.name or next((name for name, table in packs.items() if table.get("use") == what), what)
        return name, {} if name == what and name not in packs else {"use": what}
    raise ConfigError(
        f'No installed pack is named "{what}".{did_you_mean(what, installed)} '
        f"Installed: {', '.join(sorted(installed))}. "
        "To download a package, add --package. For a command, write: packhost add NAME -- COMMAND."
    )


def _command(words: list[str], config: Path) -> Json:
    # Older Pythons leave the separator in.
    words = words[1:] if words[0] == "--" else words
    table: Json = {"command": words[0], **({"args": words[1:]} if words[1:] else {})}
    if depends_on_folder(words) or {*words[1:]} & {path.name for path in Path.cwd().iterdir()}:
        table["cwd"] = spell_path(Path.cwd(), config)
    return table


def _name_for_url(url: str) -> str:
    host = re.match(r"\w+://(?:[^/@]*@)?([^/:?#]*)", url)
    labels = [label for label in (host[1] if host else "").split(".") if label not in ("www", "mcp", "api")]
    return valid_name(labels[0]) if labels and labels[0][:1].isalpha() else "remote"


def _merged(document: TomlDocument, name: str, table: Json) -> Json:
    """A table that is there already is kept, if it is for the same pack."""
    if (old := document.get(("packs", name))) is None:
        return table
    source = old if any(key in old for key in ("use", *SOURCE_KEYS)) else {"use": name}
    if any(source.get(key) != value for key, value in table.items()) or (
        "command" in table and source.get("args", []) != table.get("args", [])
    ):
        raise ConfigError(f'{document.file} has another pack named "{name}". Choose a --name, or remove that one.')
    return {key: value for key, value in old.items() if key != "enabled"}


def _settings(options: Namespace, config: Path) -> Json:
    settings = {name: _value(text) for name, text in map(_pair, options.set)}
    if Path.cwd() != config.parent.resolve():
        settings = {name: _anchored(value) for name, value in settings.items()}
    for key, pairs in (("env", options.env), ("headers", options.header)):
        if pairs:
            settings[key] = dict(map(_pair, pairs))
    return settings


def _pair(text: str) -> tuple[str, str]:
    if not (pair := re.fullmatch(r"([\w.-]+)(?:=|: *)(.*)", text, re.DOTALL)):
        raise ConfigError("Write each --set, --env and --header as NAME=VALUE.")
    return pair[1], pair[2]


def _value(text: str) -> object:
    """Plain text needs no quotes, and 1.10 or 007 stays as it was typed."""
    if text.startswith(("[", "{", '"', "'")) or re.fullmatch(r"true|false|0|-?[1-9]\d{,14}", text):
        try:
            return tomli.loads(f"value = {text}")["value"]
        except tomli.TOMLDecodeError as error:
            raise ConfigError(f'A --set value is not valid TOML: {error.msg}. Write a list as ["a", "b"].') from None
    return text


def _anchored(value: object) -> object:
    """At a terminal, ./notes starts at the working folder. In the config it would start at the config's."""
    if isinstance(value, list):
        return [_anchored(item) for item in value]
    if isinstance(value, str) and re.match(r"\.\.?($|[\\/])", value):
        return literal(Path(value).resolve().as_posix())
    return value


def _enable(document: TomlDocument, name: str, table: Json, settings: Json, *, force: bool) -> int:
    for key, value in settings.items():
        table[key] = table[key] | value if isinstance(table.get(key), dict) and isinstance(value, dict) else value
    draft = document.changed(pack_changes({name: table}))
    if name not in as_config(draft).packs:
        raise ConfigError(f'"{name}" would not be enabled. To take a pack out, run `packhost remove`.')
    outcome = try_packs(draft, [name])[name]
    # Logging in needs the table to be there.
    if outcome.problem and not (force or outcome.wants_login):
        raise PackhostError(f'"{name}" did not start, so it was not added (--force adds it anyway). {outcome.problem}')

    config = save_config(document, {name: table})
    show(f"{name} is enabled in {document.file}.")
    more = f" and {len(outcome.tools) - _TOOLS_SHOWN} more" if len(outcome.tools) > _TOOLS_SHOWN else ""
    tools = f"Its tools: {', '.join(outcome.tools[:_TOOLS_SHOWN]) or 'none'}{more}."
    of_clients = [
        f"{report['client']}: {problem}" for report in check_clients(config) for problem in report["problems"]
    ]
    show("\n".join([outcome.problem or tools, *outcome.warnings, *of_clients]))
    return 0
