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
    return session.page_reply(tab.seen.render(tab.seen.under(ref) if ref else None), part)


async def find(session: "BrowserSession", text: str, regex: bool = False, part: PositiveInt = 1) -> str:
    """Find an element or words on the web page, ignoring case."""
    if not text.strip():
        raise PackhostError("Give the text to look for.")
    tab = session.tab
    page = await tab.reader.snapshot()
    lines = [line.text for line in page.lines]
    if regex:
        found = await tab.reader.match(text, lines)
    else:
        wanted = " ".join(text.casefold().split())
        found = [index for index, line in enumerate(lines) if wanted in line.casefold()]
    shown = page.render(await run_in_thread(page.around, found))
    is_partial = any(map(PARTIAL_GRID.match, lines))
    caveat = "A grid shows only a part of its data, and the rest was not searched. Scroll it." if is_partial else ""
    return session.long_reply(shown, part, f"Matching lines: {len(found)}.", caveat, size=SNAPSHOT_BYTES)


async def read(session: "BrowserSession", part: PositiveInt = 1) -> str:
    """Read the web page's text as Markdown."""
    await session.tab.reader.describe()
    return session.long_reply(await session.tab.reader.markdown(), part)


async def links(session: "BrowserSession", part: PositiveInt = 1) -> str:
    """List the web page's links."""
    await session.tab.reader.describe()
    found, silent = await session.tab.reader.links()
    lines = [f"- [{clip(session.passwords.mask(text), 200)}]({url})" for url, text in found.items()]
    missing = f"Frames that did not answer, whose links are missing: {silent}." if silent > 0 else ""
    return session.long_reply("\n".join(lines), part, f"Links: {len(found)}.", missing)
