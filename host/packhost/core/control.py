"""A serving host's answers to `packhost status` and `packhost restart`."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from datetime import UTC, datetime

from packhost.calls import Json
from packhost.core.clients import Visit
from packhost.core.host import STOP_TIMEOUT, Host
from packhost.errors import explain
from packhost.packs.pack import Pack
from packhost.secrets.redact import brief
from packhost.state.hosts import Mailbox
from packhost.threads import run_in_thread

logger = logging.getLogger(__name__)

POLL_INTERVAL = 0.25

Renew = Callable[[list[str]], Awaitable[None]]
"""A function that reads the config again, and replaces the named packs even if their tables are the same."""


class Control:
    def __init__(self, host: Host, renew: Renew, transport: str) -> None:
        self._host, self._renew, self._transport, self._started = host, renew, transport, time.time()

    async def serve(self) -> None:
        """Answer requests until cancelled."""
        try:
            with closing(await run_in_thread(Mailbox)) as mailbox:
                async with asyncio.TaskGroup() as answers:
                    while True:
                        for id, request in await run_in_thread(mailbox.exchange, self._record()):
                            answers.create_task(self._answer(mailbox, id, request))
                        await asyncio.sleep(POLL_INTERVAL)
        except* OSError as error:
            logger.warning("`packhost status` and `packhost restart` cannot reach this host: %s", explain(error))

    async def _answer(self, mailbox: Mailbox, id: str, request: Json) -> None:
        try:
            answer = (
                await self._restart(request["restart"], request["config"]) if "restart" in request else self._status()
            )
        except Exception as error:
            answer = {"problem": explain(error)}
        await run_in_thread(mailbox.answer, id, self._host.config.session.secrets.mask_json(answer))

    def _record(self) -> Json:
        config = self._host.config
        return {
            "pid": os.getpid(),
            "started": _timestamp(self._started),
            "transport": self._transport,
            "config": [str(file) for file in config.files],
            "project": config.session.project and str(config.session.project),
        }

    def _status(self) -> Json:
        host = self._host
        return {
            "clients": [self._describe_client(visit) for visit in host.clients.present()],
            "packs": [describe_pack(pack) for pack in host.packs()],
            "problems": host.problems(),
        }

    def _describe_client(self, visit: Visit) -> Json:
        # A stdio host follows its one client at once, whereas that client's session waits for the next call.
        session = self._host.config.session if self._transport == "stdio" else visit.state.session
        return {
            "name": visit.info and brief(visit.info.name, session.secrets),
            "version": visit.info and brief(visit.info.version, session.secrets),
            "caller": visit.state.session.client,
            "project": session.project and str(session.project),
            "last_seen": _timestamp(visit.time),
        }

    async def _restart(self, name: str, files: list[str]) -> Json:
        """Restart a pack if it comes from one of these files. The answer is empty if this host has no such pack."""
        host = self._host
        host.config.session.secrets.from_keyring.clear()
        await self._renew([])  # The user may have saved the config a moment ago.
        own_files = {str(file.resolve()) for file in host.config.files_of(name)}
        if name not in host.config.packs or (own_files.isdisjoint(files) and (own_files or files)):
            return {}
        old = host.pack(name)
        # Unlike a reload, this does not wait for running calls: a hung one is the usual reason for a restart.
        with suppress(TimeoutError):
            await asyncio.wait_for(old.stop(), STOP_TIMEOUT)
        await self._renew([name])
        await (pack := host.pack(name)).start()
        problem = host.mistake_in(name) or (None if pack.link else pack.problem or "It stopped.")
        return describe_pack(pack) | {"problem": problem, "problems": list(filter(None, [host.broken_save]))}


def describe_pack(pack: Pack) -> Json:
    return {
        "name": pack.namespace,
        "state": pack.status,
        "tools": len(pack.listing.tools) if pack.listing else None,
        "problem": pack.problem or pack.table.missing_project,
        "stderr": pack.source.last_stderr(),
        "sandbox": pack.table.is_confined,
        "refusals": pack.source.refusals(),
    }


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
