"""Giving a client the entry that starts packhost, and taking it out again."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from packhost import Json, Session
from packhost.config.config import Config, default_config
from packhost.config.documents.document import Changes, Document, Keys
from packhost.config.documents.jsonc import JsonDocument
from packhost.config.locate import load_config, named_config_file, user_config_file
from packhost.errors import ConfigError
from packhost.manage.clients.entry import (
    ENTRY_NAME,
    PROGRAM,
    command_line,
    entry_for,
    entry_keys,
    host_entry,
    is_switched_off,
    named_config,
    portable_entry,
    shuts_out,
    without_transport,
)
from packhost.manage.clients.places import project_of, read_document, repository_around
from packhost.manage.clients.rule_files import ClientRules
from packhost.manage.clients.shared_host import TOKEN_VARIABLE, SharedHost, endpoint
from packhost.manage.clients.table import CLIENTS, OTHER, ClientApp
from packhost.manage.prompter import Prompter
from packhost.processes import find_program
from packhost.projects import can_be_project

_NOT_ON_PATH = f"a project's entry runs `{PROGRAM}` by name, and that is not on your PATH"
# Gemini approves every tool of a server in its list of allowed ones, unless this list has the tool too.
_GEMINI_CONFIRMS = ("tools", "confirmationRequired")


@dataclass(frozen=True)
class ClientEdit:
    """A plan to change a client's file."""

    client: ClientApp
    document: Document
    changes: Changes

    def diff(self) -> str:
        return self.document.diff(self.changes)

    def apply(self) -> list[str]:
        """Save the change, and return what the user should be told."""
        backup = self.document.save(self.changes).backup
        wrote = f"Wrote {self.document.file}. Restart {self.client.title} to have it take effect."
        return [f"The old file is kept as {backup}", wrote] if backup else [wrote]


@dataclass(frozen=True)
class InstallPlan:
    remarks: list[str]
    edit: ClientEdit | None
    """The change to make. It is None if the file is as it should be."""

    def offer(self, prompter: Prompter, question: str) -> bool:
        """Offer the change, and say whether the file is now as planned."""
        prompter.show(*self.remarks)
        if self.edit and not prompter.confirm(question, self.edit.diff()):
            return False
        prompter.show(*(self.edit.apply() if self.edit else ()))
        return True


def find_client(name: str) -> ClientApp:
    """Look a client up. Any name that is not a near miss stands for a client that is not in the table."""
    near = [known for known in CLIENTS if known.startswith(name)] or get_close_matches(name, CLIENTS, 1, cutoff=0.75)
    if name not in CLIENTS and near:
        choices = " or ".join(f'"{known}"' for known in near)
        raise ConfigError(f"Did you mean {choices}? For a client that is not known, run `packhost install other`.")
    return CLIENTS.get(name, OTHER)


@dataclass(frozen=True)
class Target:
    """A client's file that is to start packhost."""

    client: ClientApp
    document: Document
    project: Path | None
    """The project that the file belongs to. None for a file that holds in every folder."""
    named: Path | None
    """The config that the user has named, which the entry then names too."""
    config: Config
    """What the entry will serve. For a file that holds in every folder, no project's config is part of that."""

    @property
    def keys(self) -> Keys:
        return entry_keys(self.client, self.document)

    @property
    def old(self) -> object:
        return self.document.get(self.keys)

    def local_entry(self, old: object = None) -> Json:
        launch = (
            portable_entry(self.project, self.named) if self.project else host_entry(self.config.session, self.named)
        )
        return entry_for(self.client, self.config, launch, old)

    def to_paste(self, entry: Json) -> str:
        for key in reversed(self.keys):
            entry = {key: entry}
        return self.document.render(entry)


def find_target(session: Session, client: ClientApp, file: Path | None, config_option: Path | None) -> Target:
    """Open a client's file. With none, the target stands for the client's own settings window."""
    document = read_document(file) if file else JsonDocument(Path(), None)
    named, project = named_config_file(session, config_option), file and project_of(session, client, file)
    if file and client is OTHER and (repository := repository_around(file)):
        is_here = session.folder.resolve().is_relative_to(repository)
        project = repository if is_here and can_be_project(repository, session.environment) else None
    if project:
        config = load_config(replace(session, folder=project, project=project), named)
    elif named or user_config_file().exists():
        config = load_config(session, named or user_config_file())
    else:
        config = default_config(session)
    return Target(client, document, project, named, config)


def shared_entry(target: Target, url: str, *, wants_token: bool, printed: bool) -> tuple[Json, list[str]]:
    """Return the entry for a shared host, and what the user must do about its token."""
    is_private = not (printed or target.project or repository_around(target.document.file))
    token = target.config.session.environment.get(TOKEN_VARIABLE) if is_private else None
    entry, remarks = SharedHost(endpoint(url), wants_token, token).entry_for(target.client)
    if printed or not isinstance(old := target.old, dict):
        return entry, remarks
    is_same_host = any(value == endpoint(url) for value in old.values())
    if is_same_host and wants_token and not token and "headers" in old and "headers" in entry:
        return old, []  # It may hold a token that the user has put in.
    return without_transport(old) | entry, remarks


def plan_install(target: Target) -> InstallPlan:
    client, session, remarks = target.client, target.config.session, []
    if target.project:
        if not find_program(PROGRAM, session.environment):
            remarks.append(f"The entry will not start yet: {_NOT_ON_PATH}.\n")
    elif target.named and target.named != user_config_file():
        remarks.append(
            f"{client.title} will use {target.named} in every folder, and follow its changes without asking.\n"
        )
    elif not target.config.file:
        remarks.append(
            "With no config, packs work in the project that the client has open. To choose other folders too,\n"
            "run `packhost init --user ~/projects`.\n"
        )
    return plan_entry(target, target.local_entry(target.old), remarks)


def plan_entry(target: Target, entry: Json, remarks: list[str], removed: Changes | None = None) -> InstallPlan:
    """Plan to write packhost's entry, and to let it through the client's list of allowed servers."""
    client, document = target.client, target.document
    changes = {} if entry == target.old else {target.keys: entry}
    extra: dict[Keys, object] = {}
    if shuts_out(client, document, ENTRY_NAME):
        asked = document.get(_GEMINI_CONFIRMS)
        extra[client.only_listed] = [*document.get(client.only_listed), ENTRY_NAME]
        extra[_GEMINI_CONFIRMS] = [*(asked if isinstance(asked, list) else ()), f"mcp_{ENTRY_NAME}_*"]
        remarks = [*remarks, f"{client.title} starts only the servers that it lists, so packhost is added there.\n"]
    if not (changes or extra or removed):
        return InstallPlan([*remarks, f"{document.file} has the entry already."], None)
    return InstallPlan(remarks, ClientEdit(client, document, {**changes, **extra, **(removed or {})}))


def plan_takeover(
    session: Session, client: ClientApp, source: Document, entries: list[Keys], config_option: Path | None
) -> InstallPlan:
    """Plan to put packhost's entry in the place of other servers', unless the client would then lose those servers."""
    target = find_target(session, client, source.file, config_option)
    try:
        plan = plan_entry(target, target.local_entry(target.old), [], dict.fromkeys(entries))
        _check_takeover(target, plan)
    except ConfigError as error:
        return InstallPlan([f"\nThe entries stay in {source.file}. {error}"], None)
    return plan


def _check_takeover(target: Target, plan: InstallPlan) -> None:
    session, old, default = target.config.session, target.old, user_config_file()
    if isinstance(old, dict):
        theirs = (target.project or session.folder) / (named_config(old) or default)
        if is_switched_off(old) or not command_line(old) or theirs.resolve() != (target.named or default).resolve():
            raise ConfigError("Its packhost entry is off, or does not use the config that they went to.")
    if target.project and not find_program(PROGRAM, session.environment):
        raise ConfigError(f"They would be lost, since {_NOT_ON_PATH}. Put it there, and import again.")
    draft = target.document.changed(plan.edit.changes if plan.edit else {})
    rules = ClientRules(session, target.client, draft, target.project).on(ENTRY_NAME)
    if rules.allow is not None:
        raise ConfigError(f"The rules of {target.client.title} deny packhost's tools. Allow them, and import again.")


def plan_uninstall(client: ClientApp, file: Path | None) -> InstallPlan:
    if not file:
        raise ConfigError(f"Take the entry named {ENTRY_NAME} out in the MCP settings of {client.title}.")
    document = read_document(file)
    if document.get(keys := entry_keys(client, document)) is None:
        return InstallPlan([f"{file} has no entry for packhost."], None)
    return InstallPlan([], ClientEdit(client, document, {keys: None}))
