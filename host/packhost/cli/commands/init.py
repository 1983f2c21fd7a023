import json
import os
from argparse import Namespace
from pathlib import Path

from packhost.cli.editing import begin_config, offer_schema, spell_path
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
    if os.path.lexists(file):
        raise ConfigError(f"{file} already exists, and is left as it is.")

    spelled = json.dumps([spell_path(root, file) for root in roots], ensure_ascii=False)
    content = begin_config(_TEMPLATE.format(roots=spelled)).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        stream.write(content)
    trust(file, content)
    offer_schema()
    print(f"Wrote {file}. Check it with `packhost doctor`, then run `packhost install CLIENT`.")
    return 0
