"""No part of the host goes through a large result on the event loop, where every other call would wait for it."""

import threading
from types import SimpleNamespace

import pytest

from packhost import hookimpl
from tests.support.unruly import table

SECRET = "tok-4f9c1e7b2a8d6053"


@pytest.mark.parametrize("shape", ["structure", "blocks"])
@pytest.mark.parametrize("tool", ["u_echo", "host_job"])
def test_a_large_result_is_read_only_in_threads(mount_host, shape, tool):
    readers, loop = set(), set()

    class Watched(list):
        def __iter__(self):
            readers.add(threading.get_ident())
            return super().__iter__()

    async def enlarge(call, proceed):
        if call.namespace != "u":
            return await proceed(call)
        loop.add(threading.get_ident())
        rows = Watched({"type": "text", "text": f"{SECRET} {number}"} for number in range(3000))
        return {"content": rows} if shape == "blocks" else {"content": [], "structuredContent": {"rows": rows}}

    plugin = SimpleNamespace(packhost_stage=hookimpl(lambda: enlarge))
    toml = f"host.hooks = ['enlarge']\n{table()}untrusted = []\nenv.API_TOKEN = '{SECRET}'"
    arguments = {"tool": "u_echo", "wait": 50} if tool == "host_job" else {}
    text = mount_host(toml, {"enlarge": plugin}).call(tool, **arguments)
    assert "[masked:API_TOKEN] 1" in text
    assert "host_more" in text
    assert readers
    assert readers.isdisjoint(loop)
