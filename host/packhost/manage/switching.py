"""Enabling, disabling and removing packs. Each change goes to the topmost file that has a table for the pack."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from packhost.config.locate import user_config_file
from packhost.errors import ConfigError, did_you_mean
from packhost.manage.config_file import ConfigEdit, open_config
from packhost.manage.prompter import Prompter
from packhost.manage.store.removing import free


def remove_packs(top: ConfigEdit, names: Iterable[str], prompter: Prompter) -> bool:
    """Offer to take packs out of the config, with all that the store has installed for them."""
    plans = [replace(edit, tables=dict.fromkeys(own)) for edit, own in _by_file(top, names)]
    removals = [f"{', '.join(plan.tables)} from {plan.document.file}" for plan in plans]
    if not prompter.confirm(f"Remove {', and '.join(removals)}?", "\n".join(plan.diff() for plan in plans)):
        return False
    for plan, removal in zip(plans, removals, strict=True):
        uncovered = [name for name in plan.tables if name in plan.inherited_packs]
        prompter.show(*plan.apply(), f"Removed {removal}.")
        for name in plan.tables:
            prompter.show(*free(plan.document.file, name))
        for name in uncovered:
            prompter.show(f"{user_config_file()} has a table for {name} as well, which now applies alone.")
    return True


def plan_switch(top: ConfigEdit, names: Iterable[str], *, enabled: bool) -> list[ConfigEdit]:
    """Plan to enable or disable packs, leaving out those that are so already."""
    running = top.config().packs
    unswitched = [(edit, [name for name in own if (name in running) != enabled]) for edit, own in _by_file(top, names)]
    return [plan_switch_in(edit, own, enabled=enabled) for edit, own in unswitched if own]


def plan_switch_in(edit: ConfigEdit, names: Iterable[str], *, enabled: bool) -> ConfigEdit:
    """Plan to enable or disable packs in one file, which need not have a table for them yet."""
    below, tables = edit.inherited_packs, {}
    for name in names:
        table = edit.packs.get(name, {}) | {"enabled": enabled}
        if enabled and below.get(name, {}).get("enabled", True) is True:
            del table["enabled"]
        tables[name] = table if table or name not in below else None
    after = (plan := replace(edit, tables=tables)).config().packs
    for name in (name for name in tables if (name in after) != enabled):
        raise ConfigError(f"A PACKHOST_PACKS variable decides whether {name} is enabled. Unset it first.")
    return plan


def _by_file(top: ConfigEdit, names: Iterable[str]) -> Iterator[tuple[ConfigEdit, list[str]]]:
    """Check every name, and then yield each file with the names whose topmost table it has."""
    names, packs = list(dict.fromkeys(names)), top.inherited_packs | top.packs
    for name in (name for name in names if name not in packs):
        users = [table for table, keys in packs.items() if keys.get("use") == name]
        hint, file = did_you_mean(users[0] if users else name, packs), top.document.file
        raise ConfigError(f'{file} has no pack named "{name}".{hint} It has: {", ".join(packs) or "none"}.')
    if own := [name for name in names if name in top.packs]:
        yield top, own
    if inherited := [name for name in names if name not in own]:
        yield open_config(top.session, user_config_file()), inherited
