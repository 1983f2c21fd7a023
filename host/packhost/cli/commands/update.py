"""The command that updates pinned servers, goes back, and pins an `npx` or `uvx` line."""

import sys
from argparse import Namespace

from packhost.cli.console import show
from packhost.cli.store import TerminalStore, grants_in
from packhost.environment import ProcessVariables
from packhost.errors import ConfigError, PackhostError, did_you_mean
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.config_file import ConfigEdit, open_config
from packhost.manage.store.converting import runner_line
from packhost.manage.store.pins import owner_of, pin_in
from packhost.session import Session


def run_update(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    top = open_config(session, options.config)
    ProcessVariables().set(top.config().host.env)  # For its proxies and certificates.
    tables = top.inherited_packs | top.packs
    for name in (name for name in options.names if name not in tables):
        raise ConfigError(f'{top.document.file} has no pack named "{name}".{did_you_mean(name, tables)}')
    is_for_one = options.back or options.set or options.no_sandbox or any(grants_in(options, session).values())
    if is_for_one and len(options.names) != 1:
        raise ConfigError("Name one pack with --back, --set, --no-sandbox or a grant.")
    status, names = 0, options.names or [name for name in tables if pin_in(owner_of(top, name), name)]
    for name in names:
        try:
            status |= _update(owner_of(open_config(session, options.config), name), name, options)
        except PackhostError as error:
            if len(names) == 1:
                raise
            print(f"packhost: {name}: {error}", file=sys.stderr)
            status = 1
    if not names:
        show("No server is pinned. `packhost search` finds some.")
    for name in () if options.names else tables:
        if line := runner_line(tables[name]):
            show(
                f"{name} runs whatever {line[0]} fetches at each start. `packhost update {name}` pins and confines it."
            )
    return status


def _update(edit: ConfigEdit, name: str, options: Namespace) -> int:
    pin, has_line = pin_in(edit, name), bool(runner_line(edit.packs[name]))
    has_grants = any(grants_in(options, edit.session).values())
    if (options.set or (has_grants and not has_line)) and (options.back or not (pin and pin.server)):
        raise ConfigError(f"That cannot change the settings or the grants of {name}. Do so in {edit.document.file}.")
    if options.back:
        return int(not TerminalStore(options).go_back(edit, name))
    is_updated = TerminalStore(options).update(edit, name, grants_in(options, edit.session))
    if is_updated is None and (options.set or has_grants):
        raise ConfigError(f"So nothing was changed. Give the settings and the grants to `packhost add {name}`.")
    return int(is_updated is False)
