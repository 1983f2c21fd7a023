"""Moving a client's servers behind packhost: first into mcp.toml, and then out of the client's own file.

A server is enabled as a pack only if it can take its old entry's place. So it never runs twice, or half as it did.
"""

import stat
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from packhost.config.documents.document import Document
from packhost.config.locate import user_config_file
from packhost.config.lock import LockedPack, lock_beside, read_lock
from packhost.errors import ConfigError, did_you_mean
from packhost.manage.clients.places import identify, project_files, read_document, user_file
from packhost.manage.clients.servers import Server, other_projects
from packhost.manage.clients.table import CLIENTS, ClientApp
from packhost.manage.config_file import init_config
from packhost.manage.destinations import Destination, find_destinations
from packhost.manage.installing import InstallPlan, plan_takeover
from packhost.manage.locking import LockPlan
from packhost.manage.prompter import Prompter
from packhost.manage.secrets import storing_secrets
from packhost.manage.trial import Progress, Trial, TrialResult, run_trial
from packhost.session import Session
from packhost.state.secrets import secret_file, write_secret

_LOCK_QUESTION = "A lock is in use. Accept these definitions, and go on with the import?"


@dataclass(frozen=True)
class ImportPlan:
    session: Session
    client: ClientApp
    source: Document
    destinations: list[Destination]
    remarks: list[str]
    config_option: Path | None

    @property
    def servers(self) -> list[Server]:
        return [server for destination in self.destinations for server in destination.servers]

    def diff(self) -> str:
        return "".join(destination.edit.diff() for destination in self.destinations if destination.edit.tables)

    def offer(self, prompter: Prompter, *, keep: bool = False) -> bool:
        """Carry the import out, with consent at each step. With `keep`, the client's file is left as it is."""
        prompter.show(*self.remarks)
        if (diff := self.diff()) and not prompter.confirm("Start each of these once, and add those that work?", diff):
            return False
        tried = self.try_out(prompter.progress)
        if (diff := "\n".join(lock.diff() for lock in tried.locks())) and not prompter.confirm(_LOCK_QUESTION, diff):
            return False
        for remark in tried.apply():
            prompter.show(remark)
        if not keep:
            self.plan_switch().offer(prompter, "Replace the old entries with packhost's?")
        if any(server.gaps for server in self.servers):
            prompter.show(f"The entries marked ! stay in {self.source.file}.")
        return True

    def try_out(self, progress: Progress) -> "TriedImport":
        """Start each pack once, which adds to the servers' `gaps`. No config is changed yet."""
        trials = []
        for destination in self.destinations:
            enabled = destination.edit.config().packs
            names = [server.pack for server in destination.servers if server.pack in enabled and not server.gaps]
            with storing_secrets(destination.secrets):
                trials.append(trial := run_trial(destination.edit, names, progress, survey=True))
            for server in destination.servers:
                if result := trial.packs.get(server.pack):
                    _judge(server, result, enabled[server.pack].locked)
                    server.keep_waiting_rules(result.unmatched)
        return TriedImport(self, trials)

    def plan_switch(self) -> InstallPlan:
        """Plan to replace the fully imported entries with packhost's, in one write so that no server is missing."""
        if not (whole := [server.keys for server in self.servers if not server.gaps]):
            return InstallPlan([], None)
        return plan_takeover(self.session, self.client, self.source, whole, self.config_option)


@dataclass(frozen=True)
class TriedImport:
    """An import whose packs have been started, so that it is known which of them work."""

    plan: ImportPlan
    trials: list[Trial]
    """One for each destination."""

    def locks(self) -> Iterator[LockPlan]:
        """Yield the additions to each lock that would otherwise hold the new packs' tools back."""
        for destination, trial in zip(self.plan.destinations, self.trials, strict=True):
            working = {server.pack for server in destination.servers if not server.gaps}
            config, file = destination.edit.config(), destination.edit.document.file
            new = {
                name: LockedPack.model_validate(result.definitions)
                for name, result in trial.packs.items()
                if name in working and result.definitions and config.packs[name].locked == LockedPack()
            }
            if new:
                old = read_lock(file).packs
                yield LockPlan(lock_beside(file), old, (old or {}) | new, [])

    def apply(self) -> Iterator[str]:
        """Save the packs, with their secrets and their locks. Yield a report as each step is done."""
        locks = list(self.locks())
        for destination, trial in zip(self.plan.destinations, self.trials, strict=True):
            edit = destination.edit
            edit = replace(edit, tables={s.pack: s.table for s in destination.servers if s.is_new and s.table})
            if secrets := [name for name in destination.secrets if f"${{secret:{name}}}" in str(edit.tables)]:
                for name in secrets:
                    write_secret(name, destination.secrets[name])
                yield f"Secrets stay out of {edit.document.file}. They are in {secret_file(secrets[0]).parent}."
            if edit.tables and edit.layered and not user_config_file().exists():
                # Or the project's file would be the only one, and the bundled packs would be gone from the project.
                init_config(self.plan.session, user_config_file(), [])
                yield f"Created {user_config_file()}, with the bundled packs that run without a config."
            yield from edit.apply() if edit.tables else ()
            for server in destination.servers:
                yield from _report(server, trial.packs.get(server.pack))
        for lock in locks:
            yield from lock.apply()
        if searched := max((trial.searched for trial in self.trials), default=0):
            yield (
                f"packhost now has {searched} tools, which is too many to list, so it is in search mode: a model finds "
                'them with host_search. To list them all, set tools = "all" under [host].'
            )


def plan_import(session: Session, name: str, config_option: Path | None) -> ImportPlan:
    """Plan the import of a client's servers. `name` is that of a client, or the path of a file."""
    source = read_document(_source_file(session, name))
    if source.content is None:
        raise ConfigError(f"{source.file}: no such file.{did_you_mean(name, CLIENTS)}")
    client, project = identify(session, source)
    private = not source.file.stat().st_mode & stat.S_IROTH
    destinations = find_destinations(session, client, source, project, config_option, private=private)
    remarks = [
        f"{client.title} has more servers for {folder}. To import them, run this command there."
        for folder in other_projects(session, client, source)
    ]
    remarks += [
        f"{client.title} has settings for this project too. To import them, name the file: {file}"
        for file in (() if project else project_files(session, client))
    ]
    if not destinations:
        remarks.append(f"{source.file} has no servers to import.")
    return ImportPlan(session, client, source, destinations, remarks, config_option)


def _source_file(session: Session, name: str) -> Path:
    if not (client := CLIENTS.get(name.lower())):
        return session.locate(name)
    if not (file := user_file(session, client)):
        raise ConfigError(f"Save the JSON from the MCP settings of {client.title} to a file, and import that.")
    # A client that has only been set up for this project.
    return file if file.exists() else next(iter(project_files(session, client)), file)


def _judge(server: Server, result: TrialResult, locked: LockedPack | None) -> None:
    """Record why a pack that has been tried cannot take its server's place, if it cannot."""
    if result.wants_login:
        steps = f"`packhost add {server.pack}` and `packhost login {server.pack}`"
        server.switch_off(f"It needs a login of its own. Run {steps}, then import again.")
    elif result.problem:
        server.gaps.append(f"It did not start. {result.problem}")
        if server.is_new:
            server.table = {}
    elif (
        locked
        and locked != LockedPack()
        and not (result.definitions or {}).get("tools", {}).items() <= locked.tools.items()
    ):
        server.gaps.append("The lock holds some of its tools back. Run `packhost lock`, then import again.")


def _report(server: Server, trial: TrialResult | None) -> list[str]:
    if not server.table:
        state = "was not imported"
    elif server.table.get("enabled") is False:
        state = f"is the pack {server.pack}, which is not enabled"
    else:
        state = f"is the pack {server.pack}" + (
            f", with {len(trial.tools)} tools" if trial and not trial.problem else ""
        )
    notes = [*server.gaps, *(trial.warnings if trial else ()), *server.notes]
    if rival := server.bundled_rival:
        notes.append(f"The bundled pack {rival} can replace it: see `packhost packs {rival}`.")
    return [f"{'!' if server.gaps else '+'} {server.keys[-1]} {state}.", *(textwrap.indent(n, "    ") for n in notes)]
