"""What the tests of sandboxes share: a probe to confine, and web servers on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.web import WebServer

PROBE = Path(__file__).parent.parent / "fixtures" / "probe.py"
CAN_ASK = {"elicitation": {"form": {}}}


def probe_table(sandbox="true"):
    return f"[packs.p]\nscript = {json.dumps(str(PROBE))}\nsandbox = {sandbox}\n"


class _Page(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.reply(b"hello from outside")

    def do_POST(self):
        self.reply(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, body):
        self.server.requests.append((self.path, self.headers))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with WebServer(_Page) as server:
        server.requests, server.port, server.url = [], server.server_port, f"{server.url}/"
        yield server
