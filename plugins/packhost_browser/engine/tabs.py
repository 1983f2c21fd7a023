"""One caller's contexts and tabs, and the news from them that its next reply must carry."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from playwright.async_api import BrowserContext, Dialog, Download, Error, FileChooser, Page, Request

from packhost import NotFound, PackhostError
from packhost_browser.engine.activity import POPUP
from packhost_browser.engine.chromium import Chromium
from packhost_browser.engine.failures import cause_of
from packhost_browser.engine.reader import Reader, RefCounter
from packhost_browser.engine.tab import Tab
from packhost_browser.engine.transfers import Transfers
from packhost_browser.programs import Progress
from packhost_browser.text.passwords import Passwords

MAIN = "main"
MAX_CONTEXTS = 10
MAX_TABS = 30
MAX_NEWS = 10


class Tabs:
    def __init__(self, caller: str, chromium: Chromium, transfers: Transfers, passwords: Passwords) -> None:
        self.open: list[Tab] = []
        """The current one is last."""
        self.news: deque[str] = deque(maxlen=MAX_NEWS)
        self.dialogs: list[Dialog] = []
        self.turn = asyncio.Lock()
        """Held during a call."""
        self.dialog_opened = asyncio.Event()
        self._caller, self._chromium, self._transfers, self._passwords = caller, chromium, transfers, passwords
        self._contexts: dict[str, BrowserContext] = {}
        self._ids, self._refs = count(1), RefCounter()
        self._joining: set[asyncio.Task[None]] = set()

    @property
    def current(self) -> Tab:
        if not self.open:
            raise PackhostError("No page is open: none was, or it has closed or crashed. Call navigate.")
        return self.open[-1]

    def find(self, id: str) -> Tab:
        for tab in self.open:
            if tab.id == id:
                return tab
        raise NotFound(f"There is no such tab. The tabs are: {', '.join(tab.id for tab in self.open) or 'none'}.")

    def select(self, tab: Tab) -> Tab:
        self.open.remove(tab)
        self.open.append(tab)
        return tab

    async def enter(self, context: str | None, report: Progress, *, new_tab: bool) -> Tab:
        """Make a tab of this context current, opening what is missing."""
        name = context or (self.open[-1].context if self.open else MAIN)
        if name not in self._contexts:
            await self._open_context(name, report)
        tabs = [tab for tab in self.open if tab.context == name]
        if tabs and tabs[-1].is_stuck and not await tabs[-1].responds():
            await tabs[-1].page.close()
            new_tab = True
        if new_tab or not tabs or tabs[-1].is_borrowed:
            if len(self.open) >= MAX_TABS:
                raise PackhostError(f"{MAX_TABS} tabs are open, which is the limit. Close some.")
            page = await self._contexts[name].new_page()
            tabs = [tab for tab in self.open if tab.page is page]
        await self.joined()
        return self.select(tabs[-1])

    async def joined(self) -> None:
        """Wait until every tab is being followed."""
        if self._joining:
            await asyncio.wait(self._joining)

    async def close(self, tab: Tab) -> None:
        """A context ends with its last tab."""
        await tab.page.close()
        context = self._contexts.get(tab.context)
        if context and not context.pages and not self._chromium.is_profile(context):
            await context.close()

    async def close_all(self) -> None:
        for tab in [tab for tab in self.open if not tab.is_borrowed]:
            await self.close(tab)

    async def forget_dead(self) -> None:
        """When Playwright's driver dies, nothing is left to report that the tabs went with it."""
        for name, context in list(self._contexts.items()):
            try:
                await context.cookies("http://localhost")
            except Error:
                self._forget_context(name)

    async def dismiss_dialogs(self) -> None:
        while self.dialogs:
            with suppress(Error):
                await self.dialogs.pop().dismiss()

    async def _open_context(self, name: str, report: Progress) -> None:
        if len(self._contexts) >= MAX_CONTEXTS:
            raise PackhostError(f"{MAX_CONTEXTS} contexts are open, which is the limit. Close the tabs of one.")
        context = await self._chromium.open_context(report, claimant=self._caller if name == MAIN else None)
        self._contexts[name] = context
        context.on("close", lambda _: self._forget_context(name))
        context.on("page", lambda page: self._adopt(page, name, is_ours=self.turn.locked()))
        context.on("requestfailed", self._note_refusal)
        context.on("dialog", self._note_dialog)
        context.on("dialogclosed", lambda closed: self._forget_dialogs(lambda dialog: dialog is closed))
        for page in context.pages:
            self._adopt(page, name, is_ours=False)

    def _forget_context(self, name: str) -> None:
        self._contexts.pop(name, None)
        for tab in [tab for tab in self.open if tab.context == name]:
            self._forget(tab)

    def _adopt(self, page: Page, context: str, *, is_ours: bool) -> None:
        tab = Tab(f"t{next(self._ids)}", page, context, Reader(page, self._passwords, self._refs))
        for opener in self.open:
            opener.activity.arrived(POPUP)
        tab.is_borrowed = not is_ours and self._chromium.is_attached and self._chromium.is_profile(page.context)
        self.open.insert(0 if tab.is_borrowed else len(self.open), tab)
        page.on("close", lambda _: self._forget(tab))
        page.on("crash", lambda _: self._discard_crashed(tab))
        page.on("pageerror", lambda error: self.news.append(f"Uncaught error: {error.message}"))
        page.on("filechooser", lambda chooser: self._note_chooser(tab, chooser))
        page.on("download", lambda download: self._save(tab, download))
        joining = asyncio.create_task(self._follow(tab))
        self._joining.add(joining)
        joining.add_done_callback(self._joining.discard)

    async def _follow(self, tab: Tab) -> None:
        with suppress(Error):  # It closed at once.
            await tab.activity.follow(await tab.page.context.new_cdp_session(tab.page))

    def _forget(self, tab: Tab) -> None:
        if tab not in self.open:
            return
        self.open.remove(tab)
        self._forget_dialogs(lambda dialog: dialog.page is tab.page)
        tab.activity.begin()
        self.news.append(f"Tab {tab.id} closed.")

    async def _discard_crashed(self, tab: Tab) -> None:
        self.news.append(f"The page {tab.page.url} crashed.")
        self._forget(tab)
        with suppress(Error):
            await tab.page.close()

    def _note_dialog(self, dialog: Dialog) -> None:
        self.dialogs.append(dialog)
        self.dialog_opened.set()

    def _forget_dialogs(self, is_closed: Callable[[Dialog], bool]) -> None:
        self.dialogs = [dialog for dialog in self.dialogs if not is_closed(dialog)]

    def _note_refusal(self, request: Request) -> None:
        if "BLOCKED_BY_CLIENT" in (request.failure or "") and request.is_navigation_request():
            reason = self._chromium.rules.objection(request.url) or "it leads to a cloud metadata address"
            self.news.append(f"Refused, as {reason}: {request.url}")

    def _note_chooser(self, tab: Tab, chooser: FileChooser) -> None:
        tab.chooser = chooser
        self.news.append("A file chooser is open, for upload.")

    async def _save(self, tab: Tab, download: Download) -> None:
        tab.activity.expect(download)
        self.news.append(started := f"Still downloading {download.suggested_filename}")
        try:
            path = await asyncio.to_thread(self._transfers.save, download.suggested_filename, await download.path())
            self.news.append(f"Downloaded to {path}")
            await download.delete()
        except (Error, OSError, PackhostError) as error:
            cause = cause_of(error) if isinstance(error, Error) else error
            self.news.append(f"The download of {download.suggested_filename} failed: {cause}")
        finally:
            with suppress(ValueError):
                self.news.remove(started)
            tab.activity.arrived(download)
