"""Opening a host, keeping it in step with its config, and closing it."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio.to_thread

from packhost.config import Config, ConfigWatcher
from packhost.errors import explain
from packhost.host.host import Host
from packhost.host.own_tools import OwnTools

logger = logging.getLogger(__name__)

WATCH_INTERVAL = 0.4
STOP_PATIENCE = 3.0


@asynccontextmanager
async def open_host(config: Config) -> AsyncIterator[Host]:
    # The SDK runs sync resources and prompts in anyio's threads, where by default 40 blocked ones stall the rest.
    anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
    host = Host(config, OwnTools)
    announcer = asyncio.create_task(host.roster.announce_changes())
    try:
        yield host
    finally:
        host.jobs.cancel_all()
        host.pipeline.cancel()
        announcer.cancel()
        await asyncio.wait([host.pipeline, announcer, asyncio.create_task(host.roster.stop())], timeout=STOP_PATIENCE)
        host.stages.audit.flush()


async def follow_saves(host: Host, watcher: ConfigWatcher) -> None:
    """Apply each save of the config, the lock or a script, until cancelled."""
    scripts = await asyncio.to_thread(host.roster.script_times)
    while True:
        await asyncio.sleep(WATCH_INTERVAL)
        try:
            if config := await asyncio.to_thread(watcher.saved):
                host.broken_save, hooks = None, host.config.host.hooks
                await host.roster.apply(config)
                if config.host.hooks != hooks or host.stages.problem:
                    host.reload_pipeline()
            before, scripts = scripts, await asyncio.to_thread(host.roster.script_times)
            if edited := [name for name, time in scripts.items() if before.get(name, time) != time]:
                await host.roster.apply(host.config, edited)
        except Exception as error:
            host.broken_save = f"The last good config stays in use. {explain(error)}"
            logger.error("%s", host.broken_save)
