import json

import pytest

from packhost.paging import json_size
from packhost.protocol.sizes import MAX_SENT_BYTES, fit_result
from tests.support.wire import text_of

PACK = """
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import AudioContent
from packhost import current_caller, hookimpl

HUGE = "A" * 11 * 2**20

@hookimpl
def packhost_server():
    server = MCPServer("huge")
    server.tool("audio", structured_output=False)(lambda: ["Kept", AudioContent(data=HUGE, mime_type="audio/wav")])
    server.resource("huge://text", name="text")(lambda: HUGE)
    server.prompt("text")(lambda: HUGE)

    @server.prompt()
    def fail():
        raise MCPError(-32000, "It failed.", HUGE)

    @server.tool()
    async def tell() -> str:
        await current_caller().notify("notifications/message", {"level": "error", "data": HUGE})
        return "Told"

    @server.tool()
    async def ask() -> str:
        return str(await current_caller().ask("sampling/createMessage", {"systemPrompt": HUGE}))

    return server
"""


def test_no_kind_of_message_passes_the_limit(serve, install):
    install("huge", PACK)
    wire = serve("[packs.huge]", capabilities={"sampling": {}})
    kept, note = wire.call("huge_audio").splitlines()
    assert kept == "Kept"
    assert "11.0 MiB" in note
    assert "audio content" in note
    assert "11.0 MiB" in wire.error("resources/read", uri="huge://text#pack=huge")["message"]
    assert "11.0 MiB" in wire.error("prompts/get", name="huge_text")["message"]
    assert wire.error("prompts/get", name="huge_fail")["message"].startswith("It failed.\n[The whole error is 11.0")
    assert "11.0 MiB" in wire.refused("huge_ask")
    assert wire.call("huge_tell") == "Told"
    assert len(json.dumps(wire.messages)) < 10_000


@pytest.mark.parametrize("unit", ["a", "語", "\0", "\ud800"])
def test_long_text_keeps_its_start(unit):
    fitted = fit_result("tools/call", {"content": [{"type": "text", "text": "Start" + unit * 11_000_000}]})
    assert MAX_SENT_BYTES * 0.9 < json_size(fitted) <= MAX_SENT_BYTES
    assert text_of(fitted).startswith("Start")
    assert text_of(fitted).endswith("Left out: the end of its text.]")


def test_a_finished_task_without_its_structured_content_says_that_it_succeeded():
    result = {"content": [{"type": "text", "text": "Kept"}], "structuredContent": {"rows": "a" * 11_000_000}}
    fitted = fit_result("tasks/get", {"result": result})["result"]
    assert fitted["isError"]
    assert "structuredContent" not in fitted
    assert text_of(fitted).startswith("Kept\n[The call succeeded")
