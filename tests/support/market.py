"""One server on loopback that is an MCP registry, an npm registry, a Python index and a place for downloads."""

import base64
import hashlib
import io
import json
import os
import sys
import tarfile
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from packaging.utils import canonicalize_name

from tests.support.web import WebServer
from tests.support.wheels import forget_indexes, wheel_of, zipped

OFFICIAL = "io.modelcontextprotocol.registry/official"
REPOSITORY = "https://github.com/acme/tiny"

# Each has the tool `show`, which gives its version, arguments and variables, and the file `path` if it can read that.
NODE_SERVER = """#!/usr/bin/env node
const fs = require("fs"), VERSION = %s, TOOLS = %s;
const read = (path) => { try { return fs.readFileSync(path, "utf8") } catch { return null } };
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const shown = { version: VERSION, args: process.argv.slice(2), env: process.env, built: read(__dirname + "/built") };
  const text = JSON.stringify({ ...shown, file: read(params?.arguments?.path) });
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "t", version: "1" } },
    "tools/list": { tools: TOOLS.map((name) => ({ name, inputSchema: { type: "object" } })) },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "Unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
"""
PYTHON_SERVER = """
import json, os, sys

def main():
    for request in map(json.loads, sys.stdin):
        path = request.get("params", {}).get("arguments", {}).get("path", "")
        file = open(path).read() if os.path.isfile(path) else None
        shown = json.dumps({"version": %r, "args": sys.argv[1:], "env": dict(os.environ), "file": file})
        info = {"name": "t", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
            "tools/list": {"tools": [{"name": "show", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": shown}]},
        }.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

if __name__ == "__main__":
    main()
"""


def node_server(version, tools=("show",)):
    return NODE_SERVER % (json.dumps(version), json.dumps(tools))


def package(kind, identifier, version="", **keys):
    return {"registryType": kind, "identifier": identifier, "version": version, "transport": {"type": "stdio"}, **keys}


def tarred(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for name, text in files.items():
            member, data = tarfile.TarInfo(f"package/{name}"), text.encode() if isinstance(text, str) else text
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def bundle(version="1.0.0", launch=None, files=None, **manifest):
    launch = {"command": "python", "args": ["${__dirname}/main.py"]} | (launch or {})
    server = {"type": "python", "entry_point": "main.py", "mcp_config": launch}
    manifest = {"manifest_version": "0.3", "name": "tiny", "version": version, "server": server} | manifest
    return zipped({"manifest.json": json.dumps(manifest), "main.py": PYTHON_SERVER % version} | (files or {}))


class Market(WebServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(_Handler)
        self.requests = []
        self.entries, self.files, self.npm, self.wheels = [], {}, defaultdict(dict), defaultdict(list)
        self.fault = lambda path, query: None
        """Gives a status and a body to answer with in place of the usual ones."""
        self._clock = datetime(2025, 1, 1, tzinfo=UTC)

    def handle_error(self, *_):
        if not isinstance(sys.exception(), ConnectionError):
            raise

    def publish(self, name, version="1.0.0", *packages, status="active", **keys):
        for older in self.entries:
            if older["server"]["name"] == name:
                older["_meta"][OFFICIAL]["isLatest"] = False
        server = {"name": name, "version": version, "packages": packages, "repository": {"url": REPOSITORY}} | keys
        self.entries.append({"server": server, "_meta": {OFFICIAL: {"isLatest": True}}})
        self.mark(name, status, [self.entries[-1]])
        return name

    def mark(self, name, status, entries=()):
        self._clock += timedelta(minutes=1)
        for entry in entries or [entry for entry in self.entries if entry["server"]["name"] == name]:
            entry["_meta"][OFFICIAL] |= {"status": status, "updatedAt": f"{self._clock:%FT%TZ}"}

    def put_npm(self, name, version, files, /, **manifest):
        manifest = {"name": name, "version": version} | manifest
        self.files[path := f"/files/{name}-{version}.tgz"] = tarred({"package.json": json.dumps(manifest)} | files)
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(self.files[path]).digest()).decode()}"
        self.npm[name][version] = manifest | {"dist": {"tarball": self.url + path, "integrity": integrity}}
        return package("npm", name, version)

    def put_node_server(self, version="1.0.0", tools=("show",), **manifest):
        return self.put_npm("tiny", version, {"main.js": node_server(version, tools)}, bin="main.js", **manifest)

    def put_installed_npm(self, name, start):
        """Serve a package that is installed under a folder, with all that it needs."""
        folder = next(found for each in (start, *start.parents) if (found := each / "node_modules" / name).is_dir())
        manifest = json.loads((folder / "package.json").read_bytes())
        if manifest["version"] not in self.npm[name]:
            names = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
            files = {
                each.as_posix(): (folder / each).read_bytes() for each in names if "node_modules" not in each.parts
            }
            self.put_npm(name, manifest["version"], files, **manifest)
            optional = manifest.get("peerDependenciesMeta", {})
            for needed in {
                *manifest.get("dependencies", ()),
                *(manifest.get("peerDependencies", {}).keys() - optional),
            }:
                self.put_installed_npm(needed, folder)
        return package("npm", name, manifest["version"])

    def put_wheel(self, filename, content):
        self.files[path := f"/files/{filename}"] = content
        file = {"filename": filename, "url": path, "hashes": {"sha256": hashlib.sha256(content).hexdigest()}}
        self.wheels[canonicalize_name(filename.partition("-")[0])].append(file)
        return file

    def put_python_server(self, version="1.0.0", files=None, name="tiny", python=">=3"):
        files = {"tiny.py": PYTHON_SERVER % version} | (files or {})
        scripts = "[console_scripts]\ntiny-mcp = tiny:main\n"
        self.put_wheel(*wheel_of(name, version, files, metadata=f"Requires-Python: {python}\n", entry_points=scripts))
        return package("pypi", name, version)

    def put_bundle(self, content):
        digest = hashlib.sha256(content).hexdigest()
        self.files[path := f"/files/{digest[:8]}.mcpb"] = content
        return package("mcpb", self.url + path, fileSha256=digest)

    def answer(self, path, query):
        match path.split("/")[1:]:
            case _ if unquote(path) in self.files:
                return self.files[unquote(path)]
            case ["v0.1", "servers"]:
                return self._page(query)
            case ["v0.1", "servers", name, "versions", version]:
                found = [each for each in self._visible(query) if each["server"]["name"] == unquote(name)]
                return next((each for each in found[::-1] if version in ("latest", each["server"]["version"])), None)
            case ["npm", *parts] if versions := self.npm.get(name := unquote("/".join(parts))):
                return {"name": name, "versions": versions, "dist-tags": {"latest": list(versions)[-1]}}
            case ["simple", name, ""] if name in self.wheels:
                return {"meta": {"api-version": "1.0"}, "name": name, "files": self.wheels[name]}
        return None

    def _visible(self, query):
        with_deleted = "updated_since" in query or "include_deleted" in query
        return [each for each in self.entries if with_deleted or each["_meta"][OFFICIAL]["status"] != "deleted"]

    def _page(self, query):
        found = [
            each
            for each in self._visible(query)
            if (meta := each["_meta"][OFFICIAL])["updatedAt"] > query.get("updated_since", "")
            and (meta["isLatest"] or "version" not in query)
        ]
        end = (start := int(query.get("cursor", 0))) + int(query["limit"])
        return {"servers": found[start:end], "metadata": {"nextCursor": str(end)} if end < len(found) else {}}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append((path, query))
        if not (fault := self.server.fault(path, query)):
            body = self.server.answer(path, query)
        status, body = fault or ((404, {}) if body is None else (200, body))
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header(
            "Content-Type", "application/vnd.pypi.simple.v1+json" if path.startswith("/simple") else "application/json"
        )
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_GET  # noqa: N815

    def do_CONNECT(self):
        """It is also the proxy for https, so that an attempt to leave this computer is refused and seen."""
        self.server.requests.append((f"CONNECT {self.path}", {}))
        self.send_error(403)


@contextmanager
def only_market(monkeypatch):
    """Serve a market, and make it the only registry and index that the test's programs know."""
    forget_indexes(monkeypatch)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Market() as market:
        variables = {
            "PACKHOST_HOST__REGISTRY": market.url,
            "npm_config_registry": f"{market.url}/npm/",
            "npm_config_fetch_retries": "0",
            "UV_DEFAULT_INDEX": f"{market.url}/simple",
            "UV_PYTHON_DOWNLOADS": "never",
            "HTTPS_PROXY": market.url,
            "NO_PROXY": "127.0.0.1",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield market
        assert not [path for path, _ in market.requests if path.startswith("CONNECT")]


def real_npm_server(market):
    return market.put_installed_npm("@modelcontextprotocol/server-memory", Path(sys.prefix, "node"))


def real_pypi_server(market):
    for wheel in Path(sys.prefix, "wheels").glob("*.whl"):
        market.put_wheel(wheel.name, wheel.read_bytes())
    return package("pypi", "mcp-server-time", market.wheels["mcp-server-time"][0]["filename"].split("-")[1])
