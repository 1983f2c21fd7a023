# ruff: noqa: N999 (a command's module bears its name)
import stat
import textwrap
from argparse import Namespace
from pathlib import Path

from packhost.calls import Json
from packhost.cli.asking import change_client, confirm, show, show_diff
from packhost.cli.editing import as_config, open_config, pack_changes, save_config
from packhost.cli.trial import Outcome, try_packs
from packhost.clients.entry import ENTRY_NAME, entry_for, is_switched_off, uses_config
from packhost.clients.places import identify, project_files, read_document, user_file
from packhost.clients.servers import Server, find_servers, other_projects
from packhost.clients.table import CLIENTS, Client
from packhost.config import Config
from packhost.config.edit import Changes, Document, TomlDocument
from packhost.errors import ConfigError, did_you_mean


def run(options: Namespace) -> int:
    source = read_document(_source_file(options.source))
    if source.content is None:
        raise ConfigError(f"{source.file}: no such file.{did_you_mean(options.source, CLIENTS)}")
    client, project = identify(source)
    document = open_config(options.config)
    servers = find_servers(client, source, project, document.table(("packs",)))
    _point_out_others(client, source, project)
    if not servers:
        print(f'{source.file} has no servers to import under "{client.key}".')
        return 0

    config = as_config(document)
    tables: dict[str, Json | None] = {server.pack: server.table for server in servers if server.is_new}
    if tables:
        show_diff(document, pack_changes(tables))
        if not confirm("Add these packs, and start each once?", options.yes):
            return 1
        config = save_config(document, tables, private=not source.file.stat().st_mode & stat.S_IROTH)
    enabled = [server for server in servers if server.pack in config.packs]
    outcomes = try_packs(TomlDocument.read(document.file), [server.pack for server in enabled])
    for server in servers:
        outcome = outcomes.get(server.pack)
        if outcome and outcome.problem:
            server.gaps.append(f"It did not start. {outcome.problem}")
        _report(server, outcome)

    if (whole := [server for server in servers if not server.gaps]) and not options.keep:
        _offer_switch(client, source, config, whole, options.yes)
    if any(server.gaps for server in servers):
        print(f"The entries marked ! stay in {source.file}.")
    return 0


def _source_file(source: str) -> Path:
    if not (client := CLIENTS.get(source.lower())):
        return Path(source).expanduser().absolute()
    if not (file := user_file(client)):
        raise ConfigError(f"Save the JSON from the MCP settings of {client.title} to a file, and import that.")
    return file


def _point_out_others(client: Client, source: Document, project: Path | None) -> None:
    for folder in other_projects(client, source):
        show(f"{client.title} has more servers for {folder}. To import them, run this command there.")
    for file in () if project else project_files(client):
        show(f"{client.title} has settings for this project too. To import them, name the file: {file}")


def _report(server: Server, outcome: Outcome | None) -> None:
    if not server.table:
        state = "was not imported"
    elif not outcome:
        state = f"is the pack {server.pack}, which is not enabled"
    else:
        state = f"is the pack {server.pack}" + ("" if outcome.problem else f", with {len(outcome.tools)} tools")
    notes = [*server.gaps, *(outcome.warnings if outcome else ())]
    if rival := server.bundled_rival:
        notes.append(f"The bundled pack {rival} can replace it: see `packhost packs {rival}`.")
    lines = [f"{'!' if server.gaps else '+'} {server.keys[-1]} {state}.", *(textwrap.indent(n, "    ") for n in notes)]
    show("\n".join(lines))


def _offer_switch(client: Client, source: Document, config: Config, whole: list[Server], yes: bool) -> None:
    """The old entries go and packhost's comes in one write, so the client is never without the servers."""
    old = source.table((client.key,)).get(ENTRY_NAME)
    if isinstance(old, dict) and (is_switched_off(old) or not uses_config(old, config)):
        print(f"\nThe entries stay in {source.file}, since its packhost entry is off or does not use {config.file}.")
        return
    entry = entry_for(client, config, old)
    changes: Changes = {(client.key, ENTRY_NAME): entry} | {server.keys: None for server in whole}
    print(f"\nRules that {client.title} keeps elsewhere for these tools will not follow them to their new names.")
    change_client(client, source, changes, "Replace the old entries with packhost's?", yes)
