"""Reads a page and its frames, and records any passwords in them for masking."""

import asyncio
from contextlib import suppress
from secrets import token_hex
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from playwright.async_api import Error, Page, Response

from packhost import Json
from packhost.threads import run_in_thread
from packhost_browser.engine.worlds import FRAME_TIMEOUT, World, Worlds, live_frames
from packhost_browser.text.passwords import MASK, Passwords
from packhost_browser.text.snapshot import Line, Snapshot, patched

RESERVED_REFS = 100_000
BODY_TIMEOUT = 2.0
LINES_PER_MATCH = 10_000
UNREAD_FRAME = "(This frame did not answer, so its content is missing.)"


class RefCounter:
    """The next ref number. A caller's pages share one counter, so that an old ref never names another element."""

    next = 1


class Place(NamedTuple):
    """The frame that a ref is in."""

    world: World
    iframes: tuple[str, ...] = ()
    """The refs of the iframe elements that lead to it, from the outside in."""


class FrameLines(NamedTuple):
    """A frame's latest snapshot, before masking. The page sends the next as a patch on this version."""

    version: str
    lines: list[Line]


class Reader:
    def __init__(self, page: Page, passwords: Passwords, refs: RefCounter) -> None:
        self.title = ""
        self.focused: str | None = None
        """The ref of the element that had keyboard focus at the last snapshot."""
        self.line_count = 0
        """The length of the last snapshot."""
        self.passwords = passwords
        self._page, self._refs = page, refs
        self.worlds = Worlds(page)
        self._places: dict[str, Place] = {}
        self._held: WeakKeyDictionary[World, FrameLines] = WeakKeyDictionary()
        self._masked_lines: tuple[object, dict[Line, Line]] = None, {}
        """The passwords that were known at the last snapshot, and each of its lines with those masked."""

    def place_of(self, ref: str) -> Place:
        return self._places.get(ref) or Place(self.worlds.main)

    def world_of(self, ref: str) -> World:
        return self.place_of(ref).world

    async def snapshot(self) -> Snapshot:
        self.focused, self._places = None, {}
        lines = await self._lines(Place(self.worlds.main), 0)
        self.line_count = len(lines)
        return await run_in_thread(self._masked, lines, [frame.url for frame in self._page.frames])

    async def describe(self) -> None:
        """Record the page's title and passwords, without taking a snapshot."""
        for frame in filter(None, reversed(await self._call_in_frames("describe"))):
            self.title = frame["title"]
            self.passwords.learn(frame["passwords"])

    async def markdown(self) -> str:
        return await self._markdown(self.worlds.main, is_in_cell=False)

    async def links(self) -> tuple[dict[str, str], int]:
        """Return each linked URL with the first link text found for it, and how many frames did not answer."""
        answers = await self._call_in_frames("links")
        silent = len(live_frames(self._page)) - sum(answer is not None for answer in answers)
        return await run_in_thread(_first_texts, answers), silent

    async def shows(self, text: str) -> bool:
        for frame in live_frames(self._page):
            with suppress(Error):  # It is being replaced.
                if await frame.get_by_text(text).filter(visible=True).count():
                    return True
        return False

    async def match(self, pattern: str, lines: list[Line]) -> list[int]:
        """Return the indexes of the matching lines. The page runs the regex, as Python's cannot be interrupted."""
        found: list[int] = []
        for start in range(0, max(len(lines), 1), LINES_PER_MATCH):
            text = "\n".join(line.text for line in lines[start : start + LINES_PER_MATCH])
            found += [start + at for at in await self.worlds.main.call("match", {"pattern": pattern, "lines": text})]
        return found

    async def body_of(self, response: Response) -> str:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(BODY_TIMEOUT):
                return (await response.body()).decode(errors="replace")
        return "(The body has not all arrived, or the browser did not keep it.)"

    def _masked(self, lines: list[Line], frame_urls: list[str]) -> Snapshot:
        """Build a snapshot with passwords masked. This precedes truncation, which could leave half of one."""
        if known := self.passwords.known:
            mask, earlier = self.passwords.mask, self._masked_lines[1] if self._masked_lines[0] == known else {}
            masked = [earlier.get(line) or Line(line.depth, line.ref, mask(line.text)) for line in lines]
            self._masked_lines = known, {line: masked[index] for index, line in enumerate(lines)}
            lines = masked
        return Snapshot(lines, frame_urls)

    async def _lines(self, place: Place, depth: int) -> list[Line]:
        first = self._refs.next
        self._refs.next += RESERVED_REFS  # If we stop waiting, as for a dialog, the page still gives out refs.
        held, version = self._held.get(place.world, FrameLines("", [])), token_hex(8)
        request = {"nextRef": first, "mask": MASK, "depth": depth, "held": held.version, "version": version}
        found = await place.world.call("snapshot", request)
        self._refs.next = found["nextRef"]
        self.passwords.learn(found["passwords"])
        if number := found["focused"]:
            self.focused = f"e{number:d}"
        if not place.iframes:
            self.title = found["title"]
        own = await run_in_thread(patched, held.lines, found["patch"])
        self._held[place.world] = FrameLines(version, own)
        if place.iframes:
            self._places |= await run_in_thread(lambda: {line.ref: place for line in own})
        lines: list[Line] = []
        start = 0
        for index in found["frames"]:
            lines += own[start : index + 1] + await self._lines_within(place, own[index])
            start = index + 1
        return lines + own[start:]

    async def _lines_within(self, outer: Place, iframe: Line) -> list[Line]:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(FRAME_TIMEOUT):
                world = await self.worlds.within(outer.world, "elementOf", iframe.ref)
                return await self._lines(Place(world, (*outer.iframes, iframe.ref)), iframe.depth + 1)
        return [Line(iframe.depth + 1, "", f"text: {UNREAD_FRAME}")]

    async def _markdown(self, world: World, *, is_in_cell: bool) -> str:
        """Return a document's visible text, with that of its frames in place."""

        async def within(frame: Json) -> str:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(FRAME_TIMEOUT):
                    inner = await self.worlds.within(world, "frameAt", frame["index"])
                    return await self._markdown(inner, is_in_cell=frame["isInCell"])
            return UNREAD_FRAME

        pieces = await world.call("markdown", {"mask": MASK, "isInCell": is_in_cell})
        pieces[1::2] = await asyncio.gather(*map(within, pieces[1::2]))
        return "".join(pieces)

    async def _call_in_frames(self, function: str) -> list[Any]:
        """Call a function in every frame and return the results, the main frame's first. A failed frame gives None."""

        async def ask_inner(world: World) -> Any:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(FRAME_TIMEOUT):
                    return await world.call(function)
            return None

        inner = await self.worlds.inner()
        return list(await asyncio.gather(self.worlds.main.call(function), *map(ask_inner, inner)))


def _first_texts(frames: list[Any]) -> dict[str, str]:
    links: dict[str, str] = {}
    for frame in filter(None, frames):
        for url, text in frame:
            links[url] = links.get(url) or text
    return links
