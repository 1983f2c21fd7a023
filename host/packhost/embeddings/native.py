"""A process aborts if Python ends while a background thread is inside the ONNX runtime. So the exit waits for it."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._inside, self._is_closed = 0, False
        atexit.register(self._close)

    @contextmanager
    def passing(self) -> Iterator[None]:
        """Once the exit has begun, a thread stays outside for good."""
        with self._changed:
            self._changed.wait_for(lambda: not self._is_closed)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._inside)
