"""A real MCP client starts `packhost serve` and, over one connection, uses all four bundled packs.

Everything happens in a scratch folder.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mcp import Client, StdioServerParameters

CONFIG = """
[packs.fs]
use = "filesystem"
roots = ["project"]

[packs.git]
roots = ["project"]

[packs.notes]
vault = "notes"

[packs.browser]
use = "playwright-browser"
"""
PAGE = b"<title>Forecast</title><h1></h1><script>document.querySelector('h1').append('Sunny ', 'all week')</script>"


async def main_job(client: Client, url: str) -> None:
    async def call(tool: str, **arguments: object) -> None:
        result = await client.call_tool(tool, arguments)
        print(f"\n> {tool} {arguments}", *(block.text for block in result.content), sep="\n")
        if result.is_error:
            sys.exit(f"{tool} failed")

    print(f"Connected with protocol {client.protocol_version}: {len((await client.list_tools()).tools)} tools")
    await call("fs_edit", path="greeting.txt", edits=[{"old": "world", "new": "packhost"}])
    await call("git_add", paths=["greeting.txt"])
    await call("git_commit", message="Greet packhost")
    await call("notes_add", id="journal/today", content="Changed the greeting and committed it.")
    await call("notes_search", query="greeting")
    await call("browser_navigate", url=url)


def prepare(scratch: Path) -> None:
    (scratch / "mcp.toml").write_text(CONFIG)
    (scratch / "notes").mkdir()
    (scratch / "project").mkdir()
    (scratch / "project" / "greeting.txt").write_text("Hello, world\n")
    subprocess.run(["git", "init", "--quiet"], cwd=scratch / "project", check=True)
    for setting in ("user.name Demo", "user.email demo@example.com", "commit.gpgsign false"):
        subprocess.run(["git", "config", *setting.split()], cwd=scratch / "project", check=True)


@contextmanager
def web_page() -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(PAGE)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


async def run(scratch: Path, command: list[str], era: str) -> None:
    prepare(scratch)
    server = StdioServerParameters(
        command=command[0],
        args=[*command[1:], "serve", "--config", str(scratch / "mcp.toml")],
        env=os.environ | {"PACKHOST_HOME": str(scratch / "packhost")},
        cwd=scratch,
    )
    with web_page() as url:
        async with Client(server, mode=era) as client:
            await main_job(client, url)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--era", choices=["auto", "legacy"], default="auto")
    parser.add_argument("--scratch", type=Path, help="an empty folder to work in, which is then kept")
    parser.add_argument("command", nargs="*", default=[sys.executable, "-m", "packhost"], help="how to run packhost")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(run(options.scratch or Path(temporary), options.command, options.era))
