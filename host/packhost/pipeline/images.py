"""The stage that mends or removes images which a model would refuse.

A refused image stays in the conversation, and so fails every later request as well.
"""

import base64
from collections.abc import Iterable
from typing import Any

from packhost.bulk import MANY, chunks, decode_base64, offsets
from packhost.calls import Call, Json, Proceed
from packhost.protocol.sizes import MAX_SENT_BYTES
from packhost.threads import run_in_thread, run_in_thread_if

MAX_BYTES = 5_000_000
"""The most that one image may take. Sizes here are of the base64 text, which is what model APIs count."""
MAX_TOTAL_BYTES = MAX_SENT_BYTES - 1_000_000
"""The most that the images of one result may take together, which leaves room for its text."""

_VIEWED_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""The types of embedded resource that clients show to a model as images."""
_URL_MARK = ";base64,"
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NOT_DIGITS = bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte not in b"+/-_")


async def fit_images(call: Call, proceed: Proceed) -> Json:
    result = await proceed(call)
    key = "messages" if call.method == "prompts/get" else "content"
    if not call.caller.bounded or not isinstance(items := result.get(key), list):
        return result
    blocks = (item.get("content") for item in items if isinstance(item, dict)) if key == "messages" else items
    if not (sizes := await run_in_thread_if(len(items) > MANY, _image_sizes, blocks)):
        return result
    limit = MAX_BYTES if sum(sizes) <= MAX_TOTAL_BYTES else min(MAX_BYTES, MAX_TOTAL_BYTES // len(sizes))
    return result | {key: await run_in_thread(_fit_messages if key == "messages" else _fit_blocks, items, limit)}


def _image_sizes(blocks: Iterable[Any]) -> list[int]:
    return [len(data) for data in map(_image_data, blocks) if data is not None]


def _image_data(block: Any) -> str | None:
    match block:
        case {"type": "image", "data": str(data)}:
            return data
        case {"type": "resource", "resource": {"mimeType": str(kind), "blob": str(data)}} if kind in _VIEWED_TYPES:
            return data
        case _:
            return None


def _fit_messages(messages: list[Json], limit: int) -> list[Json]:
    return [message | {"content": block} for message in messages for block in _fit(message.get("content"), limit)]


def _fit_blocks(blocks: list[Json], limit: int) -> list[Json]:
    return [fitted for block in blocks for fitted in _fit(block, limit)]


def _fit(block: Any, limit: int) -> list[Json]:
    """Return a block that a model takes, and a note if its picture changed. One that cannot be read leaves a note."""
    if (data := _image_data(block)) is None:
        return [block]
    from packhost.pipeline.pictures import accepted_type, convert

    try:
        content, max_bytes = _decode(data), limit // 4 * 3
        if len(content) <= max_bytes and (mime_type := accepted_type(content)):
            return [_with_image(block, content, mime_type)]
        converted = convert(content, max_bytes)
    except ValueError as error:
        return [_note(f"An image was left out, because a model would refuse it: {error}")]
    return [_with_image(block, converted.content, converted.mime_type), _note(converted.change)]


def _decode(data: str) -> bytes:
    """Decode base64 as servers really send it: in lines, URL-safe, without padding, or as a `data:` URL."""
    try:
        start = max((found + len(_URL_MARK) for found in offsets(data, _URL_MARK)), default=0)
        digits = b"".join([each.encode("ascii").translate(_FROM_URL_SAFE, _NOT_DIGITS) for each in chunks(data, start)])
        return decode_base64(digits + b"=" * (-len(digits) % 4))
    except ValueError:
        raise ValueError("its data is not base64.") from None


def _with_image(block: Json, content: bytes, mime_type: str) -> Json:
    data = base64.b64encode(content).decode()
    if block.get("type") == "image":
        return block | {"data": data, "mimeType": mime_type}
    return block | {"resource": block["resource"] | {"blob": data, "mimeType": mime_type}}


def _note(text: str) -> Json:
    return {"type": "text", "text": f"[{text}]"}
