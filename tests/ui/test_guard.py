"""Only the user's browser gets in: no other page, and no tool of a host."""

import json
import os
import re
import socket
import subprocess
import sys

import httpx2
import psutil
import pytest
from playwright.sync_api import expect

from packhost.manage.ancestry import is_a_tools_connection
from packhost_browser.programs import find_browser
from tests.plugins.browser.site import LOOPBACK_ONLY, Site
from tests.support.page import Served, gallery_table, tables_of
from tests.support.sandboxes import probe_table
from tests.support.wire import PACKHOST, TIMEOUT, eventually

BROWSER = f"[packs.b]\nuse = 'playwright-browser'\nbrowser_args = ['{LOOPBACK_ONLY}', '--no-proxy-server']\n"


@pytest.fixture
def served(config):
    config.write_text(gallery_table())
    with Served("--no-open") as served:
        yield served


@pytest.fixture
def http():
    with httpx2.Client(follow_redirects=True, timeout=TIMEOUT, trust_env=False) as client:
        yield client


@pytest.mark.windows
def test_the_link_works_once_and_each_request_is_checked(served, http, config, home):
    assert http.get(served.link[:-1]).status_code == http.get(served.origin).status_code == 401
    assert http.get(served.link, headers={"Sec-Purpose": "prefetch"}).status_code == 403
    page = http.get(served.link)
    assert "gallery.py" in page.text
    assert http.get(served.link).status_code == httpx2.get(page.url, trust_env=False).status_code == 401
    assert re.search("HttpOnly.*SameSite=strict", page.history[0].headers["set-cookie"])
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    for screen in ("setup", "store", "approvals", "activity", "changes", "settings?name=art", "folders"):
        assert http.get(page.url.join(screen)).status_code == 200
    assert "javascript" in http.get(page.url.join("../static/page.js")).headers["content-type"]

    switch = page.url.join("switch?name=art&to=off")
    proper = {"Origin": served.origin, "X-CSRF-Token": re.search(r'csrf-token" content="(.*?)"', page.text)[1]}
    for wrong in (
        {"Host": "rebound.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-CSRF-Token": ""},
    ):
        assert http.post(switch, headers=proper | wrong).status_code == 403
    assert http.post(switch, headers={"X-CSRF-Token": proper["X-CSRF-Token"]}).status_code == 403
    assert http.get(switch).status_code == 404
    assert "enabled" not in tables_of(config)["art"]
    assert http.post(switch, headers=proper).status_code == 200
    eventually(lambda: tables_of(config)["art"].get("enabled") is False)

    secrets = [served.link.rpartition("=")[2], proper["X-CSRF-Token"], *http.cookies.values()]
    files = [file for file in home.rglob("*") if file.is_file() and file.suffix in ("", ".json", ".jsonl", ".toml")]
    stored = b"".join(file.read_bytes() for file in files if file.name != "lock" and "edits" not in file.parts)
    assert [secret for secret in secrets if secret.encode() in stored] == []


def test_it_listens_on_loopback_alone_and_serve_does_not_load_it(served):
    listening = [each.laddr.ip for each in psutil.Process(served.process.pid).net_connections() if not each.raddr]
    assert listening == ["127.0.0.1"]
    code = (
        "import sys, packhost.cli.serving; print([name for name in sys.modules if name in ('jinja2', 'packhost.ui')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_tool_that_has_the_link_cannot_use_it_or_use_it_up(served, http, serve, config):
    port = served.origin.rpartition(":")[2]
    confined = probe_table(f"{{ network = ['127.0.0.1:{port}'] }}")
    client = serve(
        f"[host]\ninjection = 'off'\n{BROWSER}{confined}{probe_table('false').replace('packs.p', 'packs.free')}"
    )
    assert "only the user may open" in client.refused("b_navigate", url=served.link)
    with Site() as site:
        client.call("b_navigate", url=site.add(f"<script>location = '{served.link}'</script>"))
    for pack in ("p", "free"):
        assert "403" in json.dumps(client.result("tools/call", name=f"{pack}_get", arguments={"url": served.link}))
    assert http.get(served.link).status_code == 200


def test_a_tools_connection_to_another_port_is_not_taken_for_the_users():
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; held = socket.create_connection({server.getsockname()}); input()"
        with subprocess.Popen([sys.executable, "-c", code, "packhost", "serve"], stdin=subprocess.PIPE) as host:
            connection, (_, source) = server.accept()
            with connection:
                found = [is_a_tools_connection((source, port)) for port in (server.getsockname()[1], 1)]
            host.communicate(b"\n")
    assert found == [True, False]


def test_a_tool_that_is_tried_on_the_page_cannot_run_the_users_commands(visit):
    run = json.dumps([*PACKHOST, "approve"])
    user = visit(f"[packs.c]\nuse = 'commands'\ntools.manage = {{ description = 'Manages.', run = {run} }}\n")
    user.follow("c")
    user.follow("Try manage")
    user.press("Run")
    user.sees("only the user may")


def test_another_page_on_localhost_gets_no_cookie_and_can_do_nothing(visit, config):
    user = visit(written := gallery_table())
    address, other = user.tab.url, user.tab.context.new_page()
    with Site() as site:
        form = f"<form method=post action='{address.replace('packs', 'switch?name=art&to=off')}'><button>Go</button>"
        with other.expect_request("**") as asked:
            other.goto(site.add(f"<iframe src='{address}'></iframe>{form}"))
        assert "cookie" not in asked.value.all_headers()
        assert "gallery.py" not in other.frames[1].content()
        fetched = "(url) => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'refused')"
        assert other.evaluate(fetched, address) == "refused"
        other.get_by_role("button").click()
        expect(other.locator("body")).to_contain_text("Another page cannot open this one")
    assert config.read_text() == written


def test_the_browser_pack_does_not_see_the_page_in_the_users_own_browser(served, serve, tmp_path):
    switches = ["--headless", "--no-sandbox", "--no-first-run", "--disable-background-networking", LOOPBACK_ONLY]
    switches += ["--disable-component-update", "--disable-sync", "--no-proxy-server", "--remote-debugging-port=0"]
    command = [find_browser(os.environ), *switches, f"--user-data-dir={tmp_path}", served.link]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as users:
        try:
            record = tmp_path / "DevToolsActivePort"
            devtools = f"http://127.0.0.1:{eventually(lambda: record.exists() and record.read_text().split())[0]}"

            def open_screens():
                tabs = httpx2.get(f"{devtools}/json", trust_env=False, timeout=TIMEOUT).json()
                return [tab["url"] for tab in tabs if tab["title"].startswith("Packs")]

            [address] = eventually(open_screens)
            client = serve(f"[packs.b]\nuse = 'playwright-browser'\ncdp = '{devtools}'\n")
            assert "only the user may open" in client.refused("b_navigate", url=address)
            client.call("b_navigate", url=served.origin)
            assert "packhost-ui" not in client.call("b_tabs")
        finally:
            users.terminate()


@pytest.mark.only_on("linux", "macos")
def test_the_browser_that_it_opens_is_let_in(config, tmp_path, monkeypatch):
    (browser := tmp_path / "browser").write_text(
        f"#!{sys.executable}\nimport sys, httpx2, pathlib\n"
        "page = httpx2.Client(follow_redirects=True, timeout=60, trust_env=False).get(sys.argv[1])\n"
        "pathlib.Path(sys.argv[0] + '.seen').write_text(page.text)\n"
    )
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with Served():
        seen = browser.with_suffix(".seen")
        eventually(lambda: seen.exists() and b"Welcome to packhost" in seen.read_bytes())
