"""One page, and its elements by ref."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any

from playwright.async_api import Error, FileChooser, FrameLocator, Locator, Page, Response
from playwright.async_api import TimeoutError as PlaywrightTimeout

from packhost import Json, NotFound, PackhostError
from packhost.paging import clip
from packhost_browser import scripts
from packhost_browser.engine.activity import Activity
from packhost_browser.engine.evaluation import evaluate
from packhost_browser.engine.failures import OBSTACLES, cause_of, obstacle_in
from packhost_browser.engine.reader import Reader
from packhost_browser.engine.worlds import FRAME_TIMEOUT
from packhost_browser.text.replies import fence
from packhost_browser.text.snapshot import Snapshot

ELEMENT_TIMEOUT = 1.5
TIMEOUT_PER_LINE = 0.00002
"""What each line of the snapshot adds to that. An action can make Chromium lay the whole page out again."""
PAGE_TIMEOUT = 30.0
PING_TIMEOUT = 0.5
HANG_TIMEOUT = 2.5
FORMATS = {
    "date": "2027-01-31",
    "datetime-local": "2027-01-31T14:30",
    "month": "2027-01",
    "number": "1234.5",
    "time": "14:30",
    "week": "2027-W04",
}
"""The input types that discard a value they cannot parse, each with a valid example."""
NOT_RESPONDING = "The page is not responding. Call snapshot to wait for it, or navigate to leave it."


class Tab:
    def __init__(self, id: str, page: Page, context: str, reader: Reader) -> None:
        self.id, self.page, self.context, self.reader = id, page, context, reader
        self.worlds = reader.worlds
        self.activity = Activity(page, self.worlds)
        self.seen: Snapshot | None = None
        """The snapshot that the caller last received."""
        self.chooser: FileChooser | None = None
        self.is_borrowed = False
        """Whether this is a person's own tab in an attached browser. It is never reused or closed unasked."""
        page.set_default_timeout(ELEMENT_TIMEOUT * 1000)
        page.set_default_navigation_timeout(PAGE_TIMEOUT * 1000)

    async def follow(self) -> None:
        """Follow the page's activity. A person's tab loaded before our hooks could run, so it gets them now."""
        await self.activity.follow()
        if self.is_borrowed:
            await self.worlds.main.devtools.send("Runtime.evaluate", {"expression": scripts.HOOKS})

    async def open(self, url: str) -> Response | None:
        try:
            return await self.page.goto(url, wait_until="commit")
        except Error as error:
            if "interrupted by another navigation" not in error.message:
                raise
        await self.activity.settle(monotonic(), draw=False)  # The old page was leaving for somewhere else.
        return await self.page.goto(url, wait_until="commit")

    async def responds(self, timeout: float = PING_TIMEOUT) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                with suppress(Error):
                    await self.worlds.main.devtools.send("Runtime.evaluate", {"expression": "0"})
                return True
        return False

    async def is_hung(self) -> bool:
        """Whether the page is stuck in a script, which would keep other pages of its site from loading."""
        if await self.responds():
            return False
        await self.activity.stop_loading()  # One that is on its way elsewhere is just as silent.
        return not await self.responds(HANG_TIMEOUT)

    async def kind(self, ref: str) -> str:
        """Return an input's type, "toggle", "editor" or else the tag name. Raise for a stale ref.

        This also lends the element to Playwright, so that its locator finds it until the next snapshot.
        """
        if not re.fullmatch(r"e\d+", ref):
            raise PackhostError(f'"{clip(ref, 40)}" is not a ref. Give one from the snapshot: e2 for [ref=e2].')
        with suppress(Error):  # The ref's whole frame is gone.
            for iframe in self.reader.place_of(ref).iframes:
                await self.reader.world_of(iframe).call("lend", iframe)
            if kind := await self.reader.world_of(ref).call("lend", ref):
                return str(kind)
        raise NotFound(
            f"The ref {clip(ref, 40)} is stale: its element has changed, has left the page, or is in another tab. "
            "Take a snapshot for the current refs."
        )

    async def locate(self, ref: str) -> Locator:
        await self.kind(ref)
        return self._locator(ref)

    def _locator(self, ref: str) -> Locator:
        frame: Page | FrameLocator = self.page
        for iframe in self.reader.place_of(ref).iframes:
            frame = frame.frame_locator(f"{scripts.SELECTOR_NAME}={iframe}")
        return frame.locator(f"{scripts.SELECTOR_NAME}={ref}")

    @asynccontextmanager
    async def element(self, ref: str) -> AsyncIterator[tuple[Locator, str]]:
        """Yield an element's locator and kind, and turn Playwright's errors in the block into readable ones."""
        mask = self.reader.passwords.mask
        self.page.set_default_timeout((ELEMENT_TIMEOUT + TIMEOUT_PER_LINE * self.reader.line_count) * 1000)
        try:
            yield self._locator(ref), await self.kind(ref)
        except PlaywrightTimeout as error:
            if obstacle := obstacle_in(mask(error.message)):
                raise PackhostError(f"The element {ref} {obstacle}") from None
        except Error as error:
            if not self.page.is_closed():  # Else that is what the action did.
                raise PackhostError(f"The element {ref} cannot take that:\n{fence(mask(cause_of(error)))}") from None

    async def needs_force(self, ref: str, *, with_pointer: bool = True) -> bool:
        """Whether Playwright must skip its checks of an element, as a form's fields would break them. Ours are made."""
        obstacle = await self.reader.world_of(ref).call("checkForPlaywright", {"ref": ref, "withPointer": with_pointer})
        if obstacle:
            raise PackhostError(f"The element {ref} {OBSTACLES[obstacle]}")
        return obstacle is not None

    async def click(self, ref: str, **options: Any) -> None:
        """Click an element. One that is clearly ready skips Playwright's two-frame stability check."""
        world = self.reader.world_of(ref)
        if "modifiers" not in options and (point := await self._aim(ref)):
            await self.page.mouse.move(*point)
            if point == await self._aim(ref):  # The pointer's arrival may move things.
                return await self._click_at(point, options)
        async with self.element(ref) as (element, kind):
            if kind != "toggle" or options or not await world.call("toggleIfDrawnByLabel", ref):
                await element.click(force=await self.needs_force(ref), **options)
        return None

    async def _aim(self, ref: str) -> list[int] | None:
        with suppress(Error):
            return await self.worlds.main.call("aim", ref) or None
        return None

    async def _click_at(self, point: list[int], options: Json) -> None:
        try:
            await send_input(self.page.mouse.click(*point, **options))
        except Error:
            if not self.page.is_closed():  # Else that is what the click did.
                raise

    async def type(self, ref: str, text: str, *, slowly: bool = False) -> None:
        async with self.element(ref) as (element, kind):
            if kind == "password":
                self.reader.passwords.learn([text])
            if kind == "editor":
                await self._replace_in_editor(ref, "" if slowly else text)
            else:
                await element.fill("" if slowly else text, force=await self.needs_force(ref, with_pointer=False))
            if slowly:
                await self.page.keyboard.type(text)
            elif kind in FORMATS and text.strip() and not await element.input_value():
                raise PackhostError(f"The element {ref} is now empty, as it takes only the form {FORMATS[kind]}.")

    async def _replace_in_editor(self, ref: str, text: str) -> None:
        """Select all and paste, as a code editor's element does not hold its text."""
        world = self.reader.world_of(ref)
        if not await world.call("focusEditor", ref):
            raise PackhostError(f"The element {ref} is read-only, or cannot take the focus.")
        await self.press("ControlOrMeta+a")
        if not text:
            await self.press("Delete")
        elif not await world.call("paste", text):
            await self.page.keyboard.insert_text(text)
        if await world.call("refusedEdit", ref):
            raise PackhostError(f"The element {ref} is read-only, so its text is unchanged.")

    async def select(self, ref: str, values: list[str]) -> None:
        async with self.element(ref) as (element, _):
            if not await self.needs_force(ref, with_pointer=False):
                await element.select_option(values)
            elif obstacle := await self.reader.world_of(ref).call("chooseOptions", {"ref": ref, "values": values}):
                raise PackhostError(f"The element {ref} {OBSTACLES[obstacle]}")

    async def set_checked(self, ref: str, checked: bool) -> None:
        async with self.element(ref) as (element, _):
            if await element.is_checked() != checked:
                await self.click(ref)
                if await element.count() and await element.is_checked() != checked:
                    raise PackhostError(f"The element {ref} was clicked, but has not changed. Take a snapshot.")

    async def evaluate(self, code: str, ref: str | None) -> Any:
        if ref:
            await self.kind(ref)
        return await evaluate(self.reader.world_of(ref or ""), code, ref)

    async def press(self, key: str) -> None:
        await send_input(self.page.keyboard.press(key))

    async def scroll(self, ref: str | None, right: int, down: int) -> list[Json]:
        """Scroll, and return what moved on each axis, as scroll.js reports it."""
        world = self.reader.world_of(ref or "")
        if not (ref and await self.kind(ref) in ("iframe", "frame") and (right or down)):
            return list(await world.call("scroll", {"ref": ref, "right": right, "down": down}))
        try:
            async with asyncio.timeout(FRAME_TIMEOUT):
                frame = await self.worlds.within(world, "elementOf", ref)
                return list(await frame.call("scroll", {"right": right, "down": down}))
        except TimeoutError:
            raise PackhostError(
                f"The frame {ref} did not answer within {FRAME_TIMEOUT:g} s. Try again later."
            ) from None


async def send_input(input: Awaitable[None]) -> None:
    """Send mouse or key input with a timeout. Playwright waits for the page's handler, which may never return."""
    sending = asyncio.ensure_future(input)
    sending.add_done_callback(lambda _: sending.cancelled() or sending.exception())  # A late failure is no news.
    await asyncio.wait([sending], timeout=ELEMENT_TIMEOUT)
    if sending.done():
        sending.result()
