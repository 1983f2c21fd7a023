import json
import os
from argparse import Namespace
from pathlib import Path

from packhost.config import FILE_NAME, trust, user_config_file
from packhost.errors import ConfigError
from packhost.files import is_too_broad

_TEMPLATE = """\
# Each [packs.NAME] table enables a pack, and NAME prefixes its tools: fs_read, git_commit, ...
# Relative paths start at this file's folder. Run `packhost doctor` after a change.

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

    content = _TEMPLATE.format(roots=json.dumps([_spell(root, file) for root in roots], ensure_ascii=False)).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        stream.write(content)
    trust(file, content)
    print(f"Wrote {file}. Check it with `packhost doctor`; `packhost serve` shows the entry for your client.")
    return 0


def _spell(root: Path, file: Path) -> str:
    """Relative where it can be, so that the file still works once the project has moved."""
    folder = file.parent.resolve()
    return (root.relative_to(folder) if root.is_relative_to(folder) else root).as_posix().replace("${", "$${")
