"""Every command and option."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packhost.cli.setup_arguments import add_setup_commands

_CALL_EXAMPLES = """examples:
  packhost call fs_read path=README.md
  packhost call git_add 'paths=["a.txt"]'
  packhost call notes_add '{"id": "plan", "content": "Ship it."}'
  echo '{"path": "."}' | packhost call fs_list -
  git log | packhost call notes_add id=history --stdin content

The exit status is 0 if the tool succeeded, 1 if it failed, and 2 for a mistake in the command or the config."""


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    options, rest = parser.parse_known_args(argv)
    # argparse takes a run of positional words only up to the first option among them.
    if options.command == "call" and not any(word.startswith("-") and word != "-" for word in rest):
        options.arguments += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="packhost", description="One MCP server that hosts many packs of tools.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, *, json: bool = False, epilog: str | None = None) -> argparse.ArgumentParser:
        subparser = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.add_argument("--config", type=Path, metavar="PATH", help="the mcp.toml to use")
        if json:
            subparser.add_argument("--json", action="store_true", help="print JSON, for programs")
        return subparser

    command("serve", "serve the packs to an MCP client, on standard input and output")

    add_setup_commands(command)
    command("list", "show the published tools, prompts and resources", json=True)

    call = command("call", "call a tool", json=True, epilog=_CALL_EXAMPLES)
    call.add_argument("tool", help="its published name, such as fs_read")
    call.add_argument("arguments", nargs="*", metavar="ARGUMENT", help="NAME=VALUE, a JSON object, or - to read one")
    call.add_argument("--stdin", metavar="NAME", help="give standard input as this argument")
    call.add_argument("--output", "-o", type=Path, metavar="FILE", help="save the image or other file in the result")

    login = command("login", "sign in to a pack's server with OAuth, in your browser")
    login.add_argument("name", help="the pack")
    login.add_argument("--logout", action="store_true", help="revoke and forget the login instead")

    command("doctor", "start each pack, and say what is wrong and how to mend it", json=True)

    new = command("new", "write a new pack, ready to install and test")
    new.add_argument("name", help="its name, which is also its folder's")
    return parser


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"packhost {version('packhost')}")
        parser.exit()
