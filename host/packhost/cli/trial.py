"""Starts packs once, under a config that need not be saved yet. That also caches their lists.

It happens in a process of its own: a host takes over the standard streams, and a package may just have been installed.
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packhost.config import parse_config
from packhost.config.edit import Document
from packhost.errors import PackhostError


class Outcome(NamedTuple):
    problem: str | None
    tools: list[str]
    warnings: list[str]


def try_packs(config: Document, names: list[str]) -> dict[str, Outcome]:
    if not names:
        return {}
    print(f"Starting {', '.join(names)}...", file=sys.stderr, flush=True)
    config.file.parent.mkdir(parents=True, exist_ok=True)  # It is their working folder.
    request = json.dumps([str(config.file), config.text, names]).encode()
    done = subprocess.run([sys.executable, "-P", "-m", __name__], input=request, stdout=subprocess.PIPE)
    if not done.stdout:
        raise PackhostError(f"Starting {', '.join(names)} ended the process, with status {done.returncode}.")
    return {name: Outcome(*outcome) for name, outcome in json.loads(done.stdout).items()}


def _answer() -> int:
    # Imported here, so that the process that asks does not load the SDK.
    from packhost.cli.progress import start_with_progress
    from packhost.cli.terminal import Terminal
    from packhost.host import open_host
    from packhost.logs import log_to_stderr
    from packhost.processes import run_to_exit

    terminal = Terminal()
    log_to_stderr("critical")
    file, text, names = json.loads(terminal.read())
    config = parse_config(Path(file), text.encode())

    async def start() -> int:
        async with open_host(replace(config, packs={name: config.packs[name] for name in names})) as host:
            await start_with_progress(packs := host.roster.configured())
            outcomes = {}
            for pack in packs:
                entries = host.roster.catalogue.tools.entries
                tools = [name for name, entry in entries.items() if entry.namespace == pack.namespace]
                problem = None if pack.link else pack.problem or "It stopped."
                outcomes[pack.namespace] = Outcome(problem, tools, list(pack.link.warnings) if pack.link else [])
            terminal.print_json(outcomes)
        return 0

    return run_to_exit(start())


if __name__ == "__main__":
    sys.exit(_answer())
