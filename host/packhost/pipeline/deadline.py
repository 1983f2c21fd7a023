"""The stage that gives each pack its time, and no more."""

import asyncio

from packhost.calls import Call, Json, Proceed, Stage
from packhost.errors import PackhostError
from packhost.hooks import hookimpl


@hookimpl
def packhost_stage() -> Stage:
    return enforce_deadline


async def enforce_deadline(call: Call, proceed: Proceed) -> Json:
    # In a task of its own, so that a pack which ignores cancellation is left behind and not waited for.
    work = asyncio.ensure_future(proceed(call))
    try:
        await asyncio.wait([work], timeout=call.timeout)
    finally:
        unfinished = work.cancel()
    if unfinished:
        raise PackhostError(
            f'The pack "{call.namespace}" timed out after {call.timeout:g} s. Part of the work may have been done, '
            f"so check before you retry. To allow longer, raise timeout under [packs.{call.namespace}]."
        )
    return work.result()
