"""One caller's browser session. It runs calls one at a time, and pages, masks and fences their replies."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeVar
from urllib.parse import urlsplit

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PlaywrightTimeout

from packhost import PackhostError, page_size
from packhost.paging import clip, reply_size
from packhost.threads import run_in_thread
from packhost_browser.engine.chromium import Chromium
from packhost_browser.engine.failures import cause_of
from packhost_browser.engine.pointer import Pointer
from packhost_browser.engine.tab import NOT_RESPONDING, PAGE_TIMEOUT, Tab
from packhost_browser.engine.tabs import MAIN, Tabs
from packhost_browser.engine.transfers import Transfers
from packhost_browser.text.changes import describe_changes
from packhost_browser.text.passwords import Passwords
from packhost_browser.text.replies import NEWS_BYTES, PROSE_BYTES, SNAPSHOT_BYTES, fence, take_part
from packhost_browser.text.snapshot import Snapshot

T = TypeVar("T")

CALL_TIMEOUT = 45.0
CHECK_INTERVAL = 2.0
"""Seconds between checks that the browser has not frozen, for as long as a call runs."""
FROZEN = "The browser froze, so its tabs were given up. Call navigate to start afresh."
READABLE_SCHEMES = {"http", "https", "about", "blob", "chrome-error"}
"""The URL schemes that tools may read. An attached browser may have others open, such as a local file."""


class BrowserSession:
    def __init__(self, caller: str, chromium: Chromium, transfers: Transfers) -> None:
        self.caller, self.rules, self.transfers = caller, chromium.rules, transfers
        self.passwords = Passwords()
        self.tabs = Tabs(caller, chromium, transfers, self.passwords)
        self.calls = 0
        """The number of calls that are running or queued."""
        self.answered_at = monotonic()
        self.shown = ""
        """The part of the latest reply that the current page gave. Events and dialogs may come from any tab."""
        self._chromium, self._last_heading = chromium, ""

    @property
    def tab(self) -> Tab:
        """Return the current tab. Raise if a dialog blocks it, or if it shows no web page."""
        if self.tabs.dialogs:
            raise PackhostError(self._dialog_reply())
        tab = self.tabs.current
        if urlsplit(tab.page.url).scheme not in READABLE_SCHEMES:
            raise PackhostError("This tab shows no http or https page. Call navigate.")
        return tab

    def pointer(self, ref: str | None) -> Pointer:
        return Pointer(self.tab, ref)

    async def serve(self, call: Callable[[], Awaitable[T]], *, acts_on_page: bool) -> T | str:
        self.calls += 1
        try:
            async with self.tabs.turn:
                self.tabs.downloads.are_wanted |= acts_on_page
                self.shown = ""
                return await self._run(call)
        except Error as error:
            raise PackhostError(f"The browser failed:\n{self.quote(cause_of(error))}") from None
        finally:
            self.calls -= 1
            self.answered_at = monotonic()

    async def expire(self, when: str) -> None:
        async with self.tabs.turn:
            await self.tabs.close_all()
            self.tabs.news.take()
            self.tabs.loss = f"Your earlier tabs were closed {when}, and their cookies are gone."

    async def _run(self, call: Callable[[], Awaitable[T]]) -> T | str:
        """Run a call with a timeout. Return at once if a dialog opens, since that blocks the page."""
        self.tabs.dialog_opened.clear()
        for tab in self.tabs.open:
            tab.activity.begin()
        work, dialog = asyncio.ensure_future(call()), asyncio.ensure_future(self.tabs.dialog_opened.wait())
        freezes, watch = self._chromium.freezes, asyncio.ensure_future(self._watch_for_freeze())
        try:
            timeout = CALL_TIMEOUT if self.tabs.open else None  # The first call may have a browser to install.
            await asyncio.wait([work, dialog], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if self._chromium.freezes != freezes:  # Its end has failed the work, with an error that says less.
                await asyncio.gather(work, self._chromium.end_if_frozen(), return_exceptions=True)
                await self.tabs.forget_dead()
                raise PackhostError(FROZEN)
            if work.done():
                if work.exception():
                    await self.tabs.forget_dead()
                return work.result()
            if dialog.done():
                return self._dialog_reply()
            if await self.tabs.current.responds():
                raise PackhostError(f"The page did not finish that within {CALL_TIMEOUT:g} s.")
            raise PackhostError(NOT_RESPONDING)
        finally:
            if work.cancel() and not dialog.done():
                self._chromium.end_if_frozen()  # Whoever gave up on the call may have done so before any check.
            dialog.cancel()
            watch.cancel()

    async def _watch_for_freeze(self) -> None:
        while True:
            await asyncio.sleep(CHECK_INTERVAL)
            await self._chromium.end_if_frozen()

    async def outcome(self, *, whole: bool = False, draw: bool = False, show: bool = True) -> str:
        """Wait for the page to settle, and reply with what changed. Without `show`, only say which page it is."""
        acted, tab, settled = monotonic(), None, True
        await self.tabs.joined()
        while self.tabs.open and tab is not self.tabs.current:  # A popup takes over, and gives way when it closes.
            tab = self.tabs.current
            settled = await tab.activity.settle(acted, draw=draw)
            await self.tabs.joined()
        if not self.tabs.open:
            return self.reply("", "No page is open now.")
        tab = self.tab
        if tab.activity.is_leaving:
            return self.reply("", "The next page has not answered yet. Call snapshot to wait for it.")
        if not (settled or await tab.responds()):
            return self.reply("", NOT_RESPONDING)
        old, tab.seen = tab.seen, await tab.reader.snapshot()
        changes = None
        if old and not whole:
            changes = await run_in_thread(describe_changes, old, tab.seen)
        advice = "" if settled else "The page is still busy. Use wait for what is yet to come."
        if not show:
            return self.reply("", advice, locate=True)
        if changes is None:
            return await self.page_reply(tab.seen, None, 1, advice)
        text, parts = await self._masked_part(changes, 1, reply_size(SNAPSHOT_BYTES))
        cut = "More has changed than fits here: use find or snapshot." if parts > 1 else ""
        return self.reply(text, "" if changes else "Nothing on the page changed.", cut, advice)

    async def page_reply(self, page: Snapshot, ref: str | None, part: int, *advice: str) -> str:
        """Reply with one part of a snapshot, or of what lies within `ref`."""
        whole = await run_in_thread(lambda: page.render(page.under(ref) if ref else None))
        text, parts = await run_in_thread(take_part, whole, part, reply_size(SNAPSHOT_BYTES))
        more = f" Search it with find, or call snapshot with part={part + 1}." if part < parts else ""
        blank = "" if text else "The page shows no text or controls. If it is a picture or a PDF, take a screenshot."
        return self.reply(text, f"Part {part} of {parts}.{more}" if parts > 1 else blank, *advice, locate=True)

    async def long_reply(self, text: str, part: int, *advice: str, size: int = PROSE_BYTES) -> str:
        text, parts = await self._masked_part(text, part, page_size(size))
        more = f" Call again with part={part + 1} for more." if part < parts else ""
        return self.reply(text, *advice, f"Part {part} of {parts}.{more}" if parts > 1 else "", locate=True)

    async def _masked_part(self, text: str, part: int, size: int) -> tuple[str, int]:
        return await run_in_thread(lambda: take_part(self.passwords.mask(text), part, size))

    def reply(self, content: str, *advice: str, locate: bool = False) -> str:
        """Build a reply: events and page content inside the untrusted fence, and our own advice after it."""
        lines = [clip(self.passwords.mask(news), NEWS_BYTES) for news in self.tabs.news.take()]
        loss, self.tabs.loss = self.tabs.loss, ""
        heading = self.heading(self.tabs.current) if self.tabs.open else ""
        if locate or heading != self._last_heading:
            lines.append(heading)
        self._last_heading, self.shown = heading, content
        quoted = "\n".join(filter(None, [*lines, content]))
        return "\n".join(filter(None, [quoted and fence(quoted), *advice, loss]))

    def heading(self, tab: Tab, url_bytes: int = 1000) -> str:
        context = "" if tab.context == MAIN else f" (context {tab.context})"
        title, url = self.passwords.mask(tab.reader.title), self.passwords.mask(tab.page.url)
        return " ".join(filter(None, [f"Tab {tab.id}{context}:", clip(title, 200), f"<{clip(url, url_bytes)}>"]))

    def quote(self, text: str, size: int = 4000) -> str:
        return fence(clip(self.passwords.mask(text), size))

    async def load(self, tab: Tab, url: str) -> None:
        self.tabs.downloads.are_wanted = False
        try:
            response = await tab.open(url)
        except PlaywrightTimeout:
            raise PackhostError(f"{clip(self.passwords.mask(url))} did not answer within {PAGE_TIMEOUT:g} s.") from None
        except Error as error:
            if "Download is starting" not in error.message:
                await tab.activity.settle(monotonic(), draw=False)  # Or its error page would cut the next call short.
                raise PackhostError(self.reply(cause_of(error), "The page did not open.")) from None
        else:
            if response and not response.ok:
                self.tabs.news.add(f"HTTP status {response.status} {response.status_text}")

    def _dialog_reply(self) -> str:
        shown = "\n".join(f"{dialog.type}: {dialog.message}" for dialog in self.tabs.dialogs)
        return f"{self.quote(shown)}\nA dialog is open, and the page has stopped. Answer it with dialog."
