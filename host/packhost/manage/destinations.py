"""Chooses the config that each imported server goes to: the user's own, or that of the project it belongs to."""

from dataclasses import dataclass, replace
from pathlib import Path

from packhost import Json, PackhostError, Session
from packhost.config.documents.document import Document
from packhost.config.locate import FILE_NAME, named_config_file, user_config_file
from packhost.config.values import literal
from packhost.manage.clients.extract import extract_secrets
from packhost.manage.clients.places import repository_around
from packhost.manage.clients.rule_files import ClientRules
from packhost.manage.clients.servers import Server, choose_name, find_servers, server_scopes
from packhost.manage.clients.table import ClientApp
from packhost.manage.config_file import ConfigEdit, open_config, open_project_config


@dataclass(frozen=True)
class Destination:
    """A config, with the servers that go into it."""

    edit: ConfigEdit
    servers: list[Server]
    secrets: dict[str, str]
    """The secrets that its new tables name, and that are not stored yet."""


def find_destinations(
    session: Session, client: ClientApp, source: Document, project: Path | None, given: Path | None, *, private: bool
) -> list[Destination]:
    """Return where a file's servers go. `project` is the one that the whole file belongs to, if any."""
    named = named_config_file(session, given)
    users = open_config(session, named or user_config_file())
    destinations: dict[Path, Destination] = {}
    for tables, folder in server_scopes(session, client, source, project):
        file = named or (folder / FILE_NAME if folder else user_config_file())
        is_projects = bool(folder and file.parent.resolve() == folder.resolve())
        spelled = "." if is_projects else literal(folder.as_posix()) if folder else None
        if not (servers := find_servers(ClientRules(session, client, source, folder), tables, spelled)):
            continue
        if not (old := destinations.get(file)):
            edit = users if file == users.document.file else open_project_config(session, file)
            if folder and is_projects:
                edit = replace(edit, session=replace(session, folder=folder, project=folder))
            old = Destination(edit, [], {})
        can_be_committed = file != user_config_file() or repository_around(file)
        for server in servers:
            if server.table and can_be_committed:
                _set_secrets_aside(server, folder, old.secrets)
        earlier = [server for destination in destinations.values() for server in destination.servers]
        _name_all(servers, old.edit.packs, {} if named or not folder else users.packs, earlier)
        new = {server.pack: server.table for server in servers if server.is_new}
        edit = replace(old.edit, tables={**old.edit.tables, **new}, private=private and not is_projects)
        destinations[file] = Destination(edit, [*old.servers, *servers], old.secrets)
    return list(destinations.values())


def _set_secrets_aside(server: Server, project: Path | None, secrets: dict[str, str]) -> None:
    try:
        server.table = extract_secrets(server.table, f"{project.name if project else ''} {server.keys[-1]}", secrets)
    except PackhostError as error:
        server.table, server.gaps = {}, [str(error)]


def _name_all(servers: list[Server], packs: Json, beneath: Json, earlier: list[Server]) -> None:
    # A project's table would be merged with one of the user's that has its name.
    taken = {server.pack for server in earlier} | (beneath.keys() - packs.keys())
    for server in servers:
        if server.table:
            choose_name(server, packs, taken)
            taken.add(server.pack)
