"""Finds the pin, the file and the registry that go with a table."""

from packhost.config.config import Config
from packhost.config.layers import SOURCE_KEYS
from packhost.config.locate import user_config_file
from packhost.config.lock import Pin, read_lock
from packhost.manage.config_file import ConfigEdit, open_config
from packhost.manage.store.registry import Registry


def owner_of(top: ConfigEdit, name: str) -> ConfigEdit:
    """Return the file that says what a pack is, which may be the user's beneath a project's."""
    is_own = top.packs.get(name, {}).keys() & SOURCE_KEYS
    return open_config(top.session, user_config_file()) if name in top.inherited_packs and not is_own else top


def pin_in(edit: ConfigEdit, name: str) -> Pin | None:
    return read_lock(edit.document.file).pin_of(name, edit.packs.get(name, {}))


def table_of_server(edit: ConfigEdit, server: str, name: str | None) -> str | None:
    """Return the name of the table that has this server already. With `name`, only that table counts."""
    lock, tables = read_lock(edit.document.file), {n: t for n, t in edit.packs.items() if name in (None, n)}
    return next(
        (n for n in tables if (pin := lock.pin_of(n, tables[n])) and pin.server.lower() == server.lower()), None
    )


def registry_of(config: Config, pin: Pin) -> Registry:
    """Return the registry to ask about a pin: the config's or, if that names none, the one that it came from."""
    return Registry(config.host.registry if "registry" in config.host.model_fields_set else pin.registry)
