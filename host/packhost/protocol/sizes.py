"""The limit on the size of what a client is sent. The TypeScript SDK disconnects at a message of 10 MiB."""

from typing import Any

from mcp.shared.exceptions import MCPError

from packhost.calls import Json
from packhost.errors import PackhostError
from packhost.paging import clip, json_size

MAX_SENT_BYTES = 10 * 2**20 - 2**17
"""The margin is for the envelope, and for the start of the next message, which the SDK counts too."""

_NOTE_ROOM = 300


def require_sendable(what: str, value: object) -> None:
    if (size := json_size(value)) > MAX_SENT_BYTES:
        raise PackhostError(f"{what} {_too_large(size)}")


def fit_result(method: str, result: Json) -> Json:
    """Return a result that a client can take. A tool's loses its largest parts; any other raises if too large."""
    if (size := json_size(result)) <= MAX_SENT_BYTES:
        return result
    if method == "tools/call" and "content" in result:
        result = _fit_tool_result(result, size)
    elif method == "tasks/get" and "result" in result:
        result = result | {"result": _fit_tool_result(result["result"], size)}
    require_sendable(f"The result of {method}", result)
    return result


def fit_error(error: MCPError) -> MCPError:
    if (size := json_size([error.message, error.data])) <= MAX_SENT_BYTES:
        return error
    return MCPError(error.code, f"{clip(error.message, 2000)}\n[The whole error {_too_large(size)}]")


def _fit_tool_result(result: Json, whole: int) -> Json:
    fitted, blocks = dict(result), list(result.get("content") or ())
    parts: dict[int | str, Any] = dict(enumerate(blocks))
    parts |= {key: value for key, value in result.items() if key in ("structuredContent", "_meta")}
    excess = whole - MAX_SENT_BYTES + 10 * _NOTE_ROOM
    left_out: dict[str, None] = {}
    for size, key in sorted(((json_size(part), key) for key, part in parts.items()), key=lambda pair: -pair[0]):
        if excess <= 0:
            break
        if isinstance(key, str):
            del fitted[key]
            left_out["its structured content" if key == "structuredContent" else "its metadata"] = None
        elif isinstance(text := blocks[key].get("text"), str) and size > excess + _NOTE_ROOM:
            blocks[key] = blocks[key] | {"text": _shorten(text, excess)}
            left_out["the end of its text"] = None
        else:
            left_out[f"{blocks[key].get('type')} content"], blocks[key] = None, None
        excess -= size
    note = f"The result {_too_large(whole)} Left out: {', '.join(left_out)}."
    if "structuredContent" in result and "structuredContent" not in fitted and not result.get("isError"):
        # Only a failed result may go without what its schema promises.
        fitted["isError"], note = True, f"The call succeeded: do not repeat it. {note}"
    return fitted | {"content": [*filter(None, blocks), {"type": "text", "text": f"[{note}]"}]}


def _shorten(text: str, excess: int) -> str:
    """Return a start of the text whose JSON is at least `excess` bytes shorter."""
    room = json_size(text) - excess
    while text and (size := json_size(text)) > room:
        text = text[: min(len(text) * room // size, len(text) * 99 // 100)]
    return text


def _too_large(size: int) -> str:
    return f"is {size / 2**20:.1f} MiB, and clients disconnect at a message of about 10 MiB."
