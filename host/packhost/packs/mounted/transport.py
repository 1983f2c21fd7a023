"""What each way of reaching a server provides."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mcp.shared.message import SessionMessage

from packhost.wire import Malformed

logger = logging.getLogger(__name__)

UNREADABLE = "packhost/unreadable"
"""The data of the error that stands in for an answer."""


@dataclass(frozen=True)
class Transport:
    incoming: Any
    outgoing: Any
    """Both are streams of `SessionMessage`, as the SDK's dispatcher takes them."""
    why_closed: Callable[[], Awaitable[str]]
    """Once `incoming` has ended, the reason."""


def stand_in_for(problem: Malformed) -> SessionMessage | None:
    """Fail the call that an unreadable message answers. Anything else that is unreadable is noise, and is skipped."""
    if problem.is_answer:
        return SessionMessage(problem.as_reply(UNREADABLE))
    logger.info("Skipped output that is not a message: %s", problem.edges[:200].decode(errors="replace").rstrip())
    return None
