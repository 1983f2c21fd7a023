"""The process of a trial. See `packhost.cli.trial`."""

import asyncio
import json
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from mcp.client.oauth import AuthorizationRequiredError

from packhost.cli.progress import start_with_progress
from packhost.cli.terminal import Terminal
from packhost.cli.trial import Outcome
from packhost.config import parse_config
from packhost.errors import PackhostError
from packhost.host import open_host
from packhost.logs import log_to_stderr
from packhost.packs import Pack, UrlSource
from packhost.packs.mounted.http import CONNECT_TIMEOUT, HttpRefusal
from packhost.processes import run_to_exit


async def _try(terminal: Terminal, file: str, text: str, names: list[str]) -> int:
    config = parse_config(Path(file), text.encode())
    async with open_host(replace(config, packs={name: config.packs[name] for name in names})) as host:
        await start_with_progress(packs := host.roster.configured())
        tools = defaultdict(list)
        for name, entry in host.roster.catalogue.tools.entries.items():
            tools[entry.namespace].append(name)
        outcomes = await asyncio.gather(*(_outcome(pack, tools[pack.namespace]) for pack in packs))
        terminal.print_json({pack.namespace: outcome for pack, outcome in zip(packs, outcomes, strict=True)})
    return 0


async def _outcome(pack: Pack, tools: list[str]) -> Outcome:
    if not pack.link:
        return Outcome(pack.problem or "It stopped.", tools, [], await _wants_login(pack))
    names = pack.listing.tools_by_name if pack.listing else {}
    idle = pack.table.rules.idle_patterns(names, quotable=names)
    return Outcome(None, tools, [*pack.link.warnings, *idle], wants_login=False)


async def _wants_login(pack: Pack) -> bool:
    """A pack keeps only the words of its failure, so the server is asked once more for the cause."""
    if not isinstance(source := pack.source, UrlSource):
        return False
    cause: BaseException | None = None
    try:
        if "authorization" not in map(str.lower, source.settings.headers):
            async with asyncio.timeout(CONNECT_TIMEOUT), source.open(lambda _: None, None):
                pass
    except Exception as error:
        cause = error
    while isinstance(cause, PackhostError):
        cause = cause.__cause__
    return isinstance(cause, AuthorizationRequiredError) or (isinstance(cause, HttpRefusal) and cause.status == 401)


if __name__ == "__main__":
    terminal = Terminal()
    log_to_stderr("critical")
    sys.exit(run_to_exit(_try(terminal, *json.loads(terminal.read()))))
