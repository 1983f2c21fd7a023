"""Searching the store, and installing and updating from it."""

import json
import re
import threading

import psutil
import pytest

from tests.support.page import tables_of
from tests.support.wire import TIMEOUT

TOKEN = "tok-9f8e7d6c5b4a39281706"
MARKUP = "<b onmouseover=alert(1)>weather</b>"
VARIABLES = [
    {"name": "API_TOKEN", "isRequired": True, "isSecret": True, "description": "From your account."},
    {"name": "DAYS", "format": "number", "isRequired": True},
]


def test_a_server_is_found_read_filled_in_installed_and_updated(visit, market, config, serve, tmp_path):
    def publish(version, tools):
        package = market.put_node_server(version, tools) | {"environmentVariables": VARIABLES}
        market.publish("io.github.acme/tiny", version, package, description=f"Forecasts the {MARKUP}.")

    publish("1.0.0", ["show"])
    user = visit("# Mine.\n[packs.notes]\n")
    user.follow("Store")
    user.sees("On as notes")
    assert market.requests == []
    user.main.get_by_role("searchbox").fill("forecasts")
    with user.tab.expect_navigation():
        user.press("Search")
    user.sees(MARKUP)
    user.check_accessibility()
    user.follow("tiny")
    for fact in ("github.com/acme", "npm:tiny@1.0.0", "From your account."):
        user.sees(fact)
    user.check_accessibility()

    user.press("Install…")
    user.fill("setting API_TOKEN", TOKEN)
    user.fill("setting DAYS", "a week")
    user.fill("read", str(tmp_path))
    user.agrees("Fill in what it needs")
    user.sees("must be a number", user.field("setting DAYS"))
    user.check_accessibility()
    user.fill("setting DAYS", "7")
    user.agrees("Fill in what it needs")
    for fact in ("Installs: npm:tiny@1.0.0", "Confined by a sandbox", f"read: {tmp_path}"):
        user.sees(fact, user.dialog)
    assert TOKEN not in user.tab.content()
    assert not [path for path, _ in market.requests if path.startswith("/files")]
    seen = threading.Event()
    market.fault = lambda path, query: path.startswith("/files") and seen.wait(TIMEOUT) and None
    user.agrees("Install and start it, as tiny?")
    user.sees(re.compile("Resolving|Installing"), user.dialog.get_by_role("status"))
    seen.set()
    user.finishes("Its tools: tiny_show")
    user.sees("Sandboxed")
    assert TOKEN not in config.read_text()
    assert json.loads(serve().call("tiny_show"))["env"]["DAYS"] == "7"

    publish("1.1.0", ["show", "alerts"])
    user.press("Update…")
    user.agrees("Install and start it, as tiny?")
    user.sees("Tools added: alerts.", user.dialog)
    assert tables_of(config)["tiny"]["pinned"] == "npm:tiny@1.0.0"
    user.agrees("Swap it in?")
    user.finishes("tiny_alerts")
    user.sees("Version 1.1.0")


def test_a_registry_that_is_down_is_named(visit, market):
    market.fault = lambda path, query: (404, {})
    user = visit("[packs.notes]\n")
    user.go("store?q=weather")
    user.sees("There is no whole copy of the registry here yet")
    user.sees("Nothing matches")


@pytest.mark.only_on("linux", "macos")
def test_stopping_the_page_in_an_install_ends_its_programs_and_leaves_nothing(visit, market, config, home):
    market.publish("io.github.acme/tiny", "1.0.0", market.put_node_server("1.0.0", ["show"]))
    fetching, stopped = threading.Event(), threading.Event()
    user = visit(written := "[packs.notes]\n")
    user.go("store?q=tiny")
    user.follow("tiny")
    user.press("Install…")
    user.agrees("Fill in what it needs")
    market.fault = lambda path, query: path.startswith("/files") and (fetching.set() or stopped.wait(TIMEOUT)) and None
    user.agrees("Install and start it")
    assert fetching.wait(TIMEOUT)
    npm = next(child for child in psutil.Process(user.served.process.pid).children() if "npm" in str(child.cmdline()))

    user.served.process.terminate()
    user.served.process.wait(TIMEOUT)
    assert not npm.is_running()
    stopped.set()
    assert config.read_text() == written
    assert not list(home.glob("packhost/state/servers/*/*"))
