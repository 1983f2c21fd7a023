"""Keeps a person informed while packs start. A server's first start may have to download it."""

import asyncio
import sys
import time

from packhost.host import start_all
from packhost.packs import Pack

_INTERVAL = 3.0


async def start_with_progress(packs: list[Pack], patience: float | None = None) -> None:
    reporter = asyncio.create_task(_report(packs))
    try:
        await start_all(packs, patience)
    finally:
        reporter.cancel()


async def _report(packs: list[Pack]) -> None:
    began = time.monotonic()
    while True:
        await asyncio.sleep(_INTERVAL)
        if names := ", ".join(pack.namespace for pack in packs if pack.status == "starting"):
            print(f"Waiting for {names} to start ({time.monotonic() - began:.0f} s)...", file=sys.stderr, flush=True)
