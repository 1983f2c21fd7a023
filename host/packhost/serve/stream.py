"""What a client's connection does with a message that it cannot take."""

import logging
from contextlib import suppress

import anyio
from mcp.shared.message import SessionMessage

from packhost.wire import Malformed, MessageStream

logger = logging.getLogger(__name__)


class ClientStream(MessageStream):
    async def on_malformed(self, problem: Malformed) -> SessionMessage | None:
        logger.warning("Refused a message: %s", problem)
        if problem.is_answer:
            return SessionMessage(problem.as_reply())
        with suppress(anyio.BrokenResourceError):
            await self.send(SessionMessage(problem.as_reply()))
        return None
