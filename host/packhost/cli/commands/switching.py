"""The commands that enable, disable or remove the packs of a config."""

from argparse import Namespace

from packhost.cli.console import TerminalPrompter, show
from packhost.config.lock import LockedPack
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.config_file import open_config
from packhost.manage.switching import plan_switch, remove_packs
from packhost.session import Session


def run_enable(options: Namespace, session: Session) -> int:
    _switch(options, session, enabled=True)
    packs = open_config(session, options.config).config().packs
    if held := [name for name in options.names if packs[name].locked == LockedPack()]:
        show(f"The tools of {', '.join(held)} are held back until you run `packhost lock`.")
    return 0


def run_disable(options: Namespace, session: Session) -> int:
    _switch(options, session, enabled=False)
    return 0


def _switch(options: Namespace, session: Session, *, enabled: bool) -> None:
    refuse_if_run_by_a_tool()
    plans = plan_switch(open_config(session, options.config), options.names, enabled=enabled)
    state = "enabled" if enabled else "disabled"
    for plan in plans:
        show(*plan.apply(), f"{state.capitalize()} {', '.join(plan.tables)} in {plan.document.file}.")
    show(*(f"{name} is already {state}." for name in options.names if not any(name in plan.tables for plan in plans)))


def run_remove(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    return int(not remove_packs(open_config(session, options.config), options.names, TerminalPrompter(options.yes)))
