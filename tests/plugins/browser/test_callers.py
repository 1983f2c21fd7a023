import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from packhost_browser.engine import Engine
from packhost_browser.settings import Settings
from tests.plugins.browser.site import COOKIE, ref
from tests.support.wire import eventually


@pytest.fixture
def limit(monkeypatch):
    def set_limits(module="engine", **limits):
        for name, value in limits.items():
            monkeypatch.setattr(f"packhost_browser.engine.{module}.{name}", value)

    return set_limits


def test_callers_share_no_cookies_and_no_tabs_and_only_the_first_gets_the_profile(mount_browser, site, tmp_path):
    url = site.add(COOKIE)
    first = mount_browser(profile=tmp_path / "my profile")
    second = first.another_caller()
    assert "Tab t1" in first.call("navigate", url=url)
    assert "no such tab" in second.refused("tabs", select="t1")
    assert "Cookie: none" in second.call("navigate", url=url, context="main")
    first.close()
    assert "Cookie: id=1" in mount_browser(profile=tmp_path / "my profile").call("navigate", url=url)


def test_a_kept_profile_is_released_with_its_last_tab(mount_browser, site, tmp_path):
    url = site.add(COOKIE)
    first, other_host = (mount_browser(profile=tmp_path / "profile") for _ in range(2))
    first.call("navigate", url=url)
    assert "using its profile" in other_host.refused("navigate", url=url)
    assert "none of its logins" in first.another_caller().call("navigate", url=url)
    first.call("navigate", url=site.add("Still here"), context="side")
    assert "Still here" in first.call("close", tab="t1") + first.call("read")
    assert "Cookie: id=1" in other_host.call("navigate", url=url)
    other_host.call("close", tab="all")
    assert "Cookie: id=1" in first.call("navigate", url=url, context="main")


def test_a_caller_who_leaves_during_a_call_loses_its_tabs_once_that_call_has_ended(monkeypatch):
    monkeypatch.setattr("packhost_browser.engine.engine.Transfers", Mock())

    async def leave_during_a_call():
        caller = Mock()
        tabs = Engine(Settings(), Mock()).session(caller).tabs
        tabs.close_all = AsyncMock()
        leave, id = caller.on_leave_weakly.call_args.args
        async with tabs.turn:
            leaving = asyncio.create_task(leave(id))
            await asyncio.sleep(0)
            tabs.close_all.assert_not_awaited()
        await leaving
        tabs.close_all.assert_awaited_once()

    asyncio.run(leave_during_a_call())


def test_a_silent_caller_loses_its_tabs_on_a_timer_unless_it_is_the_only_one(mount_browser, limit, site):
    limit(IDLE_SECONDS=0, SWEEP_SECONDS=0.01)
    first, url = mount_browser(), site.add(COOKIE + "<button>Go</button>")
    page = first.call("navigate", url=url)
    first.another_caller()
    assert "Cookie: none" in first.call("read")
    assert "Cookie: none" in first.call("snapshot")

    first.another_caller().call("tabs")
    eventually(lambda: first.result("snapshot").is_error)
    assert "minutes without a call" in first.refused("snapshot")
    limit(IDLE_SECONDS=600)
    again = first.call("navigate", url=url)
    assert "Cookie: none" in again
    assert "earlier tabs were closed" in again
    assert "earlier tabs" not in first.call("snapshot")
    assert "stale" in first.refused("click", ref=ref(page, "button"))


def test_a_full_browser_refuses_or_closes_the_tabs_of_the_longest_silent(mount_browser, limit, site):
    limit(MAX_CONTEXTS_IN_ALL=2, MAX_CALLERS_REMEMBERED=3)
    first, url = mount_browser(), site.add("Hello")
    second, third = first.another_caller(), first.another_caller()
    for caller in (first, second):
        caller.call("navigate", url=url)
    assert "browser is full" in third.refused("navigate", url=url)
    first.another_caller().call("tabs")
    assert "Hello" in first.call("snapshot")

    limit(IDLE_SECONDS_WHEN_FULL=0)
    assert "Hello" in third.call("navigate", url=url)
    assert "to make room" in second.refused("snapshot")
    assert "Hello" in first.call("snapshot")


def test_popups_count_towards_the_limit_on_tabs(mount_browser, limit, site):
    limit("tabs", MAX_TABS=2)
    browser = mount_browser()
    browser.call("navigate", url=site.add("<script>open(); open(); open()</script>"))
    eventually(lambda: browser.call("tabs").count("\nTab ") == 2)
    assert "the limit" in browser.refused("navigate", url=site.url, new_tab=True)
    assert browser.call("tabs").count("\nTab ") == 2
