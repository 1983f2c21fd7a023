import re
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from packhost import PackhostError
from packhost.paging import clip
from packhost.threads import run_in_thread
from packhost_browser.text.replies import SNAPSHOT_BYTES

if TYPE_CHECKING:
    from packhost_browser.engine import BrowserSession

PARTIAL_GRID = re.compile(r"(grid|table|treegrid) .*\[shows \d+ of ")


async def snapshot(session: "BrowserSession", ref: str | None = None, part: PositiveInt = 1) -> str:
    """List the web page's elements and their refs, or those within ref."""
    tab = session.tab
    if part == 1 or not tab.seen:  # Later parts come from the same snapshot, so that they join up.
        tab.seen = await tab.reader.snapshot()
    return await session.page_reply(tab.seen, ref, part)


async def find(session: "BrowserSession", text: str, regex: bool = False, part: PositiveInt = 1) -> str:
    """Find an element or words on the web page, ignoring case."""
    if not text.strip():
        raise PackhostError("Give the text to look for.")
    tab = session.tab
    page = await tab.reader.snapshot()
    found = await (tab.reader.match(text, page.lines) if regex else run_in_thread(page.containing, text))
    shown = await run_in_thread(lambda: page.render(page.around(found)))
    is_partial = await run_in_thread(any, (PARTIAL_GRID.match(line.text) for line in page.lines))
    caveat = "A grid shows only a part of its data, and the rest was not searched. Scroll it." if is_partial else ""
    return await session.long_reply(shown, part, f"Matching lines: {len(found)}.", caveat, size=SNAPSHOT_BYTES)


async def read(session: "BrowserSession", part: PositiveInt = 1) -> str:
    """Read the web page's text as Markdown."""
    await session.tab.reader.describe()
    return await session.long_reply(await session.tab.reader.markdown(), part)


async def links(session: "BrowserSession", part: PositiveInt = 1) -> str:
    """List the web page's links."""
    await session.tab.reader.describe()
    found, silent = await session.tab.reader.links()
    lines = (f"- [{clip(session.passwords.mask(text), 200)}]({url})" for url, text in found.items())
    missing = f"Frames that did not answer, whose links are missing: {silent}." if silent > 0 else ""
    return await session.long_reply(await run_in_thread("\n".join, lines), part, f"Links: {len(found)}.", missing)
