"""The opening answers go out before the SDK is imported, and are never outdated."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from packhost.folders import cache_folder
from tests.support.unruly import table
from tests.support.wire import NEW, OLD, PACKHOST, TIMEOUT, Wire, text_of

GATE = """
import os, sys, time

def hold(event, arguments):
    while event == "import" and arguments[0] == "mcp" and os.path.exists({gate!r}):
        time.sleep(0.01)

sys.addaudithook(hold)
"""
LOOK_AT_STDIN = """
import os, stat, sys, threading

def look(event, arguments):
    if event == "import" and arguments[0] == "packhost.cli.serving":
        replaying = any(thread.name == "packhost replay" for thread in threading.enumerate())
        print(f"{replaying=}, stdin is a pipe={stat.S_ISFIFO(os.fstat(0).st_mode)}", file=sys.stderr)

sys.addaudithook(look)
"""
SAMPLE = '[packs.s]\nuse = "sample"\ngreeting = "${GREETING:-hello}"\n'


@pytest.fixture
def without_sdk(sample, tmp_path):
    """Inside this block, a process that imports the SDK waits."""
    gate = tmp_path / "gate"
    sample.with_name("sitecustomize.py").write_text(GATE.format(gate=str(gate)))

    @contextmanager
    def closed():
        gate.touch()
        try:
            yield
        finally:
            gate.unlink()

    return closed


@pytest.fixture
def opening(serve):
    """What a client is told when it starts the host on ./mcp.toml, or on what PACKHOST_CONFIG names."""

    def run():
        wire = serve()
        told = wire.greeting.get("instructions"), wire.pack_tools()
        wire.process.kill()
        return told

    return run


@pytest.fixture
def named(config, monkeypatch):
    config.write_text(SAMPLE)
    monkeypatch.setenv("PACKHOST_CONFIG", str(config))
    return config


@pytest.mark.windows
def test_a_second_start_lists_before_the_sdk_loads_and_then_serves_as_usual(serve, named, without_sdk, era):
    def lists(wire):
        return [wire.greeting, *map(wire.result, ["tools/list", "prompts/list", "resources/templates/list"])]

    named.write_text(SAMPLE + table("u"))
    _, *expected = lists(first := serve(version=era))
    first.leave()
    with without_sdk():
        second = serve(version=era)
        greeting, *found = lists(second)
        early = second.begin("s_echo", text="é" * 20_000, times=0, suffix="early")
    assert found == expected
    assert "Be careful." in greeting["instructions"]
    assert text_of(second.reply(early)["result"]) == "early"
    assert second.call("s_echo", text="late") == "late"
    assert (second.leave(), second.messages) == (0, [])


@pytest.mark.windows
def test_nothing_that_loads_during_the_replay_can_touch_the_clients_pipe(serve, named, sample):
    sample.with_name("sitecustomize.py").write_text(LOOK_AT_STDIN)
    first = serve()
    first.call("s_echo", text="started")
    first.tools()
    first.leave()
    second = serve()
    assert second.call("s_echo", text="served") == "served"
    assert "replaying=True, stdin is a pipe=False" in second.stderr()


def deny_in_the_config(config, **_):
    config.write_text(SAMPLE + 'deny = ["echo"]')


def write_a_lock(config, **_):
    config.with_name("mcp.lock").write_text('{"format": 1, "packs": {}}')


def set_a_variable(monkeypatch, **_):
    monkeypatch.setenv("GREETING", "goodbye")


def override_a_key(monkeypatch, **_):
    monkeypatch.setenv("PACKHOST_PACKS__S__READ_ONLY", "true")


def edit_the_pack(sample, **_):
    sample.write_text(sample.read_text().replace("def picture", "def painting"))


def uninstall_the_pack(sample, **_):
    shutil.rmtree(sample.with_name("sample_pack-1.0.dist-info"))


@pytest.mark.parametrize(
    "change", [deny_in_the_config, write_a_lock, set_a_variable, override_a_key, edit_the_pack, uninstall_the_pack]
)
def test_a_change_outdates_the_recording(opening, named, sample, without_sdk, monkeypatch, change):
    before = opening()
    with without_sdk():
        assert opening() == before
    change(config=named, sample=sample, monkeypatch=monkeypatch)
    assert opening() != before


def test_a_config_that_is_no_longer_trusted_is_not_replayed(opening, packhost, without_sdk):
    Path("mcp.toml").write_text(SAMPLE)
    packhost("trust", "--yes")
    assert "s_echo" in opening()[1]
    with without_sdk():
        assert "s_echo" in opening()[1]
    Path("mcp.toml").write_text(SAMPLE + "\n")
    assert "s_echo" not in opening()[1]


def test_a_list_that_a_running_server_changed_is_not_replayed(serve, opening, named):
    named.write_text(table("u"))
    assert "u_grown" not in opening()[1]
    wire = serve()
    wire.call("u_grow")
    wire.notification("tools/list_changed")
    assert "u_grown" in opening()[1]


def test_each_client_gets_its_own_answers(serve, named, without_sdk):
    def told():
        wires = (serve(version=version) for version in ("2024-11-05", OLD, NEW))
        return [(wire.greeting, wire.tools()) for wire in wires]

    expected = told()
    with without_sdk():
        assert told() == expected


def test_a_wrong_recording_is_corrected_and_a_damaged_one_ignored(serve, opening, named, sample):
    right = opening()
    [file] = (cache_folder() / "recordings").iterdir()
    file.write_text(file.read_text().replace("s_echo", "s_wrong"))
    wire = serve()
    assert "s_wrong" in wire.pack_tools()
    wire.notification("tools/list_changed")
    assert wire.pack_tools() == right[1]
    assert opening() == right
    file.write_text("[1, 2, 3, 4]")
    assert opening() == right


def test_split_lines_garbage_and_reused_ids_survive_the_replay(serve, named, without_sdk):
    tools = serve().tools()
    with without_sdk():
        wire = serve()
        wire.process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "meth')
        wire.process.stdin.flush()
        wire.write_line(b'od": "tools/list", "params": {}}\r')
        assert len(wire.reply(1)["result"]["tools"]) == len(tools)
        wire.write_line(b"\xff not JSON")
        wire.write({"id": 1, "method": "ping"})
    assert wire.reply(None)["error"]["code"] == -32700
    assert wire.reply(1)["result"] == {}


def test_a_replay_works_on_files_too(named, sample, tmp_path):
    hello = {"protocolVersion": OLD, "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
    call = {"name": "s_echo", "arguments": {"text": "hi"}}
    requests = enumerate([("initialize", hello), ("tools/list", {}), ("tools/call", call)])
    lines = [json.dumps({"jsonrpc": "2.0", "id": id, "method": name, "params": p}) for id, (name, p) in requests]
    (tmp_path / "in").write_text("\n".join(lines))
    with Wire([*PACKHOST, "serve"]) as wire:
        tools = wire.open().result("tools/list")
    with (tmp_path / "in").open() as input, (tmp_path / "out").open("w") as output:
        subprocess.run([*PACKHOST, "serve"], stdin=input, stdout=output, timeout=TIMEOUT, check=True)
    replies = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert [reply["id"] for reply in replies] == [0, 1, 2]
    assert (replies[1]["result"], text_of(replies[2]["result"])) == (tools, "hi")


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_list_is_replayed_until_the_config_changes(packhost, named, without_sdk, form):
    first = packhost("list", *form).stdout
    assert "s_echo" in first
    with without_sdk():
        assert packhost("list", *form).stdout == first
        assert "serve" in packhost("--help").stdout
    deny_in_the_config(named)
    assert "s_echo" not in packhost("list", *form).stdout


def test_more_input_than_the_replay_takes_arrives_whole_and_once(serve, named, without_sdk):
    serve().tools()
    with without_sdk():
        wire = serve()
        wire.tools()
        texts = [f"{number} {'é' * 7_000}" for number in range(6)]
        ids = [wire.begin("s_echo", text=text) for text in texts[:5]]
    ids.append(wire.begin("s_echo", text="x" * 300_000, times=0, suffix=texts[5]))
    assert [text_of(wire.reply(id)["result"]) for id in ids] == texts
    assert (wire.leave(), wire.messages) == (0, [])


@pytest.mark.parametrize("leave", [lambda process: process.stdin.close(), subprocess.Popen.terminate])
def test_a_client_can_leave_during_the_replay(serve, named, without_sdk, leave):
    serve().tools()
    with without_sdk():
        wire = serve()
        wire.tools()
        leave(wire.process)
    wire.process.wait(TIMEOUT)
    assert wire.messages == []
