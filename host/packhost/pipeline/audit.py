"""The stage that logs each call: who, what, the decision, how long, and how it ended."""

import asyncio
import logging
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

from mcp.shared.exceptions import MCPError
from mcp.types.methods import is_input_required

from packhost.calls import HOST_NAMESPACE, Call, Json, Proceed
from packhost.errors import PackhostError, explain
from packhost.packs.pack import FindPack
from packhost.secrets.redact import brief, redact_arguments, redact_message
from packhost.state import call_log
from packhost.threads import run_in_thread

logger = logging.getLogger(__name__)

FLUSH_DELAY = 0.02
"""Seconds before records are written, so that they go in batches and after the replies."""

_UNLOGGED = ("resources/list", "completion/complete")
_HIDDEN = {"writeOnly": True}
# Each call that the host's tools make has a record of its own, redacted by that tool's schema.
_FORWARDING = {"properties": {"arguments": _HIDDEN, "code": _HIDDEN}}


class Audit:
    def __init__(self, find_pack: FindPack) -> None:
        self._find_pack = find_pack
        self._unwritten: deque[tuple[Call, float, float, str, str]] = deque()
        self._writing = threading.Lock()
        self._writer: asyncio.Task[None] | None = None

    def note(self, call: Call, began: float, outcome: str, message: str = "") -> None:
        self._unwritten.append((call, began, time.time(), outcome, message))
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write_in_batches())

    def flush(self) -> None:
        """Write the records that are waiting. This blocks."""
        with self._writing:
            if entries := [self._unwritten.popleft() for _ in range(len(self._unwritten))]:
                try:
                    call_log.append(self._record(*entry) for entry in entries)
                except OSError as error:
                    logger.error("The call log cannot be written: %s", explain(error))

    async def _write_in_batches(self) -> None:
        while self._unwritten:
            await asyncio.sleep(FLUSH_DELAY)
            await run_in_thread(self.flush)  # A disk can be slow, and another host can hold the log's lock.

    async def __call__(self, call: Call, proceed: Proceed) -> Json:
        began, outcome, message = time.time(), "error", ""
        try:
            result = await proceed(call)
            if result.get("isError"):
                message = _message_of(result)
            else:
                outcome = "input required" if is_input_required(result) else "ok"
            return result
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        except Exception as error:
            message = error.message if isinstance(error, MCPError) else explain(error)
            raise
        finally:
            if call.method not in _UNLOGGED:
                self.note(call, began, outcome, message)

    def _record(self, call: Call, began: float, ended: float, outcome: str, message: str) -> Json:
        hello, secrets = call.caller.client_params, call.caller.session.secrets
        schema = self._schema(call)
        record: Json = {
            "time": datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds"),
            "caller": brief(call.caller.id, secrets),
            "client": hello and brief(hello.client_info.name, secrets),
            "method": call.method,
            "pack": call.namespace,
            "tool": brief(call.published, secrets),
            "arguments": redact_arguments(call.arguments, schema, secrets),
            "decision": call.notes.get("decision", "allowed"),
            "ms": round((ended - began) * 1000, 1),
            "outcome": outcome,
            "error": redact_message(message, call.arguments, schema, secrets) if message else None,
        }
        if asked := call.notes.get("injection"):
            record["injection"] = {key: [brief(text, secrets) for text in texts] for key, texts in asked.items()}
        return record

    def _schema(self, call: Call) -> Json | None:
        if call.namespace == HOST_NAMESPACE:
            return _FORWARDING
        if call.tool is None:
            return None
        with suppress(PackhostError, KeyError):
            return self._find_pack(call.namespace).tool(call.tool)["inputSchema"]  # type: ignore[no-any-return]
        # Its pack has just been removed or replaced, so there is no telling which argument is a password.
        return {"properties": dict.fromkeys(call.arguments, _HIDDEN)}


def _message_of(result: Json) -> str:
    """Return the text of a failed result, which a pack may have given any shape."""
    blocks = content if isinstance(content := result.get("content"), list) else []
    texts = (block.get("text") for block in blocks if isinstance(block, dict))
    return "\n".join(text for text in texts if isinstance(text, str))
