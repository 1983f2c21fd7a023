"""What outlives a call, behind a handle that only its caller can use. It is in memory, bounded, and expires."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass
class _Slot(Generic[T]):
    owner: str
    item: T
    size: int
    expiry: asyncio.TimerHandle


class Shelf(Generic[T]):
    def __init__(self, lifetime: float, capacity: int, on_discard: Callable[[T], None] = lambda item: None) -> None:
        """An item goes `lifetime` seconds after its last use, or sooner if the sizes add up to more than `capacity`."""
        self._lifetime, self._capacity, self._on_discard = lifetime, capacity, on_discard
        self._slots: dict[str, _Slot[T]] = {}
        self._size = 0

    def put(self, owner: str, item: T, size: int = 1) -> str:
        handle = secrets.token_hex(8)
        self._slots[handle] = _Slot(owner, item, size, self._expire_later(handle))
        self._size += size
        while self._size > self._capacity and len(self._slots) > 1:
            self._discard(next(iter(self._slots)))
        return handle

    def get(self, owner: str, handle: str) -> T | None:
        """None for another caller's handle, just as for one that never was."""
        if not (slot := self._slots.get(handle)) or slot.owner != owner:
            return None
        slot.expiry.cancel()
        slot.expiry = self._expire_later(handle)
        self._slots[handle] = self._slots.pop(handle)
        return slot.item

    def remove(self, handle: str) -> T:
        slot = self._slots.pop(handle)
        slot.expiry.cancel()
        self._size -= slot.size
        return slot.item

    def items(self, owner: str | None = None) -> list[T]:
        return [slot.item for slot in self._slots.values() if owner in (None, slot.owner)]

    def _expire_later(self, handle: str) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(self._lifetime, self._discard, handle)

    def _discard(self, handle: str) -> None:
        self._on_discard(self.remove(handle))
