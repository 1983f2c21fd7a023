"""The commands that set packhost up: its config, its packs and its clients."""

import argparse
from collections.abc import Callable
from pathlib import Path


def add_setup_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    init = command("init", "write an mcp.toml with the four bundled packs, and trust it")
    init.add_argument("roots", nargs="*", type=Path, metavar="ROOT", help="folders for files and git (default: here)")
    init.add_argument("--user", action="store_true", help="write your own config, used in every folder")

    trust = command("trust", "allow ./mcp.toml to be used as it now stands")
    trust.add_argument("--yes", "-y", action="store_true", help="do not ask first")
