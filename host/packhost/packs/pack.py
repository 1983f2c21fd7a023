"""One enabled pack, from its first use to the host's end.

A pack's link lives in a task of its own, so that no caller's cancellation stops it and no failure of the pack
reaches further than the calls that need it.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context

from mcp.shared.subscriptions import ResourceUpdated, ServerEvent

from packhost import logs
from packhost.calls import Caller, Json
from packhost.config import PackTable
from packhost.errors import PackhostError, explain
from packhost.packs.cache import CachedListing
from packhost.packs.link import Link, Listing, Source

logger = logging.getLogger(__name__)


class Pack:
    def __init__(self, table: PackTable, source: Source, on_change: Callable[["Pack", ServerEvent | None], None]):
        """`on_change` hears the pack's own events, and None when its listing or its health has changed."""
        self.table = table
        self.namespace = table.namespace
        self.listing: Listing | None = None
        self.problem: str | None = None
        """Why the last start failed, or the last run ended."""
        self.link: Link | None = None
        self.source = source
        self._on_change = on_change
        self._task: asyncio.Task[None] | None = None
        self._start_settled = asyncio.Event()
        self._relist = asyncio.Event()
        self._watched = Counter[str]()
        with suppress(PackhostError):  # Starting the pack reports it.
            self.listing = self._cache().load()

    @property
    def starting(self) -> bool:
        return self._task is not None and not self._start_settled.is_set()

    def begin_start(self) -> None:
        if self._task is None:
            self._start_settled.clear()
            # An empty context, or the pack would keep the variables of the call that happened to start it.
            self._task = asyncio.create_task(self._run(), context=Context())

    async def start(self) -> None:
        """Return once the pack is up, or `problem` says why it is not."""
        self.begin_start()
        await self._start_settled.wait()

    async def stop(self) -> None:
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        return await (self.link or await self._started_link()).request(method, params, caller)

    async def watch(self, uri: str) -> None:
        link = await self._started_link()
        await link.watch({*self._watched, uri})
        self._watched[uri] += 1

    async def unwatch(self, uri: str) -> None:
        self._watched -= Counter([uri])
        if self.link:
            await self.link.watch(set(self._watched))

    async def _started_link(self) -> Link:
        await self.start()
        if self.link is None:
            raise PackhostError(f'The pack "{self.namespace}" is not available. {self.problem}')
        return self.link

    async def _run(self) -> None:
        logs.speaker.set(self.namespace)
        try:
            async with asyncio.timeout(self.table.timeout) as deadline, self.source.open(self._announce) as link:
                await self._list(link)
                deadline.reschedule(None)
                await self._serve(link)
        except (Exception, SystemExit) as error:
            late = f"It did not start within {self.table.timeout:g} s. Raise its timeout if it needs longer."
            self.problem = late if deadline.expired() else explain(error)
            logger.error("%s", self.problem, exc_info=logger.isEnabledFor(logging.DEBUG))
        finally:
            self._task = None
            self._start_settled.set()
            self._on_change(self, None)

    async def _serve(self, link: Link) -> None:
        for warning in link.warnings:
            logger.warning("%s", warning)
        self.link, self.problem = link, None
        self._start_settled.set()
        try:
            while True:
                await self._relist.wait()
                self._relist.clear()
                await self._list(link)
        finally:
            self.link = None

    async def _list(self, link: Link) -> None:
        listing = await link.describe()
        if listing != self.listing:
            await asyncio.to_thread(self._cache().save, listing)
            self.listing = listing
            self._on_change(self, None)

    def _announce(self, event: ServerEvent) -> None:
        if not isinstance(event, ResourceUpdated):
            self._relist.set()
        self._on_change(self, event)

    def _cache(self) -> CachedListing:
        return CachedListing(self.source.identity())
