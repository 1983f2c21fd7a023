"""What each way of reaching a server provides."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mcp.shared.message import SessionMessage

from packhost.wire import Malformed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Transport:
    incoming: Any
    outgoing: Any
    """Both are streams of `SessionMessage`, as the SDK's dispatcher takes them."""
    why_closed: Callable[[], Awaitable[str]]
    """Once `incoming` has ended, the reason."""


def stand_in_for(problem: Malformed) -> SessionMessage | None:
    """Fail the call that an unreadable message answers. Anything else that is unreadable is noise, and is skipped."""
    if problem.id is not None and b'"jsonrpc"' in problem.edges and b'"method"' not in problem.edges:
        reply = problem.as_reply()
        reply.error.message = f"The server's answer cannot be read. {problem}"
        return SessionMessage(reply)
    logger.info("Skipped output that is not a message: %s", problem.edges[:200].decode(errors="replace").rstrip())
    return None
