"""Tools that go somewhere: to an address, a tab, further down the page, or a later moment."""

import asyncio
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver import Context

from packhost import PackhostError
from packhost_browser.rules import BLANK, complete
from packhost_browser.text.paging import clip

if TYPE_CHECKING:
    from packhost_browser.engine import Session

MAX_WAIT = 60
WAIT_PATIENCE = 10

SCROLL = """(start, [right, down]) => {
  const canScroll = (box) => /auto|scroll/.test(getComputedStyle(box).overflow) &&
    (right ? box.scrollWidth > box.clientWidth : box.scrollHeight > box.clientHeight);
  let box = start;
  while (box && !canScroll(box)) box = box.parentElement ?? box.getRootNode().host;
  if (!box || box === document.body) box = document.scrollingElement;
  box.scrollBy({ left: right, top: down, behavior: "instant" });
  return `Scrolled to ${Math.round(box.scrollTop)} of ${box.scrollHeight - box.clientHeight} pixels down.`;
}"""


async def navigate(
    session: "Session", ctx: Context[Any, Any], url: str, new_tab: bool = False, context: str | None = None
) -> str:
    """Open a URL and get its snapshot. Each context name has its own cookies and tabs; the first is "main"."""
    url = complete(url)
    try:
        objection = url != BLANK and session.rules.objection(url)
    except ValueError as error:
        raise PackhostError(f"{clip(url)} is not a valid address: {error}.") from None
    if objection:
        raise PackhostError(f"{clip(url)} is refused, as {objection}.")
    await session.tabs.dismiss_dialogs()
    tab = await session.tabs.enter(context and clip(context, 40), ctx.report_progress, new_tab=new_tab)
    await session.load(tab, url)
    return await session.outcome(whole=True)


async def back(session: "Session") -> str:
    """Go back a page."""
    page = session.tab.page
    left = page.url
    if not await page.go_back(wait_until="commit") and page.url == left:
        raise PackhostError("This tab has no earlier page.")
    return await session.outcome()


async def tabs(session: "Session", select: str | None = None) -> str:
    """List the tabs, or switch to one."""
    if select:
        await session.tabs.select(session.tabs.find(select)).page.bring_to_front()
        return await session.outcome(whole=True)
    if not session.tabs.open:
        return "No tab is open."
    listing = session.quote("\n".join(map(session.heading, session.tabs.open)), 20_000)
    return f"{listing}\nThe current tab is {session.tabs.current.id}."


async def close(session: "Session", tab: str | None = None) -> str:
    """Close the current tab, another, or "all"."""
    if tab == "all":
        await session.tabs.close_all()
    else:
        await session.tabs.close(session.tabs.find(tab) if tab else session.tabs.current)
    return await session.outcome()


async def scroll(session: "Session", down: int = 0, right: int = 0, ref: str | None = None) -> str:
    """Scroll by pixels, within ref if given. ref alone scrolls to it."""
    tab = session.tab
    if ref:
        async with tab.element(ref) as element:
            if not (down or right):
                await element.scroll_into_view_if_needed()
            position = await element.evaluate(SCROLL, [right, down])
    elif down or right:
        middle = "document.elementFromPoint(innerWidth / 2, innerHeight / 2)"
        position = await tab.page.evaluate(f"by => ({SCROLL})({middle}, by)", [right, down])
    else:
        raise PackhostError("Give down or right, in pixels and negative to go back, or a ref to scroll to.")
    return f"{await session.outcome(draw=True)}\n{position}"


async def wait(
    session: "Session", text: str | None = None, gone: str | None = None, seconds: float | None = None
) -> str:
    """Wait until text shows or is gone, for up to seconds (10); or just for seconds."""
    tab = session.tab
    if not (text or gone or seconds) or not 0 <= (seconds or 0) <= MAX_WAIT:
        raise PackhostError(f"Give text, gone, or seconds up to {MAX_WAIT}.")
    patience = seconds or WAIT_PATIENCE
    if not (text or gone):
        await asyncio.sleep(patience)
    try:
        async with asyncio.timeout(patience):
            while (text and not await tab.shows(text)) or (gone and await tab.shows(gone)):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    except TimeoutError:
        unmet = f'"{text}" has not appeared' if text and not await tab.shows(text) else f'"{gone}" is still there'
        raise PackhostError(f"After {patience:g} s, {clip(unmet)}. Take a snapshot to see the page.") from None
    return await session.outcome()
