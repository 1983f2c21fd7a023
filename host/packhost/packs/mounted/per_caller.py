"""The link to a server that holds state, of which each caller of a shared host gets an instance.

One more instance gets no calls, and supplies the lists. A caller's instance that crashes or hangs is stopped alone.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ResourceUpdated, ServerEvent, ToolsListChanged

from packhost.calls import Call, Caller, Json
from packhost.config.tables import PackTable
from packhost.errors import PackhostError, Unavailable, explain
from packhost.packs.interface import Announce, Listing, Lost
from packhost.packs.mounted.instances import Instance, InstanceGroup, OpenLink, merged
from packhost.packs.mounted.link import MountedLink
from packhost.packs.mounted.settings import ServerSettings
from packhost.packs.run import end_if_hung
from packhost.protocol.eras import Era, era_needed_by

logger = logging.getLogger(__name__)

IDLE_TIMEOUT = 1800.0
"""Seconds for which an unused instance is kept, unless `idle_timeout` is set. Some callers are never seen to leave."""
BUSY_TIMEOUT = 2.0
"""Seconds for which a list or a subscription waits on an instance, which may be busy with its caller's work."""


@dataclass
class _Lease:
    """One caller's hold on its instance."""

    instance: Instance
    requests: int = 0
    idle_timer: asyncio.TimerHandle | None = None
    probing: asyncio.Task[bool] | None = None
    listing: Listing | None = None
    is_outdated: bool = False


class PerCallerLink(InstanceGroup):
    _lister: MountedLink

    def __init__(self, table: PackTable, open_link: OpenLink, announce: Announce, settings: ServerSettings) -> None:
        super().__init__(table, open_link, announce)
        self._settings, self._idle_timeout = settings, table.idle_timeout or IDLE_TIMEOUT
        self._leases: dict[str, _Lease] = {}

    async def describe(self) -> Listing:
        listing, self.warnings = await self._lister.describe(), self._lister.warnings
        leases = self._live().values()
        await asyncio.gather(*(self._list(lease) for lease in leases if lease.is_outdated))
        listing = merged(listing, [lease.listing for lease in leases if lease.listing])
        # Resources are a caller's own data, so they are never put in the list that all callers share.
        return replace(listing, resources=None if self._lister.offers_resources else [])

    async def request(self, call: Call) -> Json:
        lease = self._live().get(call.caller.id)
        if lease and lease.probing and not lease.probing.done():
            await asyncio.wait([lease.probing])
            lease = self._live().get(call.caller.id)
        if not lease and call.method == "resources/list":  # Clients ask this as they connect.
            return await self._lister.request(call)
        return await self._send(lease or self._lease_to(call.caller), call)

    async def watch(self, uris: Set[str]) -> None:
        """Subscribe everywhere. Only a refusal by all is raised, since a resource may exist in one instance alone."""
        self._watched = uris
        links = [link for lease in self._live().values() if (link := lease.instance.run.link)]
        asks = [self._lister.watch(uris), *(asyncio.wait_for(link.watch(uris), BUSY_TIMEOUT) for link in links)]
        refusals = await asyncio.gather(*asks, return_exceptions=True)
        if refusals[0] and all(refusals):
            raise refusals[0]

    async def answer_probe(self) -> None:
        await self._lister.answer_probe()

    async def _start_first(self) -> None:
        self._lister = await self._start(lambda: self._open_link(self._announce, None)).started()

    def _live(self) -> dict[str, _Lease]:
        self._leases = {id: lease for id, lease in self._leases.items() if not lease.instance.run.over}
        return self._leases

    def _lease_to(self, caller: Caller) -> _Lease:
        namespace, limit = self._table.namespace, self._settings.max_instances
        if len(self._live()) >= limit:
            raise Unavailable(
                f'The pack "{namespace}" runs an instance for each caller, and has reached its limit of {limit}. '
                f"One is freed when its caller leaves or makes no call for {self._idle_timeout:g} s. "
                f"Try again later, or raise max_instances under [packs.{namespace}]."
            )
        era = era_needed_by(caller) if self._settings.era == "client" else None
        lease: _Lease = _Lease(self._start(lambda: self._opened(lease, era)))
        self._leases[caller.id] = lease
        caller.on_leave_weakly(lease.instance.run.end)
        return lease

    async def _send(self, lease: _Lease, call: Call) -> Json:
        run, began = lease.instance.run, time.monotonic()
        lease.requests += 1
        try:
            return await (await self._started(lease)).request(call)
        except asyncio.CancelledError:
            if run.link and (not lease.probing or lease.probing.done()):
                lease.probing = asyncio.create_task(end_if_hung(run, self._table.timeout, began))
            raise
        finally:
            lease.requests -= 1
            if lease.idle_timer:
                lease.idle_timer.cancel()
            if not lease.requests:
                lease.idle_timer = asyncio.get_running_loop().call_later(self._idle_timeout, _end_if_idle, lease)
                if lease.is_outdated:  # It may have been too busy to be listed.
                    self._announce(ToolsListChanged())

    async def _started(self, lease: _Lease) -> MountedLink:
        try:
            return await lease.instance.started()
        except Exception as error:
            problem = f'The pack "{self._table.namespace}" could not start an instance for you. {explain(error)}'
            raise Unavailable(problem) from None

    @asynccontextmanager
    async def _opened(self, lease: _Lease, era: Era | None) -> AsyncIterator[MountedLink]:
        async with self._open_link(lambda event: self._on_event(lease, event), era) as link:
            await link.describe()
            with suppress(MCPError):  # The resource may be another caller's.
                await link.watch(self._watched)
            if lease.is_outdated:
                self._announce(ToolsListChanged())
            try:
                yield link
            finally:
                if lease.listing:
                    self._announce(ToolsListChanged())  # What only this instance offered has gone.

    def _on_event(self, lease: _Lease, event: ServerEvent | Lost) -> None:
        if isinstance(event, Lost):
            logger.error("One caller's instance has stopped. %s", event.reason)
            lease.instance.run.end(PackhostError(event.reason))
            return
        lease.is_outdated |= not isinstance(event, ResourceUpdated)
        self._announce(event)

    async def _list(self, lease: _Lease) -> None:
        if link := lease.instance.run.link:
            lease.is_outdated = False
            try:
                lease.listing = await asyncio.wait_for(link.describe(), BUSY_TIMEOUT)
            except (PackhostError, TimeoutError):
                lease.is_outdated = True


def _end_if_idle(lease: _Lease) -> None:
    if not lease.requests:
        lease.instance.run.end()
