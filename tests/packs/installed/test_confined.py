"""An installed pack with a sandbox key runs in a confined child."""

import gc
import json
import weakref

import pytest

from tests.support.sandboxes import CAN_ASK, web_server
from tests.support.wire import eventually

pytestmark = pytest.mark.only_on("linux")

PACK = """
    import os, pathlib, urllib.request
    import anyio
    from mcp.server.mcpserver import Context, MCPServer
    from pydantic import BaseModel
    from packhost import Question, current_call, hookimpl

    VERSION = "first"
    if mark := os.environ.get("ONLY_IN_THE_HOST"):
        open(mark, "w").close()

    class Settings(BaseModel):
        word: str = ""

    @hookimpl
    def packhost_server(settings: Settings):
        server = MCPServer("p")

        @server.tool()
        def about() -> str:
            return f"{VERSION} {settings.word} {current_call().published}"

        @server.tool()
        def read(path: str) -> str:
            return pathlib.Path(path).read_text()

        @server.tool()
        def get(url: str) -> str:
            return urllib.request.urlopen(url).read().decode()

        @server.tool()
        async def ask(context: Context) -> str:
            await context.report_progress(1, 2)
            return await current_call().ask_user(Question(action="this"))

        @server.tool()
        async def hang(mark: str) -> str:
            try:
                open(mark, "w").close()
                await anyio.sleep_forever()
            finally:
                os.remove(mark)

        @server.tool()
        def browse() -> str:
            current_call().flow.note_private()
            current_call().flow.note_untrusted("a stranger's page")
            return "text"

        @server.tool()
        async def send() -> str:
            await current_call().flow.confirm(["someone@example.com"])
            return "sent"

        @server.resource("note://one")
        def note() -> str:
            return "a note"

        return server
"""
SELF_CONFINING = """
    from mcp.server.mcpserver import MCPServer
    from packhost import hookimpl

    CONFINES_ITS_PROGRAMS = True

    @hookimpl
    def packhost_server(mount):
        server = MCPServer("p")
        server.add_tool(lambda: type(mount.sandbox).__name__, "kind")
        return server
"""


def test_it_is_confined_and_works_as_it_does_in_the_host(serve, install, tmp_path, home, monkeypatch, packhost):
    module = install("p", PACK)
    monkeypatch.setenv("ONLY_IN_THE_HOST", str(home / "imported"))
    monkeypatch.setenv("WORD", "$a${b}")
    (tmp_path / "a").write_text("granted")
    replies = iter([{"action": "accept"}, {"action": "accept"}, {"action": "decline"}])
    toml = f'[packs.p]\nword = "${{WORD}}"\nsandbox.write = ["{tmp_path}"]'
    wire = serve(toml, capabilities=CAN_ASK, answer=lambda _: next(replies))

    assert wire.call("p_about") == "first $a${b} p_about"
    assert wire.call("p_read", path=f"{tmp_path}/a") == "granted"
    assert "No such file" in wire.refused("p_read", path=f"{home}/.gitconfig")
    assert wire.read(wire.result("resources/list")["resources"][0]["uri"]) == "a note"
    assert wire.result("tools/call", name="p_ask", _meta={"progressToken": "t"})["content"][0]["text"] == "once"
    assert wire.notification("progress")["progressToken"] == "t"
    with web_server() as site:
        assert wire.call("p_get", url=site.url) == "hello from outside"
        assert "The user declined" in wire.refused("p_get", url=site.url)

    id = wire.begin("p_hang", mark=str(mark := tmp_path / "hanging"))
    eventually(mark.exists)
    wire.write({"method": "notifications/cancelled", "params": {"requestId": id}})
    eventually(lambda: not mark.exists())

    module.write_text(module.read_text().replace("first", "the second"))
    assert packhost("restart", "p", toml=toml).returncode == 0
    assert wire.call("p_about").startswith("the second")
    assert not (home / "imported").exists()


def test_what_it_reports_of_its_flow_reaches_the_host(serve, install):
    labels = """
    @hookimpl
    def packhost_labels():
        from packhost import Labels
        return {"*": Labels(untrusted=False, irreversible=False, destinations=())}
    """
    install("p", PACK + labels)
    wire = serve("[packs.p]\nsandbox = true")
    assert wire.call("p_send") == "sent"
    wire.call("p_browse")
    assert "packhost approve" in wire.refused("p_send")


@pytest.mark.parametrize(
    ("key", "expected"), [("sandbox = true", "NoneType"), ("sandbox.trust_pack = true", "Sandbox")]
)
def test_only_the_user_can_leave_a_pack_to_confine_its_own_programs(serve, install, key, expected):
    install("p", SELF_CONFINING)
    assert serve(f"[packs.p]\n{key}").call("p_kind") == expected


def test_a_trusted_pack_that_confines_nothing_does_not_start(packhost, install):
    install("p", PACK)
    report = json.loads(packhost("doctor", "--json", toml="[packs.p]\nsandbox.trust_pack = true").stdout)
    assert "does not confine its own programs" in report["packs"][0]["problems"][0]


def test_a_mistake_in_its_settings_is_explained(packhost, install):
    install("p", PACK)
    report = json.loads(packhost("doctor", "--json", toml="[packs.p]\nwrod = 1\nsandbox = true").stdout)
    assert 'packs.p.wrod: unknown key. Did you mean "word"?' in report["packs"][0]["problems"][0]


def test_a_bundled_pack_has_the_same_tools_confined(serve, tmp_path, era):
    table = f'use = "filesystem"\nroots = ["{tmp_path}"]\n'
    wire = serve(f'[packs.a]\n{table}[packs.b]\n{table}sandbox.write = ["{tmp_path}"]', era)
    wire.call("b_write", path="new.txt", content="written")
    assert "written" in wire.call("a_read", path="new.txt")
    tools = wire.tools()
    assert tools["a_write"]["inputSchema"] == tools["b_write"]["inputSchema"]
    assert [name[2:] for name in tools if name[:2] == "a_"] == [name[2:] for name in tools if name[:2] == "b_"]


def test_a_client_that_stays_does_not_keep_a_stopped_run_in_memory(mount_pack, tmp_path):
    client = mount_pack("filesystem", roots=[tmp_path], sandbox={"read": [tmp_path]})
    client.call("list")
    [pack] = client._host.packs()
    first_link = weakref.ref(pack.link)
    client.run(pack.stop)
    client.call("list")
    eventually(lambda: gc.collect() >= 0 and first_link() is None)
