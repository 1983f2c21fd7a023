import json
import os
from argparse import Namespace
from pathlib import Path

from packhost.calls import Json
from packhost.cli.editing import as_config, begin_config, offer_schema, open_config, save_config, spell_path
from packhost.config import FILE_NAME, trust, user_config_file
from packhost.errors import ConfigError
from packhost.files import is_too_broad

_TEMPLATE = """\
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


def run(options: Namespace) -> int:
    file = (options.config or (user_config_file() if options.user else Path(FILE_NAME))).expanduser().absolute()
    if not options.roots and is_too_broad(Path.cwd()):
        raise ConfigError(f"{Path.cwd()} is too broad to be a root. Name one, as in `packhost init ~/projects`.")
    roots = [root.expanduser().resolve() for root in options.roots or [Path.cwd()]]
    for root in roots:
        if not root.is_dir():
            raise ConfigError(f"The root {root} is not a folder.")
    spelled = [spell_path(root, file) for root in roots]
    if options.roots and file.is_file():
        return _give_roots(file, spelled)
    if os.path.lexists(file):
        raise ConfigError(f"{file} already exists, and is left as it is.")

    content = begin_config(_TEMPLATE.format(roots=json.dumps(spelled, ensure_ascii=False))).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        stream.write(content)
    trust(file, content)
    offer_schema()
    print(f"Wrote {file}. Check it with `packhost doctor`, then run `packhost install CLIENT`.")
    return 0


def _give_roots(file: Path, roots: list[str]) -> int:
    """`add` and `import` begin a config with none. Roots that the user has chosen are never replaced."""
    document = open_config(file)
    rootless: dict[str, Json | None] = {
        name: document.table(("packs", name)) | {"roots": roots}
        for name, pack in as_config(document).packs.items()
        if pack.use in ("filesystem", "git") and not any("roots" in key for key in pack.own_keys)
    }
    if not rootless:
        raise ConfigError(
            f"{file} already exists, and has no filesystem or git pack that lacks roots. Edit it instead."
        )
    save_config(document, rootless)
    print(f"Set the roots of {' and '.join(rootless)} in {file}.")
    return 0
