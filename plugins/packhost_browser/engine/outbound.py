"""Holds back what a local page sends to unknown sites, once the model may have changed that page for a stranger.

Such a page can build an address that no argument spells out, so its requests are judged instead of the call.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import BrowserContext, Error, Frame, Request, Route

from packhost import Flow
from packhost.addresses import OUTSIDE_URL
from packhost_browser.engine.tab import Tab
from packhost_browser.rules import outside_host
from packhost_browser.text.replies import News

MAX_OWN_SITES = 1000
MAX_HELD = 10
_NOT_PLAINLY_LOCAL = re.compile(f"^{OUTSIDE_URL.pattern}")


class Outbound:
    def __init__(self, tabs: Sequence[Tab], news: News) -> None:
        self.flow = Flow()
        """That of the latest call. Pages also send between calls."""
        self.own_sites: set[str] = set()
        """The sites that local pages used before the model could change them, and those that the user has allowed."""
        self.confirmed: set[str] = set()
        """The sites that the running call may reach."""
        self.is_going_back = False
        self.is_clicking_outside = False
        """Whether the latest call that could send was a click in an outside page, which may open a popup."""
        self.latest_call = ""
        """The tool and arguments of the latest call that could send, by which a repeat is known."""
        self.held: dict[str, str] = {}
        """For each site that was refused since that call began, the first URL."""
        self._tabs, self._news = tabs, news
        self._is_intercepting = False

    async def watch(self, context: BrowserContext) -> None:
        context.on("request", self._learn)
        if self._is_intercepting:
            await context.route(_NOT_PLAINLY_LOCAL, self._judge)

    async def intercept_if_needed(self) -> None:
        """Begin to intercept requests. That turns the browser's cache off, so it waits until there is a risk."""
        if self._is_intercepting or not self.flow.has_read_untrusted:
            return
        if self.flow.has_written or any(_is_local(tab.page.main_frame) for tab in self._tabs):
            self._is_intercepting = True
            for context in {tab.page.context for tab in self._tabs}:
                with suppress(Error):  # It has just closed.
                    await context.route(_NOT_PLAINLY_LOCAL, self._judge)

    def _learn(self, request: Request) -> None:
        if self.flow.has_written or len(self.own_sites) >= MAX_OWN_SITES or request.is_navigation_request():
            return
        if (site := outside_host(request.url)) and self._is_from_local_page(request):
            self.own_sites.add(site)

    async def _judge(self, route: Route) -> None:
        request, site = route.request, outside_host(route.request.url)
        is_return = self.is_going_back and request.is_navigation_request()
        is_expected = is_return or site in self.own_sites or site in self.confirmed
        is_suspect = not is_expected and self.flow.has_written and self._is_from_local_page(request)
        with suppress(Error):  # The page gave the request up meanwhile.
            if not (site and is_suspect and (site in self.held or self.flow.would_ask(request.url))):
                await route.fallback()
                return
            if site not in self.held and len(self.held) < MAX_HELD:
                self.held[site] = request.url
                self._news.add(f"A local page's request to {site} was held back. To ask the user, repeat the call.")
            await route.abort("aborted")  # Any other reason would replace the page with an error.

    def _is_from_local_page(self, request: Request) -> bool:
        try:
            frame = request.frame
        except Error:  # A popup's first request and a service worker's have no frame.
            if self.is_clicking_outside or outside_host(request.headers.get("referer", "")):
                return False
            return any(_is_local(tab.page.main_frame) for tab in self._tabs if self._is_the_models(tab))
        if any(tab.page is frame.page and not self._is_the_models(tab) for tab in self._tabs):
            return False
        return _is_local((frame.parent_frame or frame) if request.is_navigation_request() else frame)

    def _is_the_models(self, tab: Tab) -> bool:
        return not tab.is_borrowed or tab is self._tabs[-1]


def _is_local(frame: Frame) -> bool:
    """Whether no outside site gave a frame its content. One with no address of its own has its parent's."""
    while frame.parent_frame and not frame.url.startswith("http"):
        frame = frame.parent_frame
    return not outside_host(frame.url)
