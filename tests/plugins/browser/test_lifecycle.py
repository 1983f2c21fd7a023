import io
import json
import os
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

import psutil
import pytest

from packhost_browser.programs import find_browser
from tests.plugins.browser.site import LOOPBACK_ONLY, ref
from tests.support.wire import eventually, is_gone, text_of

CONFIG = f'[packs.playwright-browser]\nprefix = false\nbrowser_args = ["{LOOPBACK_ONLY}"]\n'


def with_argument(processes, start):
    return [each for each in processes if not is_gone(each) and start in " ".join(each.cmdline())]


def stand_in(before=""):
    """A script that runs the real Chromium."""
    return f'#!/bin/sh\nPATH="{os.environ["PATH"]}"\n{before}\nexec "{find_browser(os.environ)}" "$@"\n'


def test_listing_starts_nothing_and_is_small(serve):
    host = serve('[packs.browser]\nuse = "playwright-browser"', env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    tools = [tool for name, tool in host.tools().items() if name.startswith("browser_")]
    assert 0 < len(json.dumps([*tools, *host.result("prompts/list")["prompts"]], separators=(",", ":"))) < 8700
    assert host.family() == []
    assert "packhost_browser.tools" in host.stderr()
    assert "playwright._impl" not in host.stderr()


def test_the_browser_never_outlives_the_host_and_frees_its_profile(serve, site):
    for end in (lambda host: host.process.kill(), lambda host: host.leave()):
        host = serve(CONFIG + 'profile = "profile"')
        assert "Hello" in host.call("navigate", url=site.add("Hello"))
        family = host.family()
        assert with_argument(family, "--type=renderer")
        end(host)
        eventually(lambda family=family: all(map(is_gone, family)))


def test_it_recovers_when_the_page_the_browser_or_the_driver_dies(serve, site):
    host, url = serve(CONFIG), site.add("<h1>Hello</h1>")
    host.call("navigate", url=url)
    for victim in ("--type=renderer", "--remote-debugging-pipe", "run-driver"):
        for process in with_argument(host.family(), victim):
            process.kill()
        eventually(lambda: "No page is open" in host.refused("snapshot"))
        assert "Hello" in host.call("navigate", url=url)
    assert "Traceback" not in host.stderr()


@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "run-driver"])
def test_it_recovers_when_the_browser_or_the_driver_freezes(mount_browser, monkeypatch, site, victim):
    monkeypatch.setattr("packhost_browser.engine.chromium.FREEZE_TIMEOUT", 2)
    others, browser, url = set(psutil.Process().children(recursive=True)), mount_browser(), site.add("Hello")
    browser.call("navigate", url=url)
    frozen = with_argument(set(psutil.Process().children(recursive=True)) - others, victim)
    assert frozen
    for process in frozen:
        process.suspend()
    assert "The browser froze" in browser.refused("navigate", url=url)
    assert "Hello" in browser.call("navigate", url=url)
    assert all(map(is_gone, frozen))


def test_a_page_that_hangs_can_be_left(browser, show):
    page = show("<button onclick='for (;;);'>Hang</button>")
    assert "not responding" in browser.call("click", ref=ref(page, "button"))
    assert "Hello" in show("Hello")


def test_a_page_that_hangs_between_calls_can_be_left(browser, show, site):
    site.add("", "/go")
    show("""<script>fetch("/").then(() => setTimeout(() => {
        const request = new XMLHttpRequest();
        request.open("GET", "/go", false), request.send();
        for (;;);
    }, 2000))</script>""")
    eventually(lambda: "/go" in site.visits)
    assert "Hello" in show("Hello")


def test_it_attaches_to_a_running_browser_and_leaves_it_running(mount_pack, tmp_path, site):
    (file := tmp_path / "local.html").write_text("Private")
    switches = ["--headless", "--no-sandbox", "--no-first-run", "--disable-background-networking", LOOPBACK_ONLY]
    switches += ["--disable-component-update", "--disable-sync", "--disable-quic", "--remote-debugging-port=0"]
    command = [find_browser(os.environ), *switches, f"--user-data-dir={tmp_path}", file.as_uri()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as chromium:
        try:
            record = tmp_path / "DevToolsActivePort"
            port = eventually(lambda: record.exists() and record.read_text().split())[0]
            browser = mount_pack("playwright-browser", cdp=f"http://127.0.0.1:{port}")
            page = browser.call("navigate", url=site.add("<input>"))
            assert ": typed" in browser.call("type", ref=ref(page, "textbox"), text="typed")
            assert "no http or https page" in browser.refused("tabs", select="t1")
            browser.call("close", tab="all")
            assert "file:" in browser.call("tabs")
            browser.close()
            assert chromium.poll() is None
        finally:
            chromium.terminate()


@pytest.mark.only_on("linux", "macos")
def test_the_sandbox_is_asked_for_and_dropped_only_where_it_cannot_run(mount_browser, monkeypatch, site, tmp_path):
    refuse = """case "$*" in *--no-sandbox*) echo off >> "$0.log";;
        *) echo on >> "$0.log"; echo "No usable sandbox!" >&2; exit 1;; esac"""
    (program := tmp_path / "chromium").write_text(stand_in(refuse))
    program.chmod(0o755)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "Hello" in mount_browser(executable=program).call("navigate", url=site.add("Hello"))
    assert (tmp_path / "chromium.log").read_text().split() == ["on", "off"]


def test_a_browser_that_cannot_start_is_explained(mount_browser, mount_pack, monkeypatch, site, tmp_path):
    missing = mount_browser(executable=tmp_path / "nothing")
    assert "no program at" in missing.warnings[0]
    assert "no program at" in missing.refused("navigate", url=site.url)
    assert "No browser answers" in mount_pack("playwright-browser", cdp=site.url).refused("navigate", url=site.url)
    if sys.platform == "linux":
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            monkeypatch.delenv(name, raising=False)
        assert "no display" in mount_browser(headless=False).refused("navigate", url=site.url)


@pytest.fixture
def no_browser(site, tmp_path):
    """An environment with no browser in sight, where Playwright downloads from `site`."""
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("PLAYWRIGHT")}
    mirror = {"PLAYWRIGHT_DOWNLOAD_HOST": site.url, "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path), "NO_PROXY": "127.0.0.1"}
    return inherited | mirror | {"PATH": str(tmp_path), "no_proxy": "127.0.0.1"}


@pytest.mark.only_on("linux", "macos")
def test_with_no_browser_it_installs_one_and_shows_progress(serve, site, no_browser):
    host, url = serve(CONFIG, env=no_browser), site.add("Hello")
    assert "could not be installed" in host.refused("navigate", url=url)

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name in ("chrome-linux64/chrome", "chrome-linux-arm64/chrome", "ffmpeg-linux"):
            files.writestr(name, stand_in())
    plan = [sys.executable, "-m", "playwright", "install", "chromium", "--no-shell", "--dry-run"]
    for word in subprocess.check_output(plan, env=no_browser, text=True).split():
        if word.startswith(site.url):
            site.add(archive.getvalue(), urlsplit(word).path)
    result = host.result("tools/call", name="navigate", arguments={"url": url}, _meta={"progressToken": 1})
    assert "Hello" in text_of(result)
    assert host.expect(lambda message: message.get("params", {}).get("progress") == 100)
