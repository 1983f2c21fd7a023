"""The entry that makes a client start this packhost."""

import os
import sys
from pathlib import Path

from packhost.calls import Json
from packhost.config import user_config_file

ENTRY_NAME = "packhost"

_FOLDER_VARIABLES = ("PACKHOST_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")


def host_entry(config: Path | None) -> Json:
    """`command`, `args` and `env`, which depend on neither the client's folder nor its environment."""
    # -P, or a folder that the client starts in could supply the modules.
    args = ["-P", "-m", "packhost", "serve"]
    # The user's own file needs no naming, and so a project's trusted file can still take its place.
    if config and config != user_config_file():
        args += ["--config", str(config)]
    # An app that starts from the desktop lacks the shell's PATH, on which packs find npx, uvx and git.
    folders = dict.fromkeys(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    env = {"PATH": os.pathsep.join(folders)}
    env |= {name: str(Path(value).expanduser().absolute()) for name in _FOLDER_VARIABLES if (value := os.getenv(name))}
    return {"command": sys.executable, "args": args, "env": env}
