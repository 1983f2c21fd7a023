import os
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from packhost_browser.programs import find_browser
from tests.plugins.browser.site import LOOPBACK_ONLY
from tests.support.market import only_market
from tests.support.page import Served, Visitor


@pytest.fixture(autouse=True)
def market(home, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CLINE_DIR"):
        monkeypatch.delenv(name, raising=False)
    with only_market(monkeypatch) as market:
        yield market


@pytest.fixture
def config(home):
    """The user's own config, which the page manages unless it is given another."""
    (file := home / "packhost/config/mcp.toml").parent.mkdir(parents=True)
    return file


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """For one module only, since Playwright holds the thread's event loop for as long as it runs."""
    environment = os.environ | {"HOME": str(tmp_path_factory.mktemp("chromium"))}
    with sync_playwright() as playwright:
        program = find_browser(os.environ)
        yield playwright.chromium.launch(executable_path=program, args=[LOOPBACK_ONLY], env=environment)


@pytest.fixture
def visit(chromium, config):
    """Start `packhost ui`, with this as the user's config if one is given, and open its link."""
    with ExitStack() as stack:

        def start(toml=None, *options, **popen):
            if toml is not None:
                config.write_text(toml, encoding="utf-8")
            served = stack.enter_context(Served("--no-open", *options, **popen))
            visitors.append(Visitor(stack.enter_context(chromium.new_context()).new_page(), served))
            return visitors[-1]

        visitors = []
        yield start
        assert [fault for visitor in visitors for fault in visitor.faults] == []
