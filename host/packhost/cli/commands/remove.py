from argparse import Namespace

from packhost.cli.asking import confirm, show_diff
from packhost.cli.editing import open_config, pack_changes, save_config
from packhost.errors import ConfigError, did_you_mean


def run(options: Namespace) -> int:
    document, name = open_config(options.config), options.name
    if name not in (packs := document.table(("packs",))):
        users = [table for table, keys in packs.items() if keys.get("use") == name]
        hint = did_you_mean(users[0] if users else name, packs)
        raise ConfigError(f'{document.file} has no pack named "{name}".{hint} It has: {", ".join(packs) or "none"}.')
    show_diff(document, pack_changes({name: None}))
    if not confirm(f"Remove {name}?", options.yes):
        return 1
    save_config(document, {name: None})
    print(f"Removed {name} from {document.file}.")
    return 0
