"""One caller's browser contexts and tabs, and the events from them that its next reply reports."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count

from playwright.async_api import BrowserContext, Dialog, Error, FileChooser, Page, Request

from packhost import NotFound, PackhostError
from packhost.addresses import is_management_page
from packhost_browser.engine.activity import POPUP
from packhost_browser.engine.chromium import Chromium
from packhost_browser.engine.downloads import Downloads
from packhost_browser.engine.failures import untrusted_certificate
from packhost_browser.engine.outbound import Outbound
from packhost_browser.engine.reader import Reader, RefCounter
from packhost_browser.engine.tab import Tab
from packhost_browser.engine.transfers import Transfers
from packhost_browser.programs import Progress
from packhost_browser.text.passwords import Passwords
from packhost_browser.text.replies import News

MAIN = "main"
MAX_CONTEXTS = 10
MAX_TABS = 30


class Tabs:
    def __init__(self, caller: str, chromium: Chromium, transfers: Transfers, passwords: Passwords) -> None:
        self.open: list[Tab] = []
        """The open tabs. The current one is last."""
        self.news = News()
        self.downloads = Downloads(transfers, self.news)
        self.outbound = Outbound(self.open, self.news)
        self.loss = ""
        """Why the tabs were closed unasked. It is cleared once a reply has reported it."""
        self.dialogs: list[Dialog] = []
        self.turn = asyncio.Lock()
        """The lock that a call holds while it runs."""
        self.dialog_opened = asyncio.Event()
        self._caller, self._chromium, self._passwords = caller, chromium, passwords
        self._contexts: dict[str, BrowserContext] = {}
        self._ids, self._refs = count(1), RefCounter()
        self._setup_tasks: set[asyncio.Task[None]] = set()

    @property
    def current(self) -> Tab:
        if not self.open:
            why = self.loss or "None was, or it has closed or crashed."
            raise PackhostError(f"No page is open. {why} Call navigate.")
        return self.open[-1]

    @property
    def context_count(self) -> int:
        return len(self._contexts)

    def find(self, id: str) -> Tab:
        for tab in self.open:
            if tab.id == id:
                return tab
        ids = ", ".join(tab.id for tab in self.open)
        raise NotFound(f"There is no such tab. The tabs are: {ids or 'none'}. {self.loss}".strip())

    def select(self, tab: Tab) -> Tab:
        self.open.remove(tab)
        self.open.append(tab)
        return tab

    async def enter(self, context: str | None, report: Progress, *, new_tab: bool) -> Tab:
        """Make a tab of this context current, opening what is missing."""
        name = context or (self.open[-1].context if self.open else MAIN)
        if name not in self._contexts:
            self._require_room_for_a_tab()
            await self._open_context(name, report)
        tab = next((tab for tab in reversed(self.open) if tab.context == name), None)
        if new_tab or not tab or tab.is_borrowed:
            tab = await self._open_tab(name)
        elif await tab.is_hung():
            self.news.add(f"Tab {tab.id} was not responding.")
            await tab.page.close()
            tab = await self._open_tab(name)
        await self.joined()
        return self.select(tab)

    async def joined(self) -> None:
        """Wait until every new tab has its event listeners."""
        if self._setup_tasks:
            await asyncio.wait(self._setup_tasks)

    async def close(self, tab: Tab) -> None:
        """Close a tab, and its context too if that was the last tab."""
        await tab.page.close()
        context = self._contexts.get(tab.context)
        if context and not context.pages and not self._is_the_users(context):
            await self._close_context(tab.context)

    async def close_all(self) -> None:
        for name in [name for name, context in self._contexts.items() if not self._is_the_users(context)]:
            await self._close_context(name)
        for tab in [tab for tab in self.open if not tab.is_borrowed]:
            await tab.page.close()

    async def forget_dead(self) -> None:
        """Drop the contexts that no longer answer. No close event arrives when Playwright's driver dies."""
        for name, context in list(self._contexts.items()):
            try:
                await context.cookies("http://localhost")
            except Error:
                self._forget_context(name)

    async def dismiss_dialogs(self) -> None:
        while self.dialogs:
            with suppress(Error):
                await self.dialogs.pop().dismiss()

    def _is_the_users(self, context: BrowserContext) -> bool:
        """Whether this is an attached browser's own context, which is never closed."""
        return self._chromium.is_attached and self._chromium.is_profile(context)

    def _is_full(self) -> bool:
        return sum(not tab.is_borrowed for tab in self.open) >= MAX_TABS

    def _require_room_for_a_tab(self) -> None:
        if self._is_full():
            raise PackhostError(f"{MAX_TABS} tabs are open, which is the limit. Close some.")

    async def _open_tab(self, context: str) -> Tab:
        self._require_room_for_a_tab()
        page = await self._contexts[context].new_page()
        return next(tab for tab in self.open if tab.page is page)

    async def _open_context(self, name: str, report: Progress) -> None:
        if len(self._contexts) >= MAX_CONTEXTS:
            raise PackhostError(
                f'{MAX_CONTEXTS} contexts are open, which is the limit. Close the tabs of one, or "all".'
            )
        context = await self._chromium.open_context(report, claimant=self._caller if name == MAIN else None)
        self._contexts[name] = context
        if name == MAIN and self._chromium.has_profile and not self._chromium.is_profile(context):
            self.news.add("Another client is using the browser's profile, so this tab has none of its logins.")
        context.on("close", lambda _: self._forget_context(name))
        context.on("page", lambda page: self._adopt(page, name, is_ours=self.turn.locked()))
        context.on("requestfailed", self._note_refusal)
        context.on("dialog", self._note_dialog)
        context.on("dialogclosed", lambda closed: self._forget_dialogs(lambda dialog: dialog is closed))
        for page in context.pages:
            self._adopt(page, name, is_ours=False)
        await self.outbound.watch(context)

    async def _close_context(self, name: str) -> None:
        if context := self._contexts.get(name):
            if self._chromium.is_profile(context):
                await self._chromium.release_profile()
            else:
                with suppress(Error):  # The browser has died.
                    await context.close()
            self._forget_context(name)

    def _forget_context(self, name: str) -> None:
        self._contexts.pop(name, None)
        for tab in [tab for tab in self.open if tab.context == name]:
            self._forget(tab)

    def _adopt(self, page: Page, context: str, *, is_ours: bool) -> None:
        if is_management_page(page.url):  # An attached browser may have had it open.
            return
        for opener in self.open:
            opener.activity.arrived(POPUP)
        is_borrowed = not is_ours and self._is_the_users(page.context)
        if self._is_full() and not is_borrowed:
            self.news.add(f"A popup was closed, as {MAX_TABS} tabs are open.")
            self._run_setup(page.close())
            return
        tab = Tab(f"t{next(self._ids)}", page, context, Reader(page, self._passwords, self._refs))
        tab.is_borrowed = is_borrowed
        self.open.insert(0 if tab.is_borrowed else len(self.open), tab)
        page.on("close", lambda _: self._forget(tab))
        page.on("close", lambda _: self._release_unused_profile())
        page.on("crash", lambda _: self._discard_crashed(tab))
        page.on("pageerror", lambda error: self.news.add_error(error.message))
        page.on("filechooser", lambda chooser: self._note_chooser(tab, chooser))
        page.on("download", lambda download: self.downloads.receive(download, tab.activity, self._is_by_hand()))
        self._run_setup(tab.follow())

    async def _release_unused_profile(self) -> None:
        """Release a kept profile whose last tab has crashed, or was closed by its page or by a person."""
        if self._chromium.is_attached or self._chromium.profile_owner != self._caller:
            return
        async with self.turn:
            if self._chromium.profile_owner == self._caller and not any(tab.context == MAIN for tab in self.open):
                await self._chromium.release_profile()
                self._forget_context(MAIN)

    def _is_by_hand(self) -> bool:
        return self._chromium.is_attended and not self.turn.locked()

    def _run_setup(self, work: Awaitable[None]) -> None:
        async def join() -> None:
            with suppress(Error):  # The page closed at once.
                await work

        joining = asyncio.create_task(join())
        self._setup_tasks.add(joining)
        joining.add_done_callback(self._setup_tasks.discard)

    def _forget(self, tab: Tab) -> None:
        if tab not in self.open:
            return
        self.open.remove(tab)
        self._forget_dialogs(lambda dialog: dialog.page is tab.page)
        tab.activity.begin()
        self.news.add(f"Tab {tab.id} closed.")

    async def _discard_crashed(self, tab: Tab) -> None:
        self.news.add(f"The page {tab.page.url} crashed.")
        self._forget(tab)
        with suppress(Error):
            await tab.page.close()

    def _note_dialog(self, dialog: Dialog) -> None:
        self.dialogs.append(dialog)
        self.dialog_opened.set()

    def _forget_dialogs(self, is_closed: Callable[[Dialog], bool]) -> None:
        self.dialogs = [dialog for dialog in self.dialogs if not is_closed(dialog)]

    def _note_refusal(self, request: Request) -> None:
        if "ERR_CERT_" in (request.failure or "") or request.url in self._chromium.untrusted_urls:
            self.news.withdraw(notice := untrusted_certificate(request.url))
            self.news.add(notice)
        if "BLOCKED_BY_CLIENT" in (request.failure or "") and request.is_navigation_request():
            reason = self._chromium.rules.objection(request.url) or "it leads to a cloud metadata address"
            self.news.add(f"Refused, as {reason}: {request.url}")

    def _note_chooser(self, tab: Tab, chooser: FileChooser) -> None:
        tab.chooser = chooser
        self.news.add("A file chooser is open, for upload.")
