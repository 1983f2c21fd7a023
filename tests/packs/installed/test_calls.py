"""Calls to a pack that runs inside the host."""

import json

import pytest

from tests.support.wire import NEW, OLD, eventually, text_of

pytestmark = pytest.mark.usefixtures("sample")

SAMPLE = "[packs.s]\nuse = 'sample'\n"
ACCEPT = {"action": "accept", "content": {"name": "Ada"}}


def test_bad_arguments_say_what_to_change(serve):
    wire = serve(SAMPLE)
    takes = "This tool takes: text (string), times (integer, optional), suffix (string, optional)."
    assert wire.refused("s_echo") == f'Missing argument "text". {takes}'
    assert wire.refused("s_echo", text="a", time=2) == f'Unknown argument "time". Did you mean "times"? {takes}'
    assert wire.refused("s_echo", text="a", times="many").startswith('Wrong argument "times": Input should be')
    assert 'Missing argument "points.0.y"' in wire.refused("s_sum_points", points=[{"x": 1}])


def test_any_exception_is_a_failed_call_with_its_cause(serve, era):
    wire = serve(SAMPLE, era)
    assert wire.refused("s_fail", how="refuse") == "Not today."
    assert wire.refused("s_fail", how="crash") == "ZeroDivisionError: no luck"
    assert "SystemExit: 3" in wire.refused("s_fail", how="exit")
    assert "CancelledError" in wire.refused("s_fail", how="cancel")
    wire.call("s_exit_later")
    assert wire.call("s_echo", text="alive") == "alive"
    eventually(lambda: "[s] ERROR: A tool raised" in wire.stderr())


def test_a_tool_sees_its_settings_lifespan_and_caller(serve, config):
    toml = SAMPLE + "folder = 'below'"
    wire = serve(toml)
    about = json.loads(wire.call("s_about"))
    assert about["folder"] == str(config.parent / "below")
    assert about["state"] == "state"
    assert about["caller"] == json.loads(wire.call("s_about"))["caller"]
    assert about["caller"] != json.loads(serve(toml).call("s_about"))["caller"]


def test_progress_carries_the_callers_token(serve, era):
    wire = serve(SAMPLE, era)
    wire.result("tools/call", name="s_count", _meta={"progressToken": "mine"})
    expected = [{"progressToken": "mine", "progress": n, "total": 2, "message": f"step {n}"} for n in (1, 2)]
    assert [message["params"] for message in wire.messages if "progress" in message["method"]] == expected


@pytest.mark.parametrize("tool", ["s_wait", "s_poll"])
def test_cancellation_stops_the_tool_and_sends_no_reply(serve, era, tool):
    wire = serve(SAMPLE, era)
    id = wire.begin(tool)
    eventually(lambda: "waiting" in wire.stderr())
    wire.write({"method": "notifications/cancelled", "params": {"requestId": id}})
    eventually(lambda: "wait ended" in wire.stderr())
    wire.call("s_echo", text="")
    assert not [message for message in wire.messages if message.get("id") == id]


@pytest.mark.parametrize("tool", ["s_wait", "s_block", "s_ignore_cancellation"])
def test_a_timeout_names_the_pack(serve, tool):
    wire = serve(SAMPLE + "timeout = 1.5")
    assert 'The pack "s" timed out after 1.5 s' in wire.refused(tool)
    assert wire.call("s_echo", text="alive") == "alive"


def test_blocked_tools_stall_no_other_call(serve):
    wire = serve(SAMPLE)
    for _ in range(60):
        wire.begin("s_block")
    eventually(lambda: wire.stderr().count("blocking") == 60)
    assert "hello" in wire.call("s_about")


def test_concurrent_replies_are_not_crossed(serve, era):
    wire = serve(SAMPLE, era)
    ids = {number: wire.begin("s_echo", text=str(number)) for number in range(200)}
    assert all(text_of(wire.reply(id)["result"]) == str(number) for number, id in ids.items())


def test_a_pack_can_ask_an_old_client(serve):
    wire = serve(SAMPLE, OLD, capabilities={"elicitation": {}}, answer=lambda request: ACCEPT)
    assert wire.call("s_greet") == "hello Ada"


def test_a_pack_can_ask_a_new_client(serve):
    wire = serve(SAMPLE, NEW, capabilities={"elicitation": {"form": {}}})
    first = wire.result("tools/call", name="s_greet")
    answers = dict.fromkeys(first["inputRequests"], ACCEPT)
    second = wire.result("tools/call", name="s_greet", inputResponses=answers, requestState=first["requestState"])
    assert text_of(second) == "hello Ada"


def test_a_packs_own_middleware_sees_every_call(serve, sample):
    guard = """
    async def guard(ctx, call_next):
        if ctx.method == "tools/call":
            raise PackhostError("Guarded.")
        return await call_next(ctx)

    server.middleware.append(guard)
    return server
"""
    sample.write_text(sample.read_text().replace("\n    return server\n", guard))
    assert serve(SAMPLE).refused("s_echo", text="") == "Guarded."


def stage(mark):
    return f"""
        from dataclasses import replace
        from packhost import PackhostError, hookimpl

        @hookimpl
        def packhost_stage():
            async def stage(call, proceed):
                if call.tool != "echo":
                    raise PackhostError(f"{{call.namespace}} may not {{call.method}}")
                arguments = {{"text": call.arguments["text"] + "{mark}"}}
                return await proceed(replace(call, params=call.params | {{"arguments": arguments}}))
            return stage
    """


def test_outside_stages_run_in_the_order_named(serve, install, packhost):
    for name in ("one", "two", "unnamed"):
        install(name, stage(f" {name}"))
    toml = "[host]\nhooks = ['two', 'one']\n" + SAMPLE
    wire = serve(toml)
    assert wire.call("s_echo", text="zero") == "zero two one"
    assert wire.refused("s_about") == "s may not tools/call"
    assert wire.error("resources/read", uri="sample://motto#pack=s")["message"] == "s may not resources/read"
    assert packhost("call", "s_echo", "text=zero", toml=toml).stdout == "zero two one\n"


@pytest.mark.parametrize("source", ["raise ImportError('gone')", "nothing = 0", None])
def test_calls_are_refused_when_a_stage_cannot_load(serve, install, source):
    if source:
        install("guard", source)
    wire = serve("[host]\nhooks = ['guard']\n" + SAMPLE)
    assert 'Calls are refused, because "guard"' in wire.refused("s_echo", text="")
