"""One page: its elements by ref, and its content as text."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from markdownify import markdownify
from playwright.async_api import Error, FileChooser, Frame, Locator, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from packhost import Json, NotFound, PackhostError
from packhost_browser.engine.activity import Activity, live_frames
from packhost_browser.engine.failures import cause_of, obstacle_in
from packhost_browser.engine.scripts import CONTENT, WATCH
from packhost_browser.text.paging import clip
from packhost_browser.text.passwords import Passwords
from packhost_browser.text.snapshot import Snapshot

ELEMENT_PATIENCE = 1.5
PAGE_PATIENCE = 30.0
FRAME_PATIENCE = 1.0


class Tab:
    def __init__(self, id: str, page: Page, context: str, passwords: Passwords) -> None:
        self.id, self.page, self.context = id, page, context
        self.activity = Activity(page)
        self.title = ""
        self.told = ""
        """The title and address that the caller was last given."""
        self.seen: Snapshot | None = None
        """The page as the caller knows it, from the last reply."""
        self.chooser: FileChooser | None = None
        self._passwords = passwords
        page.set_default_timeout(ELEMENT_PATIENCE * 1000)
        page.set_default_navigation_timeout(PAGE_PATIENCE * 1000)

    async def locate(self, ref: str) -> Locator:
        if not re.fullmatch(r"(f\d+)?e\d+", ref):
            raise PackhostError(f'"{clip(ref, 40)}" is not a ref. Give one from the snapshot: e2 for [ref=e2].')
        element = self.page.get_by_ref(ref)
        with suppress(Error):  # The ref's whole frame is gone.
            if await element.count():
                return element
        raise NotFound(
            f"The ref {ref} is stale: its element has changed or left the page. Take a snapshot for the current refs."
        )

    @asynccontextmanager
    async def element(self, ref: str) -> AsyncIterator[Locator]:
        """An element to act on, with any failure explained."""
        try:
            yield await self.locate(ref)
        except PlaywrightTimeout as error:
            if obstacle := obstacle_in(error):
                raise PackhostError(f"The element {ref} {obstacle}") from None
        except Error as error:
            if not self.page.is_closed():  # Else closing the tab is what the action did.
                raise PackhostError(f"The element {ref} cannot take that: {cause_of(error)}") from None

    async def describe(self) -> None:
        """Read the title, and what the password fields hold."""
        frames = await self._in_each_frame(f"({WATCH})().describe()")
        self.title = frames[0]["title"]
        self._passwords.learn(password for frame in frames for password in frame["passwords"])

    async def snapshot(self) -> Snapshot:
        # Always the whole page: Playwright forgets every ref that its latest snapshot left out.
        nodes, _ = await asyncio.gather(self._tree(), self.describe())
        return await asyncio.to_thread(Snapshot, nodes, self._passwords)

    async def markdown(self) -> str:
        html = "<hr>".join(filter(None, await self._in_each_frame(CONTENT, "html", shown_only=True)))
        options: Json = {"heading_style": "ATX", "bullets": "-", "escape_underscores": False}
        return (await asyncio.to_thread(markdownify, html, table_infer_header=True, **options)).strip()

    async def links(self) -> dict[str, str]:
        """Each address once, with the first text that was given for it."""
        links: dict[str, str] = {}
        for frame in await self._in_each_frame(CONTENT, "links"):
            for url, text in frame:
                links[url] = links.get(url) or " ".join(text.split())
        return links

    async def shows(self, text: str) -> bool:
        for frame in live_frames(self.page):
            with suppress(Error):  # It is being replaced.
                if await frame.get_by_text(text).filter(visible=True).count():
                    return True
        return False

    async def match(self, pattern: str, lines: list[str]) -> list[int]:
        """Which lines match. The page does the matching, as nothing could stop Python's `re` on a runaway pattern."""
        script = """([pattern, text]) => {
          const regex = new RegExp(pattern, "i");
          return text.split("\\n").flatMap((line, index) => (regex.test(line) ? index : []));
        }"""
        return [int(index) for index in await self.page.evaluate(script, [pattern, "\n".join(lines)])]

    async def _tree(self) -> Any:
        if len(live_frames(self.page)) < len(self.page.frames):
            # Playwright waits out its timeout for a frame that is still empty, then gives the rest.
            with suppress(PlaywrightTimeout):
                return await self.page.aria_snapshot_json(mode="ai", timeout=FRAME_PATIENCE * 1000)
        return await self.page.aria_snapshot_json(mode="ai", timeout=PAGE_PATIENCE * 1000)

    async def _in_each_frame(self, script: str, argument: object = None, *, shown_only: bool = False) -> list[Any]:
        """The main frame's answer comes first. Other frames come and go, so theirs may be missing."""

        async def ask(frame: Frame) -> Any:
            with suppress(Error):
                if not shown_only or await (await frame.frame_element()).is_visible():
                    return await frame.evaluate(script, argument)
            return None

        inner = [frame for frame in live_frames(self.page) if frame.parent_frame]
        answers = await asyncio.gather(self._in_main_frame(script, argument), *map(ask, inner))
        return [answer for answer in answers if answer is not None]

    async def _in_main_frame(self, script: str, argument: object) -> Any:
        with suppress(Error):  # Its document was replaced meanwhile: ask the new one.
            return await self.page.evaluate(script, argument)
        return await self.page.evaluate(script, argument)
