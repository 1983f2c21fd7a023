"""A summary of each pack in a config: what it is, how it is doing in the running hosts, and what it costs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from packhost import paging
from packhost.calls import Json
from packhost.config.config import Config
from packhost.config.layers import add_up, confines
from packhost.config.locate import user_config_file
from packhost.config.tables import BYTES_PER_TOKEN
from packhost.core.catalogue import Catalogue
from packhost.core.control import describe_pack
from packhost.core.host import Host
from packhost.errors import LoginRequired
from packhost.escape import shell_line
from packhost.manage.hosts import has_pack_from
from packhost.manage.settings import hide_secrets
from packhost.manage.store.converting import runner_line
from packhost.packs.pack import Pack
from packhost.protocol.mending import MendedWarning

State = Literal["off", "needs a project", "needs a login", "failed", "held back", "starting", "running", "ready"]
Confinement = Literal["sandboxed", "container", "remote", "unconfined"]


@dataclass(frozen=True)
class PackSummary:
    name: str
    source: str
    confinement: Confinement
    files: list[Path]
    """The configs that have a table for it."""
    can_update: bool
    can_sign_in: bool
    is_pinned: bool
    state: State = "off"
    is_the_projects: bool = False
    """Whether the project's file says what it is, and not the user's."""
    version: str = ""
    tools: int | None = None
    tokens: int | None = None
    """About what its tools' definitions take of a model's context."""
    held_back: int = 0
    problems: Sequence[str] = ()
    stderr: str = ""


def summarize_packs(host: Host, statuses: Sequence[Json]) -> dict[str, PackSummary]:
    """Summarize every pack, enabled or not. `statuses` are those of the other running hosts."""
    config, summaries = host.config, {}
    project = config.session.project and str(config.session.project)
    others = [(each, {pack["name"]: pack for pack in each["packs"]}) for each in statuses]
    others = [(status, packs) for status, packs in others if not project or status["project"] == project]
    users = {files: _users_of(files, others) for files in {tuple(config.files_of(name)) for name in config.packs}}
    for name, table in written_tables(config).items():
        summaries[name] = summary = _as_written(config, name, table)
        if name in config.packs:
            reports = [packs[name] for packs in users[tuple(summary.files)] if name in packs]
            summaries[name] = _as_running(summary, host, host.pack(name), reports)
    return summaries


def written_tables(config: Config) -> Json:
    """Return each pack's table as the files have it, added up and with no variable expanded."""
    lowest, *above = config.layers
    return add_up({"packs": lowest.packs}, {"packs": above[0].packs})[0]["packs"] if above else lowest.packs


def cost_of(namespace: str, tools: Sequence[Json]) -> Json:
    size = sum(paging.size_of(paging.as_json(tool)) + 1 for tool in tools)
    return {"namespace": namespace, "tools": len(tools), "bytes": size, "tokens": size // BYTES_PER_TOKEN}


@lru_cache(maxsize=8)
def _costs(catalogue: Catalogue) -> dict[str, Json]:
    tools: dict[str, list[Json]] = {namespace: [] for namespace in catalogue.members}
    for name, entry in catalogue.tools.entries.items():
        tools[entry.namespace].append(catalogue.definition(name, entry))
    return {namespace: cost_of(namespace, own) for namespace, own in tools.items()}


def _users_of(files: Sequence[Path], hosts: Sequence[tuple[Json, Json]]) -> list[Json]:
    return [packs for status, packs in hosts if has_pack_from(status, files)]


def _as_written(config: Config, name: str, table: Json) -> PackSummary:
    address, package = str(table.get("url", "")), str(table.get("pinned", ""))
    confinement: Confinement = "sandboxed" if confines(table) else "unconfined"
    if address:
        # Only its host, since the rest may hold a key.
        confinement, source = "remote", re.sub(r"(://)(?:[^/]*@)?([^/?#]*).*", r"\1\2", address, flags=re.DOTALL)
    elif "command" in table:
        words = [table["command"], *(args if isinstance(args := table.get("args"), list) else [])]
        source = shell_line(map(str, hide_secrets(words, config.session.secrets)))
    else:
        source = package or str(table.get("script") or f"installed: {table.get('use', name)}")
    is_pinned = name in config.packs and bool(config.packs[name].pin)
    return PackSummary(
        name,
        source,
        "container" if package.startswith("oci:") else confinement,
        config.files_of(name),
        can_update=is_pinned or bool(isinstance(table.get("args", []), list) and runner_line(table)),
        can_sign_in=address.lower().startswith("http"),
        is_pinned=bool(package),
    )


def _as_running(summary: PackSummary, host: Host, pack: Pack, reports: list[Json]) -> PackSummary:
    """Add what this host and the others know of an enabled pack."""
    table, listing, member = pack.table, pack.listing, host.catalogue.members[pack.namespace]
    reports = [*reports, describe_pack(pack)]
    states = {report["state"] for report in reports}
    ranked: dict[State, object] = {
        "needs a project": table.missing_project,
        "needs a login": isinstance(pack.failure, LoginRequired),
        "failed": "failed" in states or host.mistake_in(pack.namespace),
        "held back": listing and member.held_back,
        "starting": "starting" in states,
        "running": "running" in states,
        "ready": True,
    }
    problems = [host.mistake_in(pack.namespace), *(report["problem"] for report in reports)]
    problems += [refusal for report in reports for refusal in report.get("refusals", ())]
    problems += [each for each in (pack.link.warnings if pack.link else ()) if not isinstance(each, MendedWarning)]
    cost = _costs(host.catalogue)[pack.namespace] if listing else {}
    version = (table.pin and table.pin.server_version) or (listing.version if listing else "")
    return replace(
        summary,
        state=next(state for state, holds in ranked.items() if holds),
        is_the_projects=table.origin.file != user_config_file(),
        version=version.rpartition(" ")[2],
        tools=cost.get("tools"),
        tokens=cost.get("tokens"),
        held_back=member.held_back if listing else 0,
        problems=list(dict.fromkeys(filter(None, problems))),
        stderr="\n\n".join(dict.fromkeys(filter(None, (report["stderr"] for report in reports)))),
    )
