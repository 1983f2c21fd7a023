import asyncio
import json
import sys
from argparse import Namespace
from pathlib import Path

from packhost.cli.terminal import Terminal, run_with_host
from packhost.config import ConfigWatcher
from packhost.host import Host
from packhost.serve import serve_stdio

_EXPLANATION = """\
packhost is now waiting for an MCP client to speak to it on standard input. Press Ctrl+C to stop.
You do not run this command yourself. Your AI client does, given this entry in its MCP config:

{entry}

To use the packs from this terminal, try `packhost list`, `packhost call` or `packhost doctor`.
"""


def run(options: Namespace) -> int:
    at_terminal = sys.stdin.isatty()

    async def serve(host: Host, terminal: Terminal) -> int:
        if at_terminal:
            print(_EXPLANATION.format(entry=_client_entry(host.config.file)), file=sys.stderr)
        following = asyncio.create_task(host.follow(ConfigWatcher(options.config, host.config.file)))
        try:
            await serve_stdio(host, terminal.stdio)
        finally:
            following.cancel()
        return 0

    return run_with_host(options, serve, log_level=None)


def _client_entry(config: Path | None) -> str:
    # -P, or a folder that the client starts in could supply the modules.
    arguments = ["-P", "-m", "packhost", "serve", *(["--config", str(config)] if config else [])]
    return f'  "packhost": {json.dumps({"command": sys.executable, "args": arguments}, ensure_ascii=False)}'
