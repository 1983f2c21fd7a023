"""The child process of a trial. It prints a line of JSON for each progress message, and then one with the results."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from packhost.app import open_host
from packhost.calls import HOST_NAMESPACE, Json
from packhost.config.config import Config, parse_config
from packhost.config.locate import parse_project_config
from packhost.config.lock import LockedPack
from packhost.config.tables import PackKind
from packhost.core.catalogue import Catalogue
from packhost.errors import LoginRequired
from packhost.logs import log_to_stderr
from packhost.manage.locking import plan_locks
from packhost.manage.trial import TrialResult
from packhost.packs.pack import Pack, start_all
from packhost.runtime import run_to_exit
from packhost.session import Session
from packhost.standard_streams import Stdio, claim_stdio


async def _try(config: Config, names: list[str], survey: bool, define: bool, stdio: Stdio) -> int:
    def report(value: object) -> None:
        with os.fdopen(stdio.output, "w", closefd=False) as output:
            print(json.dumps(value), file=output)

    mask, tables = config.session.secrets.mask_json, {name: config.packs[name] for name in names}
    to_lock = define or (survey and any(table.locked is not None for table in tables.values()))
    if to_lock:  # The caller is about to lock them, and wants to know what they will offer then.
        tables = {name: replace(table, locked=None) for name, table in tables.items()}
    async with open_host(replace(config, packs=tables, layers=config.layers[-1:])) as host:
        locked = (await plan_locks(host))[0].new if to_lock else {}
        if not to_lock:
            await start_all(host.packs(), progress=lambda text: report(mask(text)))
        results = {
            pack.namespace: [*mask(list(_result(pack, host.catalogue)[:-1])), _definitions(locked.get(pack.namespace))]
            for pack in host.packs()
        }
        working = {pack.namespace: pack.table for pack in host.packs() if pack.link}
    others = {name: table for name, table in config.packs.items() if name not in tables}
    report([results, await _searched(replace(config, packs=others | working)) if survey and working else 0])
    return 0


async def _searched(config: Config) -> int:
    """Return the number of tools, if it puts the host in search mode. No server is started only to be counted."""
    if config.host.tools != "auto":
        return 0
    async with open_host(config) as host:
        await start_all([pack for pack in host.unlisted() if pack.table.kind is PackKind.INSTALLED])
        tools = host.catalogue.tools.entries.values()
        return sum(tool.namespace != HOST_NAMESPACE for tool in tools) if host.is_searched() else 0


def _definitions(locked: LockedPack | None) -> Json | None:
    return locked.model_dump() if locked else None


def _result(pack: Pack, catalogue: Catalogue) -> TrialResult:
    tools = [name for name, item in catalogue.tools.entries.items() if item.namespace == pack.namespace]
    if not (pack.link and pack.listing):
        return TrialResult(pack.problem or "It stopped.", tools, [], isinstance(pack.failure, LoginRequired))
    unmatched = pack.table.rules.unmatched(names := pack.listing.tools_by_name)
    warnings = [*pack.link.warnings, *(rule.describe(names) for rule in unmatched)]
    withheld = catalogue.withheld_tools.entries.items()
    held_back = [name for name, item in withheld if item.namespace == pack.namespace and _is_held_back(pack, item.name)]
    return TrialResult(None, tools, warnings, False, [rule.pattern for rule in unmatched], held_back)


def _is_held_back(pack: Pack, name: str) -> bool:
    return pack.table.holds_back("tools", tool := pack.tool(name)) and not pack.table.rules.denial(tool)


def main() -> int:
    (file, text, layered, project, names, survey, define), stdio = json.load(sys.stdin), claim_stdio()
    session = replace(Session.of_this_process(), project=Path(project) if project else None)
    log_to_stderr("critical", session.secrets)
    config = (parse_project_config if layered else parse_config)(session, Path(file), text.encode())
    return run_to_exit(_try(config, names, survey, define, stdio))


if __name__ == "__main__":
    sys.exit(main())
