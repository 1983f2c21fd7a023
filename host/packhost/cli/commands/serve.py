import asyncio
import json
import sys
from argparse import Namespace

from packhost.cli.terminal import Terminal, run_with_host
from packhost.clients.entry import ENTRY_NAME, host_entry
from packhost.config import ConfigWatcher
from packhost.host import Host
from packhost.serve import serve_stdio

_EXPLANATION = """\
packhost is now waiting for an MCP client to speak to it on standard input. Press Ctrl+C to stop.
You do not run this command yourself. Your AI client does, once `packhost install CLIENT` has given it this entry:

  "{name}": {entry}

To use the packs from this terminal, try `packhost list`, `packhost call` or `packhost doctor`.
"""


def run(options: Namespace) -> int:
    at_terminal = sys.stdin.isatty()

    async def serve(host: Host, terminal: Terminal) -> int:
        if at_terminal:
            entry = json.dumps(host_entry(host.config.file), ensure_ascii=False)
            print(_EXPLANATION.format(name=ENTRY_NAME, entry=entry), file=sys.stderr)
        following = asyncio.create_task(host.follow(ConfigWatcher(options.config, host.config.file)))
        try:
            await serve_stdio(host, terminal.stdio)
        finally:
            following.cancel()
        return 0

    return run_with_host(options, serve, log_level=None)
