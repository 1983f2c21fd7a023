"""`packhost serve --http`: who gets in, what they reach, and how it stops."""

import asyncio
import json
import re
import signal
import stat
import sys
import time
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult, PromptReference
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.fixtures import office
from tests.support.remote import Remote
from tests.support.unruly import question, table
from tests.support.web import WebServer
from tests.support.wire import NEW, TIMEOUT, envelope, eventually, text_of

pytestmark = pytest.mark.usefixtures("sample")

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": envelope()}}


def post(host, token=None, method="tools/list", headers=(), **params):
    sent = {"Accept": "application/json, text/event-stream", "Mcp-Protocol-Version": NEW, "Mcp-Method": method}
    sent |= {"Mcp-Name": name} if (name := params.get("name") or params.get("uri")) else {}
    sent |= {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.post(host.url, json=message(method, **params), headers=sent | dict(headers), timeout=TIMEOUT)


def call(host, token, tool, /, **arguments):
    return post(host, token, "tools/call", name=tool, arguments=arguments).json()


@asynccontextmanager
async def client_of(host, token, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT) as http,
        Client(streamable_http_client(host.url, http_client=http), **options) as client,
    ):
        yield client


@pytest.fixture
def token(packhost):
    def create(name, *options):
        return packhost("token", "create", name, *options).stdout.strip()

    return create


@pytest.mark.windows
def test_a_token_is_made_on_first_start_and_required(listen, home):
    host = listen("[host]\nlog_level = 'debug'\n" + table())
    file = home / "packhost/state/tokens/default.token"
    assert host.origin.startswith("http://127.0.0.1:")
    assert str(file) in host.stderr()
    if sys.platform != "win32":  # Windows has no modes.
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [post(host, token).status_code for token in (None, "wrong", file.read_text())] == [401, 401, 200]
    assert httpx2.post(f"{host.url}?token={file.read_text()}").status_code == 401
    assert httpx2.get(f"{host.origin}/health").json() == {"status": "ok"}
    with connect(f"ws{host.origin[4:]}/ws?token={file.read_text()}") as socket:
        socket.send(json.dumps(message("tools/list")))
        assert "u_echo" in socket.recv()
    assert file.read_text() not in host.stderr()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("server_era", ["old", "new"])
@pytest.mark.windows
def test_a_real_client_of_either_era_calls_and_is_asked(listen, token, mode, server_era):
    async def accept(context, params):
        return ElicitResult(action="accept", content={"said": params.message})

    async def main():
        async with client_of(host, secret, mode=mode, elicitation_callback=accept) as client:
            assert "Sure?" in (await client.call_tool("u_ask", {"questions": [question("Sure?")]})).content[0].text
            assert (await client.call_tool("s_surrogate")).content[0].text == "x\ufffd"

    secret = token("ada")
    host = listen(table("u", server_era) + "[packs.s]\nuse = 'sample'")
    asyncio.run(main())


def test_host_and_origin_are_always_checked(listen):
    host = listen("[http]\nallowed_hosts = ['mcp.test']\nallowed_origins = ['https://app.test']", "--no-auth")
    for headers, status in [
        ({"Host": "evil.test"}, 403),
        ({"Host": "localhost.evil.test"}, 403),
        ({"Origin": "https://evil.test"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": host.origin}, 200),
        ({"Host": "mcp.test:443", "Origin": "https://app.test"}, 200),
    ]:
        assert post(host, headers=headers).status_code == status, headers
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws{host.origin[4:]}/ws", origin="https://evil.test")


def test_auth_can_be_turned_off_only_on_loopback(packhost):
    done = packhost("serve", "--http", "--host", "0.0.0.0", "--port", "0", toml="[http]\nauth = false")
    assert done.returncode == 2
    assert "only on loopback" in done.stderr


def test_without_sessions_a_token_is_one_conversation_for_untrusted_text(listen, token):
    ada, bob = token("ada"), token("bob")
    host = listen(f"packs.office.script = '{office.__file__}'")
    call(host, ada, "office_inbox")
    replies = [text_of(call(host, secret, "office_send", to="eve@evil.test")["result"]) for secret in (ada, bob)]
    assert ["packhost approve" in reply for reply in replies] == [True, False]


def test_a_token_can_be_limited_and_revoked(listen, token, packhost, config):
    host = listen(table() + table("v"))
    narrow, reader = token("narrow", "--packs", "u", "--config", config), token("reader", "--read-only")

    def listed(secret):
        return {tool["name"] for tool in post(host, secret).json()["result"]["tools"]}

    assert {name.partition("_")[0] for name in listed(narrow)} == {"u", "host"}
    assert {name for name in listed(reader) if name[0] == "u"} == {"u_about", "u_received"}
    for secret, tool in [(narrow, "v_echo"), (reader, "u_echo")]:
        assert call(host, secret, tool)["result"]["isError"]
        assert call(host, secret, "host_call", tool=tool)["result"]["isError"]
    assert "error" in post(host, narrow, "resources/read", uri="u://1#pack=v").json()
    assert "error" in post(host, narrow, "prompts/get", name="v_welcome", arguments={"name": "x"}).json()
    views = [post(host, narrow, method).text for method in ("server/discover", "resources/list", "prompts/list")]
    assert not any(mark in "".join(views) for mark in ("pack=v", "v_"))
    assert "v:" not in text_of(call(host, narrow, "host_status")["result"])

    with connect(f"ws{host.origin[4:]}/ws", additional_headers={"Authorization": f"Bearer {narrow}"}) as socket:
        packhost("token", "revoke", "narrow")
        assert post(host, narrow).status_code == 401
        with pytest.raises(ConnectionClosed):
            socket.recv(TIMEOUT)
    assert [each["name"] for each in json.loads(packhost("token", "list", "--json").stdout)] == ["default", "reader"]


def test_a_limited_token_reaches_no_other_pack_by_a_side_door(listen, token, config):
    host = listen("[host]\ntools = 'search'\n" + table() + table("v"))
    narrow = token("narrow", "--packs", "u", "--config", config)

    async def main(mode):
        async with client_of(host, narrow, mode=mode) as client:
            assert "v_" not in (await client.call_tool("host_search", {"query": "echo"})).content[0].text
            for tool, arguments in [("host_run", {"code": "v_echo()"}), ("host_job", {"tool": "v_echo", "wait": 50})]:
                assert "does not cover" in (await client.call_tool(tool, arguments)).content[0].text
            with pytest.raises(MCPError) as unknown:
                await client.call_tool("v_ecko")
            assert "v_echo" not in str(unknown.value)
            with pytest.raises(MCPError):
                await client.complete(PromptReference(name="v_welcome"), {"name": "name", "value": ""})

    for mode in ("legacy", "auto"):
        asyncio.run(main(mode))
    with connect(f"ws{host.origin[4:]}/ws?token={narrow}") as socket:
        wanted = {"resourceSubscriptions": ["u://1#pack=u", "u://1#pack=v"]}
        socket.send(json.dumps(message("subscriptions/listen", notifications=wanted)))
        assert json.loads(socket.recv(TIMEOUT))["params"]["notifications"] == {
            "resourceSubscriptions": ["u://1#pack=u"]
        }


def test_rules_hold_over_the_network_and_an_approval_is_one_tokens(listen, token, packhost):
    ada, bob = token("ada"), token("bob")
    host = listen(table() + "deny = ['crash']\nask = ['echo']")
    with connect(f"ws{host.origin[4:]}/ws?token={ada}") as socket:
        for tool, refusal in [("u_crash", "is denied by"), ("u_echo", "packhost approve")]:
            socket.send(json.dumps(message("tools/call", name=tool)))
            assert refusal in socket.recv(TIMEOUT)
    id = re.search(r"approve (\w+)", text_of(call(host, ada, "u_echo")["result"]))[1]
    assert "asked by ada." in packhost("approve", id, "--yes").stdout
    assert [call(host, secret, "u_echo")["result"].get("isError") for secret in (bob, ada, ada)] == [True, None, True]


def test_no_caller_reaches_anothers_session_handles_or_undo(listen, token, tmp_path):
    ada, bob = token("ada"), token("bob")
    host = listen(f"[packs.fs]\nuse = 'filesystem'\nroots = ['{tmp_path}']\n[packs.s]\nuse = 'sample'")
    kept = text_of(call(host, ada, "s_echo", text="x", times=100_000)["result"]).partition('id="')[2][:16]
    job = text_of(call(host, ada, "host_job", tool="s_wait")["result"]).split()[1]
    call(host, ada, "fs_write", path="a.txt", content="a")
    change = (
        text_of(call(host, ada, "fs_write", path="a.txt", content="b")["result"]).rstrip(".").split()[-1].strip('()."')
    )
    attempts = [
        ("host_more", {"id": kept}),
        ("host_job", {"id": job, "cancel": True}),
        ("fs_undo", {"id": change}),
        ("fs_undo", {}),
    ]
    assert [call(host, bob, tool, **arguments)["result"].get("isError") for tool, arguments in attempts] == [True] * 4
    assert not any(call(host, ada, tool, **arguments)["result"].get("isError") for tool, arguments in attempts)

    def in_old_era(secret, method, **headers):
        sent = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {secret}", **headers}
        return httpx2.post(host.url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": HELLO}, headers=sent)

    session = {"Mcp-Session-Id": in_old_era(ada, "initialize").headers["Mcp-Session-Id"]}
    assert [in_old_era(secret, "ping", **session).status_code for secret in (bob, ada)] == [404, 200]


def test_a_callers_token_never_goes_upstream(listen, token):
    secret = token("ada")
    with Remote("new") as remote:
        call(listen(f"[packs.u]\nurl = '{remote.origin}/mcp'"), secret, "u_echo")
    assert remote.unruly.received[-1]["params"]["name"] == "echo"
    assert secret not in str([list(map(dict, remote.headers)), remote.unruly.received])


def test_jwts_are_verified_against_the_issuer(listen):
    key, stranger = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    class Issuer(BaseHTTPRequestHandler):
        def do_GET(self):
            keys = {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(keys if self.path == "/keys" else {"jwks_uri": f"{issuer}/keys"}).encode())

    def status(signer=key, algorithm="ES256", **changes):
        claims = {"iss": issuer, "aud": "https://mcp.test/mcp", "sub": "ada", "exp": time.time() + 60, "scope": "mcp"}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return post(host, jwt.encode(claims, signer, algorithm, {"kid": "k"})).status_code

    with WebServer(Issuer) as server:
        issuer = server.url
        host = listen(f"[http.oauth]\nissuer = '{issuer}'\naudience = 'https://mcp.test/mcp'\nscopes = ['mcp']")
        assert (status(), status(scope="other")) == (200, 403)
        wrong = [
            {"aud": "other"},
            {"iss": "other"},
            {"exp": 1},
            {"exp": None},
            {"signer": stranger},
        ]
        wrong += [{"signer": None, "algorithm": "none"}, {"signer": "k" * 32, "algorithm": "HS256"}]
        assert [status(**change) for change in wrong] == [401] * len(wrong)
    path = "/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="https://mcp.test{path}"' in post(host).headers["WWW-Authenticate"]
    assert httpx2.get(host.origin + path).json()["authorization_servers"] == [issuer]


def test_limits_refuse_at_once(listen):
    host = listen("[http]\nmax_body_bytes = 2000\nmax_calls_in_flight = 1\n" + table(), "--no-auth")
    assert post(host, None, "tools/call", name="u_echo", arguments={"text": "x" * 2000}).status_code == 413
    with connect(f"ws{host.origin[4:]}/ws") as socket:
        socket.send(json.dumps(message("tools/call", name="u_wait")))
        eventually(lambda: "waiting" in host.stderr())
        assert "this host's limit" in call(host, None, "u_echo")["error"]["message"]
    eventually(lambda: "result" in call(host, None, "u_echo"))

    host = listen("[http]\nmax_requests_per_second = 1", "--no-auth")
    eventually(lambda: post(host).status_code == 429)
    eventually(lambda: post(host).status_code == 200)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.only_on("linux", "macos")
def test_sigterm_lets_a_running_call_finish(listen, token, config, mode):
    async def main():
        async with client_of(host, secret, mode=mode, validate_tool_results=False) as client:
            running = asyncio.create_task(client.call_tool("u_wait_for_file", {"name": "go"}))
            await asyncio.to_thread(eventually, lambda: "waiting" in host.stderr())
            host.process.send_signal(signal.SIGTERM)
            await asyncio.to_thread(eventually, lambda: httpx2.get(f"{host.origin}/health").status_code == 503)
            with pytest.raises(MCPError):
                await client.call_tool("u_echo")
            (config.parent / "go").touch()
            assert (await running).content[0].text == "done"

    secret, host = token("ada"), listen(table())
    asyncio.run(main())
    assert host.process.wait(TIMEOUT) == 0
    assert "Traceback" not in host.stderr()


@pytest.mark.only_on("linux", "macos")
def test_sigterm_lets_a_job_finish_and_be_fetched(listen, token, config):
    secret, host = token("ada"), listen(table())
    started = call(host, secret, "host_job", tool="u_wait_for_file", arguments={"name": "go"})
    host.process.send_signal(signal.SIGTERM)
    eventually(lambda: httpx2.get(f"{host.origin}/health").status_code == 503)
    assert "shutting down" in call(host, secret, "u_echo")["error"]["message"]
    (config.parent / "go").touch()
    assert text_of(call(host, secret, "host_job", id=text_of(started["result"]).split()[1])["result"]) == "done"
    assert host.process.wait(TIMEOUT) == 0
