"""Starts packs once, under a config that need not be saved yet. That also caches their lists.

It happens in a process of its own: a host takes over the standard streams, and a package may just have been installed.
"""

import json
import subprocess
import sys
from typing import NamedTuple

from packhost.config.edit import Document
from packhost.errors import PackhostError


class Outcome(NamedTuple):
    problem: str | None
    tools: list[str]
    warnings: list[str]
    wants_login: bool


def try_packs(config: Document, names: list[str]) -> dict[str, Outcome]:
    if not names:
        return {}
    print(f"Starting {', '.join(names)}...", file=sys.stderr, flush=True)
    config.file.parent.mkdir(parents=True, exist_ok=True)  # It is their working folder.
    request = json.dumps([str(config.file), config.text, names]).encode()
    done = subprocess.run([sys.executable, "-P", "-m", "packhost.cli.trial_run"], input=request, stdout=subprocess.PIPE)
    if not done.stdout:
        raise PackhostError(f"Starting {', '.join(names)} ended the process, with status {done.returncode}.")
    return {name: Outcome(*outcome) for name, outcome in json.loads(done.stdout).items()}
