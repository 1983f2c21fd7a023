"""Encoding and decoding of JSON-RPC messages. Broken Unicode becomes U+FFFD in both directions."""

import codecs
import re
from functools import partial
from typing import Any

import pydantic_core
from mcp.types import (
    INVALID_REQUEST,
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)
from pydantic import ValidationError

from packhost.bulk import as_json, parse_json, slices
from packhost.escape import replace_surrogates

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 200  # As in the SDK, whose parser reads the messages that come over HTTP.
EDGE_BYTES = 1024

# An escaped backslash and a whole pair are matched too, so that neither is mistaken for a lone one.
_SURROGATE_ESCAPE = re.compile(rb"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>\\ud[89a-f]\w\w)")
_ID = rb'"id"\s*:\s*(-?\d{1,18}|"[ !#-\[\]-~]*")\s*'
_SIMPLE_MEMBER = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
_FIRST_PAYLOAD_KEY = re.compile(rb'"(method|params|result|error)"\s*:')
_LEADING_ID = re.compile(rb"\s*\{(?:%b,)*\s*%b[,}]" % (_SIMPLE_MEMBER, _ID))
_TRAILING_ID = re.compile(rb",\s*%b(?:,%b)*\}\s*\Z" % (_ID, _SIMPLE_MEMBER))


class Malformed(Exception):
    """Bytes that are not a message. Whoever waits on `id` should be told, or they will wait for ever."""

    def __init__(self, code: int, reason: str, data: bytes) -> None:
        super().__init__(reason)
        self.code = code
        start, end = data[:EDGE_BYTES], data[-EDGE_BYTES:]
        self.edges = start + data[EDGE_BYTES:][-EDGE_BYTES:]
        # It cannot be parsed, but every SDK writes the id before or after the payload.
        found = _LEADING_ID.match(start) or _TRAILING_ID.search(end)
        self.id: RequestId | None = None
        if found:
            self.id = found[1][1:-1].decode() if found[1].startswith(b'"') else int(found[1])

    @property
    def is_answer(self) -> bool:
        """Whether it was meant to answer a request of ours, rather than to make one."""
        # The payload may hold any key, so look only at what comes before it.
        key = _FIRST_PAYLOAD_KEY.search(self.edges)
        return (
            self.id is not None and b'"jsonrpc"' in self.edges and key is not None and key[1] in (b"result", b"error")
        )

    def as_reply(self, data: str | None = None) -> JSONRPCError:
        error = ErrorData(code=self.code, message=str(self), **({"data": data} if data else {}))
        return JSONRPCError(jsonrpc="2.0", id=self.id, error=error)


def decode(data: bytes) -> JSONRPCMessage:
    try:
        value = _parse(data)
    except RecursionError:
        raise Malformed(PARSE_ERROR, f"The message is nested more than {MAX_DEPTH} levels deep.", data) from None
    except ValueError as error:
        raise Malformed(PARSE_ERROR, f"The message is not JSON: {error}", data) from None
    try:
        match value:
            case {"method": _, "id": id} if id is not None:
                return JSONRPCRequest.model_validate(value)
            case {"method": _}:
                return JSONRPCNotification.model_validate(value)
            case {"error": error} if error is not None:
                return JSONRPCError.model_validate(value)
            case _:
                return JSONRPCResponse.model_validate(value)
    except ValidationError:
        raise Malformed(INVALID_REQUEST, "The message is not a single JSON-RPC 2.0 object.", data) from None


def _parse(data: bytes) -> Any:
    value = parse_json(_repair_escapes(data.removeprefix(codecs.BOM_UTF8)).decode(errors="replace"))
    if len(data) > 2 * MAX_DEPTH and _is_too_deep(value):
        raise RecursionError
    return value


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        members = (member for each in level for member in (each.values() if isinstance(each, dict) else each))
        if not (level := [member for member in members if isinstance(member, (dict, list))]):
            return False
    return True


def repair_json(data: bytes) -> bytes:
    """Return JSON text with U+FFFD in place of invalid UTF-8 and of escapes that stand for a lone surrogate."""
    return _repair_escapes(data if data.isascii() else data.decode(errors="replace").encode())


def _repair_escapes(data: bytes) -> bytes:
    if b"\\" not in data or not any(rb"\ud" in piece or rb"\uD" in piece for piece in slices(data, b",")):
        return data
    repair = partial(_SURROGATE_ESCAPE.sub, lambda match: rb"\ufffd" if match["lone"] else match[0])
    return b"".join([repair(piece) for piece in slices(data, b",")])


def encode(message: JSONRPCMessage) -> bytes:
    try:
        return message.__pydantic_serializer__.to_json(message, by_alias=True, exclude_unset=True)
    except pydantic_core.PydanticSerializationError:
        value = message.model_dump(by_alias=True, exclude_unset=True)
        return replace_surrogates(as_json(value)).encode()
