"""`Pack`, which holds one enabled pack's listing and decides when the pack starts, restarts and stops."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Self

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ResourceUpdated, ServerEvent

from packhost import logs
from packhost.bulk import is_large
from packhost.calls import Call, Caller, Json
from packhost.errors import NotSent, PackhostError, Unavailable, explain
from packhost.escape import escape_unseen
from packhost.packs.cache import CachedListing
from packhost.packs.interface import Link, Listing, Lost, Source, capability_profile
from packhost.packs.run import Run, end_if_hung
from packhost.threads import run_in_thread, run_in_thread_if

logger = logging.getLogger(__name__)

LIST_TIMEOUT = 4.5
"""Seconds for which lists wait on a pack's first start. Some clients give up on a list after 5."""
WATCH_TIMEOUT = 10.0
PROGRESS_INTERVAL = 3.0
BACK_OFF = (0, 0.5, 1, 2, 4, 8, 15, 30)
"""Seconds before a restart, after each failure in a row."""
MAX_RESTART_WAIT = 2.0
"""A call waits out a back-off this short, and fails at once during a longer one."""


class Pack:
    """The supervisor of one enabled pack."""

    def __init__(self, source: Source, client: Caller, on_change: Callable[["Pack", ServerEvent | None], None]):
        """Load the cached listing. `on_change` gets the pack's events, and None when its listing has changed."""
        self.table, self.namespace, self.source, self.client = source.table, source.table.namespace, source, client
        self.failure: BaseException | None = None
        """The cause of the last failed start, or of the last run's end."""
        self._on_change, self._secrets = on_change, client.session.secrets
        self.cache = CachedListing(self.table, source)
        self.listing = self.cache.load()
        self._lists_due: float | None = None
        self._relisting: asyncio.Task[None] | None = None
        self._outdated = False

        self._run: Run | None = None
        self._failures, self._restart_at = 0, 0.0
        self._requests, self._request_ended = 0, asyncio.Event()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._watched = Counter[str]()
        self._is_wanted = False
        """Whether anything but a check of its listing has asked for the pack."""
        self._probing: asyncio.Task[None] | None = None

    @property
    def link(self) -> Link | None:
        return self._run.link if self._run else None

    @property
    def has_started(self) -> bool:
        return self._run is not None

    @property
    def problem(self) -> str | None:
        return self._secrets.mask(explain(self.failure)) if self.failure else None

    @property
    def status(self) -> str:
        if self._run and not self._run.over:
            return "running" if self._run.link else "starting"
        return "failed" if self.problem else "idle"

    def unavailable(self) -> Unavailable:
        wait = self._restart_at - time.monotonic()
        when = f"\nIt can be started again in {wait:.0f} s." if wait > MAX_RESTART_WAIT else ""
        return Unavailable(f'The pack "{self.namespace}" is not available. {self.problem or "It stopped."}{when}')

    def tool(self, name: str) -> Json:
        """Return the definition of one of the pack's tools, which is empty if the tool is not listed."""
        return self.listing.tools_by_name.get(name, {}) if self.listing else {}

    def introduce(self, client: Caller) -> None:
        """Serve this client from now on, and prefer the listing that the server once gave to one like it."""
        self.client, profile = client, capability_profile(client)
        if self._run or self.source.in_process or not self.listing or self.listing.made_for == profile:
            return
        if listing := self.cache.load(profile):
            self.listing = listing
            self._on_change(self, None)

    def begin_start(self) -> None:
        """Start the pack in the background, unless it is up, is starting or is in a long back-off."""
        self._is_wanted = True
        if (not self._run or self._run.over) and self._restart_at <= time.monotonic() + MAX_RESTART_WAIT:
            self._run = Run(self.table, partial(self._wait_for_turn, self._run), self._open, self._fail)

    async def start(self) -> None:
        """Return once the pack is up, or `problem` says why it is not."""
        self.begin_start()
        if self._run:
            await self._run.settled.wait()

    @asynccontextmanager
    async def running_briefly(self) -> AsyncIterator[None]:
        """Start the pack, and stop it when the block ends, unless something else has come to need it."""
        was_active = self.status in ("running", "starting")
        self.begin_start()
        run, self._is_wanted = self._run, was_active
        if run:
            await run.settled.wait()
        yield
        if self._relisting:
            await asyncio.wait([self._relisting])
        if run and not self._is_wanted:
            run.end()
            await run.cleared()

    async def start_for_listing(self, longest: float = math.inf) -> None:
        """Start the pack and wait briefly for its listing, unless an earlier start failed or was too slow."""
        if self._lists_due is None:
            self._lists_due = 0 if self.cache.had_bad_start() else time.monotonic() + LIST_TIMEOUT
        self.begin_start()
        if self.problem is None and (timeout := min(longest, self._lists_due - time.monotonic())) > 0:
            try:
                await asyncio.wait_for(self.start(), timeout)
            except TimeoutError:
                if timeout < longest:
                    self.cache.note_bad_start()

    def list_again(self) -> asyncio.Task[None]:
        self._outdated = True
        if not self._relisting or self._relisting.done():
            self._relisting = asyncio.create_task(self._list_while_outdated())
        return self._relisting

    async def start_and_list(self) -> None:
        """Start the pack, and wait briefly for any change that it has announced to reach its listing."""
        await self.start()
        if self._relisting:
            await asyncio.wait([self._relisting], timeout=LIST_TIMEOUT)

    async def recovered(self) -> None:
        """Wait until a pack that is suspected of hanging has answered or has been restarted."""
        if self._probing and not self._probing.done():
            await asyncio.wait([self._probing])

    async def stop(self) -> None:
        if self._probing:
            self._probing.cancel()
        if self._run:
            self._run.end()
            await self._run.cleared()

    async def retire(self) -> None:
        """Stop, once the calls that are running have finished."""
        while self._requests:
            self._request_ended.clear()
            await self._request_ended.wait()
        await self.stop()

    def take_over(self, old: Self) -> None:
        """Inherit the subscriptions of the pack that this one replaces, and start if that one was running."""
        was_active = old._is_wanted and old.status in ("running", "starting")
        self._watched = old._watched
        if old._run and not old._requests:  # An idle run must end before ours begins, as it may hold a port.
            self._run = old._run
            self._run.end()
        if was_active:
            self.begin_start()

    async def request(self, call: Call) -> Json:
        self._requests += 1
        self._is_wanted, began = True, time.monotonic()
        try:
            try:
                result = await (self.link or await self._started_link()).request(call)
            except NotSent:
                result = await (await self._started_link()).request(call)
            self._failures = 0
            return result
        except asyncio.CancelledError:
            # Not only at our timeout: most clients give up sooner, and then that never comes.
            if self._run and self._run.link and (not self._probing or self._probing.done()):
                self._probing = asyncio.create_task(self._restart_if_hung(self._run, began))
            raise
        finally:
            self._requests -= 1
            self._request_ended.set()
            self._restart_idle_timer()

    async def watch(self, uri: str) -> None:
        link = await self._started_link()
        self._watched[uri] += 1
        try:
            await self._watch_on(link)
        except BaseException:
            self._watched -= Counter([uri])
            raise

    async def unwatch(self, uri: str) -> None:
        self._watched -= Counter([uri])
        self._restart_idle_timer()
        if self.link:
            await self._watch_on(self.link)

    async def _restart_if_hung(self, run: Run, call_began: float) -> None:
        if await end_if_hung(run, self.table.timeout, call_began):
            await self.start()

    async def _watch_on(self, link: Link) -> None:
        try:
            await asyncio.wait_for(link.watch(set(self._watched)), min(self.table.timeout, WATCH_TIMEOUT))
        except TimeoutError:
            raise PackhostError(f'The pack "{self.namespace}" did not answer the subscription in time.') from None

    async def _started_link(self) -> Link:
        await self.start()
        if self.link is None:
            raise self.unavailable()
        return self.link

    async def _wait_for_turn(self, previous: Run | None) -> None:
        if previous:
            await previous.cleared()
        await asyncio.sleep(self._restart_at - time.monotonic())

    @asynccontextmanager
    async def _open(self, run: Run) -> AsyncIterator[Link]:
        async with self.source.open(self, partial(self._on_event, run)) as link:
            self._outdated = True
            # Twice at most: many servers add tools, and say so, just after the handshake.
            for _ in range(2):
                if self._outdated:
                    await self._list(link)
            if self._watched:
                with suppress(MCPError, PackhostError):  # The resource may have gone with the last run.
                    await self._watch_on(link)
            for warning in link.warnings:
                logger.warning("%s", warning)
            if not self.source.in_process:
                await run_in_thread(self.cache.note_check, capability_profile(self.client))
            self.failure = None
            self._restart_idle_timer()
            if self._outdated:
                self.list_again()
            yield link

    def _on_event(self, run: Run, event: ServerEvent | Lost) -> None:
        if isinstance(event, Lost):
            run.end(PackhostError(event.reason))
            return
        if isinstance(event, ResourceUpdated):
            event = ResourceUpdated(self._secrets.mask(event.uri))
        else:
            self.list_again()
        self._on_change(self, event)

    def _fail(self, failure: BaseException) -> None:
        with logs.logging_as(self.namespace):
            logger.error("%s", explain(failure))
        self.failure = failure
        self._restart_at = time.monotonic() + BACK_OFF[min(self._failures, len(BACK_OFF) - 1)]
        self._failures += 1
        # An installed pack that fails does so quickly, and may well have been mended by the next start.
        if self.listing is None and not self.source.in_process:
            self.cache.note_bad_start()

    async def _list(self, link: Link) -> None:
        self._outdated = False
        described = (await link.describe()).as_json()
        listing = Listing(**await run_in_thread_if(is_large(described), self._secrets.mask_json, described))
        if listing != self.listing:
            if replaced := await run_in_thread(self.cache.save, listing):
                self._log_changes(replaced, listing)
            self.listing = listing
            self._on_change(self, None)

    def _log_changes(self, old: Listing, new: Listing) -> None:
        before, after = old.tools_by_name, new.tools_by_name
        if changed := sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name)):
            names = escape_unseen(", ".join(changed))
            logger.warning('The pack "%s" has added, changed or removed tools: %s', self.namespace, names)
        for part in ("instructions", "prompts", "templates"):
            if getattr(old, part) != getattr(new, part):
                logger.warning('The pack "%s" has changed its %s.', self.namespace, part)

    async def _list_while_outdated(self) -> None:
        try:
            while self._outdated and self.link:
                await asyncio.wait_for(self._list(self.link), self.table.timeout)
        except Exception as error:
            logger.warning('The pack "%s" could not be listed again: %s', self.namespace, explain(error))

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self.table.idle_timeout:
            self._idle_timer = asyncio.get_running_loop().call_later(self.table.idle_timeout, self._stop_if_idle)

    def _stop_if_idle(self) -> None:
        if self._run and not self._requests and not self._watched:
            self._run.end()


FindPack = Callable[[str], Pack]
"""A function that returns the pack with a namespace, or raises if the config no longer has it."""


async def start_all(
    packs: Sequence[Pack], timeout: float = math.inf, progress: Callable[[str], None] = lambda text: None
) -> None:
    """Start packs side by side, and report every few seconds on the slow ones. They go on starting past `timeout`."""
    began, waits = time.monotonic(), {asyncio.create_task(pack.start()) for pack in packs}
    try:
        while waits and (left := began + timeout - time.monotonic()) > 0:
            _, waits = await asyncio.wait(waits, timeout=min(left, PROGRESS_INTERVAL))
            if names := ", ".join(pack.namespace for pack in packs if pack.status == "starting"):
                progress(f"Waiting for {names} to start ({time.monotonic() - began:.0f} s)...")
    finally:
        for wait in waits:
            wait.cancel()
