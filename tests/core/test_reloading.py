"""Saving mcp.toml under a running host."""

from pathlib import Path

import psutil

from tests.support.unruly import converse, table
from tests.support.wire import eventually, is_gone, text_of


def pid(wire, namespace):
    return converse(wire, f"{namespace}_about")["pid"]


def namespaces(wire):
    return list(dict.fromkeys(name.partition("_")[0] for name in wire.tools()))


def test_a_save_touches_only_the_packs_that_changed(serve, config, era):
    wire = serve(table("same") + table("changed") + table("removed"), era)
    same, changed, removed = (psutil.Process(pid(wire, name)) for name in ("same", "changed", "removed"))
    wire.listen("u://1#pack=changed")
    wire.messages.clear()

    config.write_text(table("same") + "timeout = 99\n" + table("changed") + "env.NEW = '1'\n" + table("added"))
    wire.notification("tools/list_changed")
    assert namespaces(wire) == ["same", "changed", "added", "host"]
    eventually(lambda: is_gone(changed) and is_gone(removed))
    assert pid(wire, "same") == same.pid
    assert converse(wire, "changed_about")["env"]["NEW"] == "1"
    wire.call("changed_touch", uri="u://1")
    wire.notification("resources/updated")


def test_a_running_call_finishes_before_its_pack_stops(serve, config):
    wire = serve(table())
    server = psutil.Process(pid(wire, "u"))
    running = wire.begin("u_wait_for_file", name="go")
    eventually(lambda: "waiting" in wire.stderr())
    config.write_text("")
    eventually(lambda: namespaces(wire) == ["host"])
    (config.parent / "go").touch()
    assert text_of(wire.reply(running)["result"]) == "done"
    eventually(lambda: is_gone(server))


def test_a_call_that_waits_for_a_start_goes_to_the_pack_that_a_save_puts_in_its_place(serve, config):
    config.with_name("slow.py").write_text("import time\ntime.sleep(600)\ndef hello() -> str: ...\n")
    config.with_name("quick.py").write_text("def hello() -> str:\n    return 'Hello'\n")
    wire = serve("[packs.s]\nscript = 'slow.py'")
    waiting = wire.begin("s_hello")
    assert "starting" in wire.call("host_status")
    config.write_text("[packs.s]\nscript = 'quick.py'")
    assert text_of(wire.reply(waiting)["result"]) == "Hello"


def test_a_broken_save_keeps_the_last_good_config(serve, config):
    wire = serve(table())
    first = pid(wire, "u")
    for save, complaint in [
        (lambda: config.write_text("[packs.u"), "not valid TOML"),
        (config.unlink, "no such file"),
        (lambda: config.write_text("[packs.u]\ncommand = 'pyhton'"), "was not found"),
        (lambda: config.write_text(table() + "evn = {}"), 'Did you mean "env"?'),
    ]:
        save()
        eventually(lambda complaint=complaint: complaint in wire.call("host_status"))
        assert pid(wire, "u") == first
    config.write_text(table())
    eventually(lambda: "\n" not in wire.call("host_status"))
    assert pid(wire, "u") == first


def test_a_found_config_takes_effect_only_once_it_is_trusted_again(serve, packhost):
    Path("mcp.toml").write_text(table("first"))
    packhost("trust", "--yes")
    wire = serve()
    Path("mcp.toml").write_text(table("second"))
    eventually(lambda: "packhost trust" in wire.call("host_status"))
    assert namespaces(wire) == ["first", "host"]
    packhost("trust", "--yes")
    eventually(lambda: namespaces(wire) == ["second", "host"])


def test_hosts_share_a_config_and_a_cache(serve, config):
    hosts = [serve(table()) for _ in range(3)]
    assert len({pid(wire, "u") for wire in hosts}) == 3
    config.write_text(table("v"))
    for wire in hosts:
        eventually(lambda wire=wire: namespaces(wire) == ["v", "host"])
    assert serve(table("v")).tools() == hosts[0].tools()
