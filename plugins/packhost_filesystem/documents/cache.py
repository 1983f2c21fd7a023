"""Keeps the text that was made from a document, so that the next page or search need not parse it again."""

import io
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import BinaryIO, Generic, TypeVar

from packhost.files import file_version

T = TypeVar("T")


class TextCache(Generic[T]):
    """The texts of the documents that were used last, up to a total size. A file that changes is parsed anew."""

    def __init__(self, size_of: Callable[[T], int], max_size: int) -> None:
        self._size_of, self._max_size = size_of, max_size
        self._texts = OrderedDict[tuple[str, int], T]()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, file: BinaryIO, make: Callable[[BinaryIO], T]) -> T:
        if isinstance(file, io.BytesIO):  # An archive's member has no version.
            return make(file)
        key = (file.name, file_version(os.fstat(file.fileno())))
        with self._lock:
            if key in self._texts:
                self._texts.move_to_end(key)
                return self._texts[key]
        text = make(file)
        with self._lock:
            if key not in self._texts:
                self._texts[key] = text
                self._size += self._size_of(text)
            while self._size > self._max_size:
                self._size -= self._size_of(self._texts.popitem(last=False)[1])
        return text
