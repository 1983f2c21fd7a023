"""Runs our scripts in an isolated world of each of a page's frames, where the page cannot redefine what they use.

Playwright evaluates only in the page's own world, so this speaks the DevTools protocol.
"""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Page

from packhost import Json
from packhost.threads import run_in_thread
from packhost_browser import scripts

FRAME_TIMEOUT = 3.0
"""Seconds to wait for an inner frame, so that a stuck one does not block the rest of the page."""


class World:
    """Our isolated world in one frame. It follows the frame from one document to the next."""

    def __init__(self, devtools: CDPSession, frame_id: str) -> None:
        self.devtools, self.frame_id = devtools, frame_id
        self._library: str | None = None

    def forget_document(self) -> None:
        self._library = None

    async def call(self, function: str, argument: object = None) -> Any:
        """Call a function of the library. The result comes as JSON text, which is faster than as nested objects."""
        code = f"async function (argument) {{ return this.reply(await this.{function}(argument)) }}"
        if isinstance(reply := (await self._run(code, argument, by_value=True))["value"], str):
            return json.loads(reply)
        pieces = await asyncio.gather(*(self._run("function (key) { return this.piece(key) }", key) for key in reply))
        return await run_in_thread(lambda: json.loads("".join(piece["value"] for piece in pieces)))

    async def node(self, function: str, argument: object) -> Json:
        """Call a function that returns an element, and return the protocol's description of that element."""
        found = await self._run(f"function (argument) {{ return this.unwrap(this.{function}(argument)) }}", argument)
        if "objectId" not in found:
            raise Error("The element has left the page.")
        return dict((await self.devtools.send("DOM.describeNode", {"objectId": found["objectId"]}))["node"])

    async def _run(self, code: str, argument: object, *, by_value: bool = False) -> Json:
        call: Json = {"functionDeclaration": code, "arguments": [{"value": argument}]}
        call |= {"awaitPromise": True, "returnByValue": by_value}
        try:
            reply = await self.devtools.send("Runtime.callFunctionOn", call | {"objectId": await self._load()})
        except Error:  # The document was replaced meanwhile, so ask the new one.
            self.forget_document()
            reply = await self.devtools.send("Runtime.callFunctionOn", call | {"objectId": await self._load()})
        return result_of(reply)

    async def _load(self) -> str:
        if not (library := self._library):
            world = await self.devtools.send(
                "Page.createIsolatedWorld", {"frameId": self.frame_id, "worldName": "packhost"}
            )
            source = {"expression": scripts.LIBRARY, "contextId": world["executionContextId"]}
            library = self._library = result_of(await self.devtools.send("Runtime.evaluate", source))["objectId"]
        return library


class Worlds:
    """The worlds of one page. A frame from another site runs in another process, and needs its own connection."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._main: World | None = None
        self._inner: dict[str, World] = {}
        self._remote: dict[Frame, asyncio.Task[World | None]] = {}
        page.on("framenavigated", self._forget_frame)
        page.on("framedetached", self._forget_frame)

    async def connect(self) -> World:
        self._main = await self._attach(self._page)
        return self._main

    @property
    def main(self) -> World:
        if not self._main:
            raise Error("The page is still opening, or has closed.")
        return self._main

    async def inner(self) -> list[World]:
        """Return the worlds of the inner frames that have a document."""
        if len(self._page.frames) == 1:
            return []
        roots = [self.main, *await self._remote_roots()]
        found = await asyncio.gather(*map(self._in_process_of, roots))
        self._inner = {world.frame_id: world for worlds in found for world in worlds if world is not self.main}
        return list(self._inner.values())

    async def within(self, outer: World, function: str, argument: object) -> World:
        """Return the world of the iframe element that a function of the library returns."""
        async with asyncio.timeout(FRAME_TIMEOUT):
            while frame_id := (element := await outer.node(function, argument)).get("frameId"):
                if "contentDocument" in element:
                    return self._local(outer.devtools, frame_id)
                if remote := next((root for root in await self._remote_roots() if root.frame_id == frame_id), None):
                    return remote
                await asyncio.sleep(0.01)  # It has moved to another process, and Playwright has yet to hear of that.
        raise Error("The frame has no document.")

    def _local(self, devtools: CDPSession, frame_id: str) -> World:
        if not (world := self._inner.get(frame_id)) or world.devtools is not devtools:
            world = self._inner[frame_id] = World(devtools, frame_id)
        return world

    async def _in_process_of(self, root: World) -> list[World]:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(FRAME_TIMEOUT):
                tree = (await root.devtools.send("Page.getFrameTree"))["frameTree"]
                return [root, *(self._local(root.devtools, frame_id) for frame_id in _loaded_frames(tree))]
        return []

    async def _remote_roots(self) -> list[World]:
        for frame in live_frames(self._page):
            # A frame that shared its parent's process is asked again, since it may have just moved to its own.
            known = self._remote.get(frame)
            if frame.parent_frame and (not known or (known.done() and not known.result())):
                self._remote[frame] = asyncio.create_task(self._attach_if_remote(frame))
        return [root for task in list(self._remote.values()) if (root := await asyncio.shield(task))]

    async def _attach_if_remote(self, frame: Frame) -> World | None:
        with suppress(Error):  # The frame shares its parent's process, or has gone.
            return await self._attach(frame)
        return None

    async def _attach(self, target: Page | Frame) -> World:
        devtools = await self._page.context.new_cdp_session(target)
        return World(devtools, (await devtools.send("Target.getTargetInfo"))["targetInfo"]["targetId"])

    async def _forget_frame(self, frame: Frame) -> None:
        """Drop a frame's connection unless it still works. A navigation may have moved the frame to another process."""
        if not (task := self._remote.get(frame)):
            return
        if task.done() and (root := task.result()) and not frame.is_detached():
            with suppress(Error):
                await root.devtools.send("Target.getTargetInfo")
                return
        self._remote.pop(frame, None)


def live_frames(page: Page) -> list[Frame]:
    """Return the frames that have a document. Playwright would block on any other."""
    return [frame for frame in page.frames if frame.url]


def result_of(reply: Json) -> Json:
    """Return the result of a script, or raise what it threw."""
    if details := reply.get("exceptionDetails"):
        thrown = details.get("exception", {})
        raise Error(str(thrown.get("description") or thrown.get("value") or details["text"]))
    return dict(reply["result"])


def _loaded_frames(tree: Json) -> Iterator[str]:
    for child in tree.get("childFrames", []):
        if child["frame"]["url"] not in ("", ":"):
            yield child["frame"]["id"]
        yield from _loaded_frames(child)
