"""The stage that logs each call: who, what, the decision, how long, and how it ended."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from packhost.calls import Call, Json, Proceed, Stage
from packhost.errors import PackhostError, explain
from packhost.hooks import hookimpl
from packhost.masking import is_credential_name, mask
from packhost.packs import Pack
from packhost.records import call_log
from packhost.wire import mend_unicode

logger = logging.getLogger(__name__)

FLUSH_DELAY = 0.02
"""Records are written in batches, after the replies have gone."""
LONGEST_TEXT = 200
MOST_VALUES = 40
REDACTED = "[redacted]"

_UNLOGGED = ("resources/list", "completion/complete")


class Audit:
    def __init__(self, find_pack: Callable[[str], Pack]) -> None:
        self._find_pack = find_pack
        self._unwritten: list[tuple[Call, float, float, str]] = []

    @hookimpl
    def packhost_stage(self) -> Stage:
        return self._log

    def note(self, call: Call, began: float, outcome: str) -> None:
        if not self._unwritten:
            asyncio.get_running_loop().call_later(FLUSH_DELAY, self.flush)
        self._unwritten.append((call, began, time.time(), outcome))

    def flush(self) -> None:
        if entries := self._unwritten:
            self._unwritten = []
            try:
                call_log.append(self._record(*entry) for entry in entries)
            except OSError as error:
                logger.error("The call log cannot be written: %s", explain(error))

    async def _log(self, call: Call, proceed: Proceed) -> Json:
        began, outcome = time.time(), "error"
        try:
            result = await proceed(call)
            if not result.get("isError"):
                outcome = "input required" if "inputRequests" in result else "ok"
            return result
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        finally:
            if call.method not in _UNLOGGED:
                self.note(call, began, outcome)

    def _record(self, call: Call, began: float, ended: float, outcome: str) -> Json:
        hello = call.caller.client_params
        return {
            "time": datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds"),
            "caller": _brief(call.caller.id),
            "client": hello and _brief(hello.client_info.name),
            "method": call.method,
            "pack": call.namespace,
            "tool": _brief(call.published),
            "arguments": _redact(self._without_write_only(call), [MOST_VALUES]),
            "decision": call.notes.get("decision", "allowed"),
            "ms": round((ended - began) * 1000, 1),
            "outcome": outcome,
        }

    def _without_write_only(self, call: Call) -> Json:
        """A tool marks an argument that may hold a password with `writeOnly` in its schema."""
        with suppress(PackhostError, KeyError, AttributeError):
            listing = self._find_pack(call.namespace).listing
            schemas = listing.tools_by_name[call.params["name"]]["inputSchema"]["properties"] if listing else {}
            return {key: REDACTED if schemas.get(key, {}).get("writeOnly") else v for key, v in call.arguments.items()}
        return call.arguments


def _redact(value: Any, room: list[int]) -> Any:
    """`room` counts down the values that may still be shown."""
    room[0] -= 1
    if isinstance(value, str):
        return _brief(value)
    if not isinstance(value, dict | list):
        return value
    shown = max(room[0], 0)
    if isinstance(value, list):
        return [_redact(item, room) for item in value[:shown] if room[0] > 0] + ["…"] * (len(value) > shown)
    pairs = ((key, item) for key, item in islice(value.items(), shown) if room[0] > 0)
    return {_brief(key): REDACTED if is_credential_name(key[:100]) else _redact(item, room) for key, item in pairs}


def _brief(text: str) -> str:
    # Masked first, since the cut could leave part of a secret.
    text = mask(text)
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}… ({len(text)} characters)"
    return mend_unicode(text)
