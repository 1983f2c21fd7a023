"""Tools that navigate, manage tabs, scroll and wait."""

import asyncio
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from mcp.server.mcpserver import Context
from pydantic import PositiveFloat

from packhost import Json, PackhostError
from packhost.paging import clip
from packhost_browser.rules import BLANK, complete
from packhost_browser.text.replies import PROSE_BYTES

if TYPE_CHECKING:
    from packhost_browser.engine import BrowserSession

MAX_WAIT = 30
WAIT_TIMEOUT = 10


async def navigate(
    session: "BrowserSession",
    ctx: Context[Any, Any],
    url: str,
    new_tab: bool = False,
    context: str | None = None,
    no_snapshot: bool = False,
) -> str:
    """Go to a website: open a page by URL and get its snapshot. Each context has its own cookies; the first is main."""
    url = complete(url)
    if login := re.match(r"\w+://[^/?#:]*:([^/?#]+)@", url):
        session.passwords.learn([login[1], unquote(login[1])])
    if objection := url != BLANK and session.rules.objection(url):
        raise PackhostError(f"{clip(session.passwords.mask(url))} is refused, as {objection}.")
    await session.tabs.dismiss_dialogs()
    tab = await session.tabs.enter(context and clip(context, 40), ctx.report_progress, new_tab=new_tab)
    await session.load(tab, url)
    return await session.outcome(whole=True, show=not no_snapshot)


async def back(session: "BrowserSession") -> str:
    """Go back a page."""
    page = session.tab.page
    left, session.tabs.downloads.are_wanted = page.url, False
    if not await page.go_back(wait_until="commit") and page.url == left:
        raise PackhostError("This tab has no earlier page.")
    return await session.outcome()


async def tabs(session: "BrowserSession", select: str | None = None) -> str:
    """List the tabs, or switch to one."""
    if select:
        await session.tabs.select(session.tabs.find(select)).page.bring_to_front()
        return await session.outcome(whole=True)
    if not session.tabs.open:
        return session.reply("", "No tab is open.")
    listing = session.quote("\n".join(session.heading(tab, url_bytes=400) for tab in session.tabs.open), PROSE_BYTES)
    return f"{listing}\nThe current tab is {session.tabs.current.id}."


async def close(session: "BrowserSession", tab: str | None = None) -> str:
    """Close the current tab, another, or "all"."""
    if tab == "all":
        await session.tabs.close_all()
        return session.reply("", "Done.")
    await session.tabs.close(session.tabs.find(tab) if tab else session.tabs.current)
    return await session.outcome(whole=not tab)


async def scroll(session: "BrowserSession", down: int = 0, right: int = 0, ref: str | None = None) -> str:
    """Scroll the page, or the grid or list in ref, by pixels. ref alone scrolls to it."""
    if not (down or right or ref):
        raise PackhostError("Give down or right, in pixels and negative to go back, or a ref to scroll to.")
    moves = await session.tab.scroll(ref, right, down)
    return "\n".join([await session.outcome(draw=True), *map(_describe_scroll, moves)])


def _describe_scroll(move: Json) -> str:
    if move["by"] == "script":
        return "The element scrolls by its own script, so its position is not known."
    where = "the page" if move["by"] == "page" else "a box within the page"
    return f"Scrolled to {move['position']:d} of {move['limit']:d} pixels {move['axis']}, in {where}."


async def wait(
    session: "BrowserSession", text: str | None = None, gone: str | None = None, seconds: PositiveFloat | None = None
) -> str:
    """Wait for text to show or go, or for seconds."""
    tab = session.tab
    if not (text or gone or seconds) or not 0 <= (seconds or 0) <= MAX_WAIT:
        raise PackhostError(f"Give text, gone, or seconds up to {MAX_WAIT}.")
    timeout = seconds or WAIT_TIMEOUT
    if not (text or gone):
        await asyncio.sleep(timeout)
    try:
        async with asyncio.timeout(timeout):
            while (text and not await tab.reader.shows(text)) or (gone and await tab.reader.shows(gone)):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    except TimeoutError:
        is_missing = text and not await tab.reader.shows(text)
        unmet = f'"{text}" has not appeared' if is_missing else f'"{gone}" is still there'
        raise PackhostError(f"After {timeout:g} s, {clip(unmet)}. Take a snapshot to see the page.") from None
    return await session.outcome()
