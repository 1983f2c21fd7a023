import sys
from argparse import Namespace
from difflib import get_close_matches

from packhost.cli.asking import change_client, show
from packhost.clients.checks import problems_with_entry
from packhost.clients.entry import ENTRY_NAME, entry_for
from packhost.clients.jsonc import JsonDocument
from packhost.clients.places import read_document, user_file
from packhost.clients.table import CLIENTS, OTHER, Client
from packhost.config import Config, load_config, user_config_file
from packhost.config.edit import Document
from packhost.errors import ConfigError


def run(options: Namespace) -> int:
    name = options.client.lower()
    # Strictly, since any other name is taken for a client that is not in the table.
    near = [known for known in CLIENTS if known.startswith(name)] or get_close_matches(name, CLIENTS, 1, cutoff=0.75)
    if name not in CLIENTS and near:
        choices = " or ".join(f'"{known}"' for known in near)
        raise ConfigError(f"Did you mean {choices}? For a client that is not known, run `packhost install other`.")
    client = CLIENTS.get(name, OTHER)
    file = options.file.expanduser().absolute() if options.file else user_file(client)
    if options.remove:
        if not file:
            raise ConfigError(f"Take the entry named {ENTRY_NAME} out in the MCP settings of {client.title}.")
        return _remove(client, read_document(file), options.yes)

    config = load_config(options.config)
    if config.notice:
        print(config.notice, file=sys.stderr)
    if options.print or not file:
        print(f"Paste this into the MCP settings of {client.title}:", file=sys.stderr, flush=True)
        render = read_document(file).render if file else JsonDocument.render
        print(render({client.key: {ENTRY_NAME: entry_for(client, config)}}), end="")
        return 0
    return _install(name, client, read_document(file), config, options.yes)


def _install(name: str, client: Client, document: Document, config: Config, yes: bool) -> int:
    old = document.table((client.key,)).get(ENTRY_NAME)
    entry = entry_for(client, config, old)
    if not config.file:
        print("With no config, packs work in the folder that the client starts in. To choose the folders instead,")
        print("run `packhost init --user ~/projects`.\n")
    elif config.file != user_config_file():
        print(f"{client.title} will use {config.file} in every folder, and follow its changes without asking.\n")
    if entry == old:
        print(f"{document.file} has the entry already.")
    elif not change_client(client, document, {(client.key, ENTRY_NAME): entry}, "Write this entry?", yes):
        return 1
    for problem in problems_with_entry(name, read_document(document.file), config):
        show(problem)
    return 0


def _remove(client: Client, document: Document, yes: bool) -> int:
    if ENTRY_NAME not in document.table((client.key,)):
        print(f"{document.file} has no entry for packhost.")
        return 0
    return int(not change_client(client, document, {(client.key, ENTRY_NAME): None}, "Take this entry out?", yes))
