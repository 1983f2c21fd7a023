"""Describes one version of a file as pieces of another, in linear time, so that an edit is stored at about its size.

A delta is a run of records. Each has three numbers and then some bytes: take `length` bytes from `offset` in the base,
and add the `count` bytes that follow.
"""

import io
import struct
from typing import AnyStr

_RECORD = struct.Struct("<QQQ")
_ANCHOR = 128
"""The bytes that must agree for two versions to count as back in step."""
_CHUNK = 1 << 18


def make_delta(base: bytes, target: bytes) -> bytes:
    """Return a delta that turns `base` into `target`."""
    records: list[bytes | memoryview] = []
    offset = position = 0
    while position < len(target):
        length = common_length(base, offset, target, position)
        start = position + length
        following, position = _next_match(base, offset + length, target, start)
        records += [_RECORD.pack(offset, length, position - start), memoryview(target)[start:position]]
        offset = following
    return b"".join(records)


def apply_delta(base: bytes, delta: bytes) -> bytes:
    """Return the version that a delta describes. Long pieces are copied in parts, so that other threads can run."""
    output, position = io.BytesIO(), 0
    while position < len(delta):
        offset, length, count = _RECORD.unpack_from(delta, position)
        position += _RECORD.size + count
        for piece in (memoryview(base)[offset : offset + length], memoryview(delta)[position - count : position]):
            for start in range(0, len(piece), _CHUNK):
                output.write(piece[start : start + _CHUNK])
    return output.getvalue()


def common_length(one: AnyStr, start: int, other: AnyStr, other_start: int) -> int:
    """Return for how long two texts agree from these offsets. This compares whole blocks, and copies neither text."""
    length, step, limit = 0, 64, min(len(one) - start, len(other) - other_start)
    while step := min(step, limit - length):
        if one.startswith(other[other_start + length : other_start + length + step], start + length):
            length, step = length + step, min(2 * step, _CHUNK)
        else:
            limit, step = length + step - 1, step // 2
    return length


def _next_match(base: bytes, offset: int, target: bytes, position: int) -> tuple[int, int]:
    """Return offsets at which the two agree again. Each failure doubles both the stride and the search."""
    stride = 32
    while position < len(target):
        anchor, reach = target[position : position + _ANCHOR], 4 * stride + 1024
        found = base.find(anchor, offset, offset + reach)
        if found >= 0 or (found := base.rfind(anchor, max(0, offset - reach), offset + _ANCHOR)) >= 0:
            return found, position
        position, stride = position + stride, 2 * stride
    return offset, len(target)
