"""The wire stays clean, bad input never ends the server, and nothing outlives the client."""

import json
import signal
import subprocess

import psutil
import pytest

from packhost.protocol.codec import MAX_MESSAGE_BYTES
from tests.support.wire import PACKHOST, TIMEOUT, eventually, is_gone, text_of

pytestmark = pytest.mark.usefixtures("sample")

SAMPLE = "[packs.s]\nuse = 'sample'\nmax_result_tokens = 0\n"


@pytest.mark.windows
def test_what_a_pack_prints_goes_to_stderr(serve):
    wire = serve(SAMPLE)
    assert wire.call("s_shout") == ""
    assert wire.leave() == 0
    for noise in ("at import", "from print", "from a descriptor", "from a child", "at exit"):
        assert f"noise {noise}" in wire.stderr()


@pytest.mark.windows
def test_garbage_is_refused_and_the_server_goes_on(serve, era):
    wire = serve(SAMPLE, era)
    for line, code in [(b"not json", -32700), (b"\xff\xfe\0", -32700), (b"[]", -32600), (b'{"id": {}}', -32600)]:
        wire.write_line(line)
        assert wire.reply(None)["error"]["code"] == code
    wire.write_line(b" \r")
    wire.write({"method": "notifications/cancelled", "params": {"requestId": []}})
    assert wire.call("s_echo", text="alive") == "alive"


@pytest.mark.parametrize("form", ['{"jsonrpc":"2.0","id":"mine",%s}', '{%s,"jsonrpc":"2.0","id":"mine"}'])
def test_a_message_past_a_limit_is_refused_under_its_id(serve, form):
    wire = serve(SAMPLE)
    too_deep, too_long = "[" * 100_000 + "]" * 100_000, f'"{"x" * MAX_MESSAGE_BYTES}"'
    for payload, limit in [(too_deep, "200 levels"), (too_long, "64 MiB")]:
        wire.write_line((form % f'"method":"tools/call","params":{{"id":1,"text":{payload}}}').encode())
        assert limit in wire.reply("mine")["error"]["message"]
    assert wire.call("s_echo", text="alive") == "alive"


@pytest.mark.windows
def test_a_large_message_gets_through(serve):
    assert serve(SAMPLE).call("s_echo", text="汉" * 3_000_000) == "汉" * 3_000_000


def test_lone_surrogates_become_replacement_characters(serve, era):
    wire = serve(SAMPLE, era)
    assert wire.call("s_surrogate") == "x\ufffd"
    assert wire.call("s_echo", text="\udc00 😀") == "\ufffd 😀"


@pytest.mark.parametrize(
    "how", ["close", pytest.param("terminate", marks=pytest.mark.only_on("linux", "macos")), "kill"]
)
@pytest.mark.windows
def test_nothing_is_left_running_when_the_client_leaves(serve, how):
    wire = serve(SAMPLE)
    orphan = psutil.Process(int(wire.call("s_linger")))
    wire.begin("s_block")
    eventually(lambda: "blocking" in wire.stderr())
    family = [orphan, *wire.family()]
    if how == "terminate":
        wire.process.terminate()
        assert wire.process.wait(TIMEOUT) == 128 + signal.SIGTERM
    elif how == "kill":
        wire.process.kill()
    else:
        assert wire.leave() == 0
    assert ("lifespan ended" in wire.stderr()) == (how != "kill")
    eventually(lambda: all(map(is_gone, family)))


@pytest.mark.parametrize("through", ["pipes", "files"])
@pytest.mark.windows
def test_requests_sent_just_before_the_end_of_input_are_answered(config, tmp_path, through):
    config.write_text(SAMPLE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "pipe", "version": "1"}}
    call = {"name": "s_echo", "arguments": {"text": "x", "times": 500_000}}
    requests = "\r\n".join(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        for method, params in [("initialize", hello), ("tools/call", call)]
    ).encode("utf-8-sig")
    command = [*PACKHOST, "serve", "--config", config]
    if through == "pipes":
        output = subprocess.run(command, input=requests, stdout=subprocess.PIPE, check=True, timeout=TIMEOUT).stdout
    else:
        (tmp_path / "in").write_bytes(requests)
        with (tmp_path / "in").open("rb") as stdin, (tmp_path / "out").open("wb") as stdout:
            subprocess.run(command, stdin=stdin, stdout=stdout, check=True, timeout=TIMEOUT)
        output = (tmp_path / "out").read_bytes()
    assert text_of(json.loads(output.splitlines()[-1])["result"]) == "x" * 500_000
