"""A first set-up: choosing folders and a vault, and finding the clients on this machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packhost.calls import Json
from packhost.errors import InvalidValues, PackhostError, explain
from packhost.manage.clients.entry import entry_keys
from packhost.manage.clients.places import read_document, user_file
from packhost.manage.clients.rule_files import ClientRules
from packhost.manage.clients.servers import find_servers, server_scopes
from packhost.manage.clients.table import CLIENTS
from packhost.manage.config_file import PACKS_WITH_ROOTS, PROJECT_ROOT, ConfigEdit, spell_path
from packhost.session import Session

_PACK_WITH_VAULT = "notes"
_PACKS_BY_KEY = {"roots": PACKS_WITH_ROOTS, "vault": (_PACK_WITH_VAULT,)}


@dataclass(frozen=True)
class FoundClient:
    name: str
    title: str
    file: Path
    is_connected: bool = False
    servers: Sequence[str] = ()
    """The servers in its file, which an import would move."""
    problem: str = ""


def find_clients(session: Session) -> Iterator[FoundClient]:
    """Yield each client that has its file, or that file's folder, on this machine. This blocks."""
    for name, client in CLIENTS.items():
        if not (file := user_file(session, client)):
            continue
        found = FoundClient(name, client.title, file)
        try:
            if file.exists() or (file.parent.is_dir() and file.parent != Path.home()):
                document = read_document(file)
                scopes = server_scopes(session, client, document, None)
                rules = ((ClientRules(session, client, document, project), tables) for tables, project in scopes)
                servers = [server.keys[-1] for each, tables in rules for server in find_servers(each, tables, None)]
                yield replace(found, is_connected=bool(document.get(entry_keys(client, document))), servers=servers)
        except (PackhostError, OSError) as error:
            yield replace(found, problem=explain(error))


def chosen_folders(edit: ConfigEdit) -> Json:
    """Return the `roots` other than the project, and the `vault`, that a config has now."""
    tables = {key: next(_tables(edit, packs), ("", {}))[1] for key, packs in _PACKS_BY_KEY.items()}
    roots = listed if isinstance(listed := tables["roots"].get("roots"), list) else []
    return {"roots": [root for root in roots if root != PROJECT_ROOT], "vault": tables["vault"].get("vault")}


def plan_folders(edit: ConfigEdit, changes: Json) -> ConfigEdit:
    """Plan to change the `roots`, the `vault` or both. A folder that does not exist raises `InvalidValues`."""

    def spell(key: str, text: str) -> str:
        if "${" in text or text in chosen_folders(edit)["roots"]:
            return text
        if not (folder := edit.session.locate(text)).is_dir():
            raise InvalidValues.of(key, f"{folder} is not a folder.")
        return spell_path(folder.resolve(), edit.document.file)

    tables: Json = {}
    if "roots" in changes:
        roots = list(dict.fromkeys([PROJECT_ROOT, *(spell("roots", root) for root in changes["roots"] or ())]))
        tables |= {name: table | {"roots": roots} for name, table in _tables(edit, PACKS_WITH_ROOTS)}
    if "vault" in changes:
        vault = {"vault": spell("vault", changes["vault"])} if changes["vault"] else {}
        name, table = next(_tables(edit, [_PACK_WITH_VAULT]), (_PACK_WITH_VAULT, {}))
        tables[name] = {key: value for key, value in table.items() if key != "vault"} | vault
    return replace(edit, tables=tables)


def _tables(edit: ConfigEdit, packs: Sequence[str]) -> Iterator[tuple[str, Json]]:
    """Yield the first table of each of these installed packs. A second one was set up for some other purpose."""
    enabled = edit.config().packs
    for pack in packs:
        if name := next((name for name in edit.packs if name in enabled and enabled[name].use == pack), None):
            yield name, edit.packs[name]
