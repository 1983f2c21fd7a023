"""Mounting the unruly server, and talking to it through the host."""

import json
import sys

from tests.fixtures import unruly
from tests.support.wire import text_of

ASKABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {"listChanged": True}}


def table(name="u", era="old", *quirks):
    arguments = ["-S", unruly.__file__, era, *quirks]
    return f"[packs.{name}]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps(arguments)}\n"


def question(message):
    return {
        "method": "elicitation/create",
        "params": {"message": message, "requestedSchema": {"type": "object", "properties": {}}},
    }


def answer(request):
    """What the tests' client says to any question. It repeats the question, so that a crossed answer shows."""
    match request["method"]:
        case "roots/list":
            return {"roots": [{"uri": "file:///project"}]}
        case "sampling/createMessage":
            return {"role": "assistant", "model": "test", "content": request["params"]["messages"][0]["content"]}
        case _:
            return {"action": "accept", "content": {"echo": request["params"]["message"]}}


def converse(wire, tool, /, **arguments):
    """Call a tool, retrying with answers for as long as the result asks, and parse its text as JSON."""
    retry = {}
    while "inputRequests" in (result := wire.result("tools/call", name=tool, arguments=arguments, **retry)):
        answers = {key: wire.answer(request) for key, request in result["inputRequests"].items()}
        retry = {"inputResponses": answers, "requestState": result["requestState"]}
    assert not result.get("isError"), result
    return json.loads(text_of(result))
