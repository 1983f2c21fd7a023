"""The variables that reach child processes and the host's own connections."""

import json
import os
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import pytest

from packhost.environment import NETWORK_VARIABLES
from packhost_browser.programs import find_browser
from tests.support.remote import Remote
from tests.support.unruly import converse, table
from tests.support.web import WebServer
from tests.support.wire import eventually

SCRIPT = "import json, os\ndef env() -> str:\n    return json.dumps(dict(os.environ))\n"
COMMAND = f"""
[packs.c]
use = "commands"
[packs.c.tools.env]
description = "Print the environment."
run = [{json.dumps(sys.executable)}, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
"""


@pytest.fixture(autouse=True)
def no_network_variables(monkeypatch):
    for name in NETWORK_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def environments(wire):
    printed = wire.call("c_env")
    command = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]
    return converse(wire, "u_about")["env"], converse(wire, "s_env"), command


def test_every_kind_of_child_gets_proxies_certificates_and_the_hosts_variables(serve, config, home, monkeypatch):
    inherited = {"https_proxy": "http://127.0.0.1:9", "NODE_EXTRA_CA_CERTS": "/ca.pem", "npm_config_cafile": "/ca.pem"}
    for name, value in (inherited | {"UNRELATED": "x", "TEAM": "blue"}).items():
        monkeypatch.setenv(name, value)
    (config.parent / "env.py").write_text(SCRIPT)
    host = "[host.env]\nPIP_CERT = '~/ca.pem'\nLABEL = 'team ${TEAM}'\nPORT = 80\n"
    wire = serve(f"{host}{table()}[packs.s]\nscript = 'env.py'\n{COMMAND}")
    for variables in environments(wire):
        expected = inherited | {"PIP_CERT": f"{home}/ca.pem", "LABEL": "team blue", "PORT": "80"}
        assert {name: variables.get(name) for name in expected} == expected
        assert not variables.keys() & {"UNRELATED", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"}


def test_a_packs_own_variable_wins_in_either_case(serve, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:7")
    wire = serve(f"[host.env]\nHTTPS_PROXY = 'http://127.0.0.1:8'\n{table()}{table('own')}env.HTTPS_PROXY = ''")
    for tool, proxy in (("u_about", "http://127.0.0.1:8"), ("own_about", "")):
        variables = converse(wire, tool)["env"]
        assert (variables["HTTPS_PROXY"], variables["https_proxy"]) == (proxy, proxy)


@pytest.mark.parametrize("login", ["http://ada:Tr0ub4dor%263@", "http://ada:Tr0ub@", "ada:Tr0ub4dor3@"])
def test_a_proxys_password_is_masked(serve, monkeypatch, login):
    monkeypatch.setenv("HTTPS_PROXY", f"{login}127.0.0.1:9")
    shown = converse(serve(table()), "u_about")["env"]["HTTPS_PROXY"]
    assert shown.endswith("]@127.0.0.1:9")
    assert "Tr0ub" not in shown


def test_a_saved_change_reaches_running_packs(serve, config):
    wire = serve(f"[host.env]\nOLD = '1'\n{table()}")
    assert converse(wire, "u_about")["env"]["OLD"] == "1"
    config.write_text(f"[host.env]\nNEW = '2'\n{table()}")
    eventually(lambda: converse(wire, "u_about")["env"].keys() & {"OLD", "NEW"} == {"NEW"})
    config.write_text(table())
    eventually(lambda: "NEW" not in converse(wire, "u_about")["env"])


@pytest.fixture
def proxy():
    """A server that is also its own proxy, with a login. It keeps the paths of the requests that it lets in."""
    admitted = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            # Only a request to a proxy names the whole URL.
            if self.path.startswith("/") or self.headers["Proxy-Authorization"] == "Basic YWRhOnAmcw==":
                admitted.append(self.path)
                self.send_response(200)
            else:
                self.send_response(407)
                self.send_header("Proxy-Authenticate", 'Basic realm="tests"')
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def do_POST(self):
            self.do_GET()

    with WebServer(Proxy) as server:
        yield f"[host.env]\nHTTP_PROXY = 'http://ada:p%26s@{server.host}'\n", server.url, admitted


def test_the_hosts_own_connections_use_the_configured_proxy(packhost, proxy):
    toml, origin, admitted = proxy
    packhost("doctor", toml=f"{toml}[packs.r]\nurl = '{origin}/mcp'")
    assert set(admitted) == {f"{origin}/mcp"}


@pytest.mark.parametrize("no_proxy", ["", "<-loopback>"])
def test_the_browser_logs_in_to_the_proxy_and_spares_loopback(serve, proxy, no_proxy):
    toml, origin, admitted = proxy
    wire = serve(f"{toml}NO_PROXY = '{no_proxy}'\n[packs.b]\nuse = 'playwright-browser'")
    wire.call("b_navigate", url=f"{origin}/page")
    assert (f"{origin}/page" if no_proxy else "/page") in admitted


@pytest.mark.only_on("linux", "macos")
def test_the_browser_gets_the_hosts_variables(serve, tmp_path):
    # Chromium overwrites its own environment, so the script that starts it makes the note.
    launcher = tmp_path / "browser"
    launcher.write_text(f'#!/bin/sh\necho "$LABEL" > "$0.label"\nexec "{find_browser(os.environ)}" "$@"\n')
    launcher.chmod(0o755)
    wire = serve(f"[host.env]\nLABEL = 'blue'\n[packs.b]\nuse = 'playwright-browser'\nexecutable = '{launcher}'")
    wire.call("b_navigate", url="about:blank")
    assert launcher.with_suffix(".label").read_text() == "blue\n"


@pytest.fixture
def behind_private_ca(tmp_path):
    """The URL of an MCP server whose certificate a private CA has signed, and that CA's file."""

    def openssl(name, *options):
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = ["openssl", "req", "-x509", "-subj", f"/CN={name}", *key, *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    openssl("ca", "-addext", "keyUsage=keyCertSign")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    openssl("site", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem", tmp_path / "site.key")
    with Remote("old") as remote:
        accept = remote.get_request

        def accept_with_tls():
            connection, address = accept()
            return context.wrap_socket(connection, server_side=True), address

        remote.get_request = accept_with_tls
        yield f"https://127.0.0.1:{remote.server_port}/mcp", tmp_path / "ca.pem"


@pytest.mark.parametrize("source", ["the client", "the config", None])
def test_a_child_and_a_mounted_url_trust_a_private_ca(serve, behind_private_ca, monkeypatch, source):
    url, authority = behind_private_ca
    if source == "the client":
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    host = f"[host.env]\nSSL_CERT_FILE = '{authority}'\n" if source == "the config" else ""
    connect = f"import http.client as h; h.HTTPSConnection('{url.split('/')[2]}').connect(); print('trusted')"
    command = f"tools.get.description = 'Connect.'\ntools.get.run = {json.dumps([sys.executable, '-c', connect])}"
    wire = serve(f"{host}[packs.r]\nurl = '{url}'\n[packs.c]\nuse = 'commands'\n{command}")
    if source:
        assert "trusted" in wire.call("c_get")
        assert "r_about" in wire.tools()
    else:
        assert "CERTIFICATE_VERIFY_FAILED" in wire.refused("c_get")
        assert "r_about" not in wire.tools()


def test_a_variable_that_no_process_can_have_is_refused(packhost):
    done = packhost("list", toml="[host.env]\n'A=B' = 'x'")
    assert (done.returncode, "host.env.A=B" in done.stderr) == (2, True)
