"""The argument parser, which declares every command and option."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from packhost.manage.clients.table import CLIENTS

_ADD_EXAMPLES = """examples:
  packhost add io.github.owner/server           a server in the registry, which `packhost search` finds
  packhost add weather.mcpb                     a bundle
  packhost add notes --set vault=~/notes        an installed pack
  packhost add tools.py                         a script
  packhost add https://mcp.example.com/mcp      a URL
  packhost add time -- uvx mcp-server-time      a name, and a command
  packhost add ./weather                        a package: a folder, a wheel or a git+https address
  packhost add --package weather-pack           a package from your package index

The pack is started first, and the config is changed only if that works."""
_CALL_EXAMPLES = """examples:
  packhost call fs_read path=README.md
  packhost call git_add 'paths=["a.txt"]'
  packhost call notes_add '{"id": "plan", "content": "Ship it."}'
  echo '{"path": "."}' | packhost call fs_list -
  git log | packhost call notes_add id=history --stdin content

The exit status is 0 if the tool succeeded, 1 if it failed, and 2 for a mistake in the command or the config."""
_SECRET_EXAMPLES = """examples:
  packhost secret set github/token              the keyring, for ${keyring:github/token}
  gh auth token | packhost secret set github/token
  packhost secret set github-token              a private file, for ${secret:github-token}

The value is typed unseen, or piped in."""


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    given = list(sys.argv[1:] if argv is None else argv)
    parser = build_parser(only_serve=given[:1] == ["serve"])
    options, rest = parser.parse_known_args(argv)
    # argparse takes a run of positional words only up to the first option among them.
    if options.command == "call" and not any(word.startswith("-") and word != "-" for word in rest):
        options.arguments += rest
    elif "names" in options and not any(word.startswith("-") for word in rest):
        options.names += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    # With no WHAT before the dashes, argparse takes the command's first word for it.
    if options.command == "add" and "--" in given:
        command = given[given.index("--") + 1 :]
        if command == [options.what, *(options.words or ())] and (options.name or options.words):
            if not options.name:
                parser.error("a command needs a name, as in: packhost add NAME -- COMMAND")
            options.what, options.words = options.name, command
    return options


def build_parser(*, only_serve: bool = False) -> argparse.ArgumentParser:
    """Declare the commands. A client's launch needs only `serve`, and the rest would add a tenth to its time."""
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

    serve = command("serve", "serve the packs to an MCP client on standard input and output, or to many over HTTP")
    serve.add_argument("--http", action="store_true", help="serve Streamable HTTP at /mcp and WebSocket at /ws")
    serve.add_argument("--host", metavar="ADDRESS", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, help="the port to listen on (default: 8765)")
    serve.add_argument("--no-auth", action="store_true", help="require no token; only on loopback")
    if only_serve:
        return parser

    _add_setup_commands(command)
    _add_everyday_commands(command)
    listing = command("list", "show the tools, prompts and resources, and what each pack costs", json=True)
    listing.add_argument("--resources", action="store_true", help="start the packs whose resources come and go")

    call = command("call", "call a tool", json=True, epilog=_CALL_EXAMPLES)
    call.add_argument("tool", help="its published name, such as fs_read")
    call.add_argument("arguments", nargs="*", metavar="ARGUMENT", help="NAME=VALUE, a JSON object, or - to read one")
    call.add_argument("--stdin", metavar="NAME", help="give standard input as this argument")
    call.add_argument("--output", "-o", type=Path, metavar="FILE", help="save the image or other file in the result")

    login = command("login", "sign in to a pack's server with OAuth, in your browser")
    login.add_argument("name", help="the pack")
    login.add_argument("--logout", action="store_true", help="revoke and forget the login instead")

    command("doctor", "start each pack, and say what is wrong and how to mend it", json=True)

    _add_control_commands(command)

    new = command("new", "write a new pack, ready to install and test")
    new.add_argument("name", help="its name, which is also its folder's")
    return parser


class _Suggestions(list[str]):
    """A list of choices that shell completion offers, but that lets argparse accept any other word too."""

    def __contains__(self, _: object) -> bool:
        return True


def _add_setup_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    init = command("init", "write an mcp.toml with the four bundled packs, and trust it")
    init.add_argument("roots", nargs="*", type=Path, metavar="ROOT", help="folders for files and git (default: here)")
    init.add_argument("--user", action="store_true", help="write your own config, for every project")

    trust = command("trust", "allow the project's mcp.toml to be used as it now stands")

    clients, epilog = _Suggestions(CLIENTS), f"clients:\n  {', '.join(CLIENTS)}"
    install = command("install", "give an MCP client the entry that starts packhost", epilog=epilog)
    install.add_argument("client", choices=clients, metavar="CLIENT", help="for any other, it prints what to paste")
    install.add_argument("--remove", action="store_true", help="take the entry out again")
    install.add_argument("--file", type=Path, metavar="PATH", help="the client's file, if it is not the usual one")
    install.add_argument("--url", help="connect to a shared host at this address, and start none")
    install.add_argument("--no-token", action="store_true", help="with --url: the host has OAuth, or takes no token")
    install.add_argument("--print", action="store_true", help="print the entry, and change nothing")

    bring = command("import", "copy a client's servers into mcp.toml", epilog=epilog)
    bring.add_argument("source", choices=clients, metavar="CLIENT|FILE", help="a client, or a file of servers")
    bring.add_argument("--keep", action="store_true", help="leave the client's file as it is")

    add = command(
        "add", "add a server from the registry, a bundle, a pack, a script, a command or a URL", epilog=_ADD_EXAMPLES
    )
    add.add_argument("what", metavar="WHAT", help="see the examples")
    # Taken as they are, options included.
    words = add.add_argument("words", nargs=argparse.PARSER, metavar="-- COMMAND", help="a server's command line")
    words.required = False
    add.add_argument("--name", help="the table's name, which prefixes the tools")
    add.add_argument("--package", action="store_true", help="WHAT is a package to download and install")
    for option, summary in (("set", "a setting"), ("env", "a variable for its process"), ("header", "an HTTP header")):
        add.add_argument(f"--{option}", action="append", default=[], metavar="NAME=VALUE", help=summary)
    add.add_argument("--force", action="store_true", help="add it even if it does not start")

    add.add_argument("--via", choices=["npm", "pypi", "remote", "mcpb", "oci"], help="which of a server's packages")
    _add_store_commands(command, add)

    remove = command("remove", "take packs out of mcp.toml")
    remove.add_argument("names", nargs="+", metavar="NAME", help="a table's name")

    for asking in (trust, install, bring, add, remove):
        asking.add_argument("--yes", "-y", action="store_true", help="do not ask first")

    packs = command("packs", "show the installed packs, with their versions and settings", json=True)
    packs.add_argument("name", nargs="?", help="describe this one's settings")

    schema = command("schema", "print the JSON Schema of mcp.toml")
    schema.add_argument("--save", action="store_true", help="renew your editor's copy, with every installed pack")

    completion = command("completion", "print a script that completes packhost's commands in your shell")
    completion.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh", "powershell"])


def _add_store_commands(command: Callable[..., argparse.ArgumentParser], add: argparse.ArgumentParser) -> None:
    search = command("search", "find servers in the MCP registry, and installed packs", json=True)
    search.add_argument("names", nargs="+", metavar="WORD", help="what it should do, or its name")
    search.add_argument("--limit", "-n", type=int, default=10, metavar="N", help="the best N (default: 10)")
    copy = search.add_mutually_exclusive_group()
    copy.add_argument("--refresh", action="store_true", help="refresh the local copy, even if it is under an hour old")
    copy.add_argument("--offline", action="store_true", help="use the local copy as it is")

    update = command("update", "update pinned servers, or pin one that npx or uvx starts")
    update.add_argument("names", nargs="*", metavar="NAME", help="a table's name (default: every pinned server)")
    update.add_argument("--back", action="store_true", help="go back to the version before")
    update.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a new version's setting")
    update.add_argument("--force", action="store_true", help="swap it in even if it does not start")
    update.add_argument("--yes", "-y", action="store_true", help="do not ask first")
    update.set_defaults(env=[], header=[])
    for installing in (add, update):
        for grant, metavar, what in (
            ("read", "PATH", "read"),
            ("write", "PATH", "change"),
            ("network", "HOST", "reach"),
        ):
            installing.add_argument(
                f"--{grant}", action="append", default=[], metavar=metavar, help=f"let a confined server {what} this"
            )
        installing.add_argument("--no-sandbox", action="store_true", help="run it with all of your rights")


def _add_everyday_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    ui = command("ui", "open a local page on which to see and manage it all")
    ui.add_argument("--port", type=int, default=0, help="the port to listen on (default: any free one)")
    ui.add_argument("--no-open", action="store_true", help="only print the link, and open no browser")

    command("status", "show the running hosts, their clients and projects, and each pack's state", json=True)
    restart = command("restart", "restart packs in every running host that has them", json=True)
    enable = command("enable", "turn packs in mcp.toml back on")
    disable = command("disable", "turn packs off, and keep their tables")
    for naming in (restart, enable, disable):
        naming.add_argument("names", nargs="+", metavar="NAME", help="a table's name")
    for switch in (enable, disable):
        switch.add_argument("--yes", "-y", action="store_true", help="accepted for scripts' sake; nothing is asked")

    secret = command(
        "secret", "store, remove or list the secrets that a config uses", json=True, epilog=_SECRET_EXAMPLES
    )
    secret.add_argument("action", choices=["set", "remove", "list"])
    secret.add_argument("names", nargs="*", metavar="SERVICE/NAME", help="or one word, for a private file")
    secret.add_argument("--yes", "-y", action="store_true", help="do not ask before removing")


def _add_control_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    lock = command("lock", "record every pack's definitions in mcp.lock, so that changes are held back")
    lock.add_argument("--yes", "-y", action="store_true", help="accept the changes without asking")
    lock.add_argument("--check", action="store_true", help="only show the changes, and fail if there are any")

    approve = command("approve", "allow a waiting call once, or list those that wait")
    approve.add_argument("id", nargs="?", help="the id that the call was refused with")
    answer = approve.add_mutually_exclusive_group()
    answer.add_argument("--always", action="store_true", help="also allow what the question offers for good")
    answer.add_argument("--decline", action="store_true", help="say no")
    approve.add_argument("--yes", "-y", action="store_true", help="do not ask first")
    log = command("log", "show the calls that were made", json=True)
    log.add_argument("--tool", metavar="GLOB", help="only these published names")
    log.add_argument("--pack", metavar="GLOB", help="only these packs")
    log.add_argument("--caller", metavar="TEXT", help="only callers or clients whose name holds this")
    log.add_argument(
        "--decision", choices=["allowed", "approved", "denied", "declined", "unanswered", "held", "not found"]
    )
    log.add_argument("--outcome", choices=["ok", "error", "cancelled", "input required"])
    log.add_argument("--since", metavar="WHEN", help="an age such as 10m, 2h or 7d, or a date")
    log.add_argument("--limit", "-n", type=int, default=50, metavar="N", help="the last N (default: 50; 0 for all)")
    view = log.add_mutually_exclusive_group()
    view.add_argument("--follow", "-f", action="store_true", help="go on showing calls as they are made")
    view.add_argument("--summary", action="store_true", help="sum the calls up by tool")

    token = command("token", "create, list or revoke the tokens of serve --http", json=True)
    token.add_argument("action", choices=["create", "list", "revoke"])
    token.add_argument("name", nargs="?")
    token.add_argument("--packs", metavar="A,B", help="limit a new token to these packs")
    token.add_argument("--read-only", action="store_true", help="limit a new token to read-only tools")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"packhost {version('packhost')}")
        parser.exit()
