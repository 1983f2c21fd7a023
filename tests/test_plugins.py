"""What the hooks are given, and what a plugin can learn."""

import asyncio
from pathlib import Path

import pytest
from mcp import Client
from pydantic import BaseModel

from packhost import Mount, PackhostError, current_caller, hookimpl
from packhost.errors import ConfigError
from tests.support.plugins import pack_of, plugin
from tests.support.wire import eventually

LEAVER = """
from mcp.server.mcpserver import MCPServer
from packhost import current_caller, hookimpl

@hookimpl
def packhost_server():
    server, present = MCPServer("leaver"), set()

    @server.tool()
    def join() -> str:
        present.add(id := current_caller().id)
        current_caller().on_leave(lambda: present.remove(id))
        return "Joined."

    @server.tool()
    def count() -> str:
        return str(len(present))

    return server
"""


class Settings(BaseModel):
    log: Path
    token: str = ""


def test_a_stage_gets_its_settings_its_mount_and_each_tools_annotations(mount_host, packhost_home):
    def packhost_stage(settings: Settings, mount: Mount):
        async def stage(call, proceed):
            if not call.annotations["readOnlyHint"]:
                raise PackhostError(f"{mount.namespace} {settings.log} {settings.token}")
            return await proceed(call)

        return stage

    toml = "host.hooks = ['rules']\nhooks.rules = { log = 'a.log', token = 'hunter2hunter2' }\n[packs.notes]"
    host = mount_host(toml, {"rules": plugin(packhost_stage=packhost_stage)})
    host.call("notes_list")
    assert host.refused("notes_add", id="a", content="b") == f"rules {packhost_home / 'a.log'} [masked:token]"

    misspelt = mount_host(toml.replace("log =", "lgo ="), {"rules": plugin(packhost_stage=packhost_stage)})
    assert 'hooks.rules.lgo: unknown key. Did you mean "log"?' in misspelt.refused("notes_list")
    with pytest.raises(ConfigError, match=r"hooks\.rules: this plugin is not in use"):
        mount_host("[hooks.rules]")


def test_hooks_are_called_through_pluggy_so_a_wrapper_works(mount_pack):
    def wrap():
        return [problem.upper() for problem in (yield)]

    pack = pack_of(packhost_check=lambda: ["Install a widget."])
    pack.packhost_wrap = hookimpl(wrapper=True, specname="packhost_check")(wrap)
    assert mount_pack(pack).warnings == ["INSTALL A WIDGET."]


def test_a_script_that_one_pack_runs_is_protected_from_another_before_it_has_started(packhost, tmp_path):
    toml = f"""
        packs.fs = {{ use = "filesystem", roots = ['{tmp_path}'] }}
        packs.commands.roots = ['{tmp_path}']
        packs.commands.tools.test = {{ description = "Test.", run = ["sh", "test.sh"] }}
        packs.broken = {{}}
    """
    assert "protected" in packhost("call", "fs_write", "path=test.sh", "content=x", toml=toml).stderr
    assert packhost("call", "fs_write", "path=other.sh", "content=x", toml=toml).returncode == 0


def test_a_pack_hears_once_of_each_caller_that_leaves(mount_pack):
    left = []

    async def farewell():
        left.append(True)

    def join() -> str:
        current_caller().on_leave(lambda: 1 / 0)
        current_caller().on_leave(farewell)
        return "Joined."

    first = mount_pack(pack_of(join))
    second = first.another_caller()
    for client in (first, second, second):
        client.call("join")
    second.leave()
    assert left == [True]
    assert first.call("join") == "Joined."


def test_a_weak_leave_callback_runs_only_while_its_object_is_in_use(mount_pack):
    left, waiting = [], []

    class Guest:
        async def leave(self, name):
            left.append(name)

    def join(name: str) -> str:
        waiting.append(Guest())
        current_caller().on_leave_weakly(waiting[-1].leave, name)
        return str(len(current_caller().session.leave_callbacks))

    client = mount_pack(pack_of(join)).another_caller(mode="legacy")
    callbacks = client.call("join", name="dropped")
    waiting.clear()
    assert client.call("join", name="kept") == callbacks
    client.leave()
    assert left == ["kept"]


def test_a_caller_leaves_when_its_http_session_ends(listen, install):
    install("leaver", LEAVER)
    host = listen("[packs.leaver]", "--no-auth")

    async def visit(*tools):
        async with Client(host.url, mode="legacy") as client:
            return [(await client.call_tool(f"leaver_{tool}")).content[0].text for tool in tools][-1]

    assert asyncio.run(visit("join", "count")) == "1"
    eventually(lambda: asyncio.run(visit("count")) == "0")


def test_two_hosts_in_one_process_share_no_secret_and_no_project(mount_host, tmp_path, monkeypatch):
    def show() -> str:
        return f"{current_caller().session.project} hunter2hunter2"

    first = mount_host("[packs.a]\n[packs.off]\nenabled = false\ntoken = 'hunter2hunter2'", {"a": pack_of(show)})
    started_in = Path.cwd()
    monkeypatch.chdir(tmp_path)
    second = mount_host("[packs.a]", {"a": pack_of(show)})
    assert (first.call("a_show"), second.call("a_show")) == (
        f"{started_in} [masked:token]",
        f"{tmp_path} hunter2hunter2",
    )
