"""The commands that write or trust an mcp.toml."""

import re
import sys
from argparse import Namespace
from pathlib import Path

from packhost import Json, Session
from packhost.cli.console import TerminalPrompter, confirm, show, show_progress
from packhost.cli.pairs import parse_pair, parse_value
from packhost.config.locate import (
    FILE_NAME,
    user_config_file,
)
from packhost.config.values import literal
from packhost.environment import exporting
from packhost.errors import ConfigError
from packhost.manage.adding import check_name, is_in_store, plan_add
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.config_file import init_config, open_config
from packhost.manage.packages import plan_package
from packhost.manage.trusting import plan_trust
from packhost.secrets.redact import redact_config


def run_init(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    file = session.locate(options.config or (user_config_file() if options.user else FILE_NAME))
    show(*init_config(session, file, options.roots))
    return 0


def run_trust(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    plan = plan_trust(session, options.config)
    if sys.stdin.isatty() and not options.yes:
        show(plan.text)
    return int(not plan.offer(TerminalPrompter(options.yes)))


def run_add(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    edit, what = open_config(session, options.config), options.what
    words = options.words[1:] if options.words and options.words[0] == "--" else options.words  # Older Pythons keep it.
    check_name(what if words else options.name)
    if not (words or options.package) and is_in_store(edit, what, options.name):
        from packhost.cli.store import add_from_store  # It loads the SDK and the sandbox.

        return add_from_store(edit, options)
    if options.via or options.no_sandbox or options.read or options.write or options.network:
        raise ConfigError("--via, --no-sandbox and the grants are for the store's servers. Use --set sandbox=... here.")
    settings = _settings(options, session.folder, edit.document.file)
    installing = exporting(session, edit.config().host.env)
    if not words and (plan := plan_package(installing, what, from_index=options.package)):
        if not confirm(f"Install {redact_config(plan.package)} into {sys.prefix}? That runs its code.", options.yes):
            return 1
        what = plan.apply(show_progress)
    show(*plan_add(edit, what, words, options.name, settings).apply(show_progress, force=options.force))
    return 0


def _settings(options: Namespace, folder: Path, config: Path) -> Json:
    settings = {name: parse_value(text) for name, text in map(parse_pair, options.set)}
    if folder != config.parent.resolve():
        settings = {name: _anchored(value, folder) for name, value in settings.items()}
    pairs = {"env": options.env, "headers": options.header}
    return settings | {key: dict(map(parse_pair, texts)) for key, texts in pairs.items() if texts}


def _anchored(value: object, folder: Path) -> object:
    """Make a path such as ./notes absolute, since in the config it would start at the config's folder."""
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    is_relative = isinstance(value, str) and re.match(r"\.\.?($|[\\/])", value)
    return literal((folder / str(value)).resolve().as_posix()) if is_relative else value
