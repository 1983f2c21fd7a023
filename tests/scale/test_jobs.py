"""Calls that outlive their request. The conformance suite covers the Tasks extension's wire format."""

import asyncio
import json

from packhost.shelf import Shelf
from tests.support.unruly import ASKABLE, answer, converse, question, table
from tests.support.wire import NEW, eventually, text_of

WITH_TASKS = ASKABLE | {"extensions": {"io.modelcontextprotocol/tasks": {}}}


def test_a_job_is_started_polled_and_cancelled_through_a_tool(serve, era):
    wire = serve(table(), era)
    first, second = (wire.call("host_job", tool="u_wait").split()[1] for _ in range(2))
    assert "is running" in wire.call("host_job", id=first, wait=0.1)
    assert wire.call("host_job", id=second, cancel=True) == f"Job {second} was cancelled."
    wire.call("u_release")
    assert wire.call("host_job", id=first) == wire.call("host_job", id=first) == "released"
    assert "There is no job" in wire.refused("host_job", id="other")
    assert "Give tool" in wire.refused("host_job")


def test_a_jobs_question_is_put_when_it_is_polled(serve, era):
    wire = serve(table() + "ask = ['ask']", era, capabilities=ASKABLE, answer=answer)
    id = wire.call("host_job", tool="u_ask", arguments={"questions": [question("Sure?")]}).split()[1]
    assert converse(wire, "host_job", id=id) == [answer(question("Sure?"))]


def test_a_caller_has_a_limited_number_of_running_jobs(serve, install):
    install("sample")
    wire = serve("[packs.sample]")
    for _ in range(100):
        wire.call("host_job", tool="sample_wait")
    assert "100 of your jobs are running" in wire.refused("host_job", tool="sample_wait")


def test_a_slow_call_to_a_mounted_server_becomes_a_task(serve):
    wire = serve("[host]\njob_after = 0.001\n" + table("u", "new"), NEW, capabilities=WITH_TASKS)
    created = wire.result("tools/call", name="u_ask", arguments={"questions": [question("Sure?")]})
    task = {"taskId": created["taskId"]}
    asked = eventually(lambda: wire.result("tasks/get", **task).get("inputRequests"))
    wire.result("tasks/update", **task, inputResponses={key: answer(request) for key, request in asked.items()})
    result = eventually(lambda: wire.result("tasks/get", **task).get("result"))
    assert json.loads(text_of(result)) == [answer(question("Sure?"))]


def test_the_shelf_is_bounded_expires_and_is_private():
    async def main():
        discarded = asyncio.Queue()
        shelf = Shelf(0.05, 10, discarded.put_nowait)
        old, used = shelf.put("ada", "old", 4), shelf.put("ada", "used", 4)
        assert (shelf.get("bob", used), shelf.get("ada", old), shelf.get("ada", used)) == (None, "old", "used")
        shelf.put("ada", "new", 4)
        assert (discarded.get_nowait(), shelf.items()) == ("old", ["used", "new"])
        assert {await discarded.get(), await discarded.get()} == {"used", "new"}
        assert shelf.items() == []

    asyncio.run(main())
