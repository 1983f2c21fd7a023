"""Logs go to stderr, each line naming the pack whose code wrote it.

A thread does the writing, since a client may never read stderr and a full pipe must not stop the host.
"""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from packhost.masking import mask

speaker: ContextVar[str] = ContextVar("speaker", default="packhost")

_BACKLOG = 1000
_FLUSH_PATIENCE = 0.3


@contextmanager
def speaking_as(namespace: str) -> Iterator[None]:
    token = speaker.set(namespace)
    try:
        yield
    finally:
        speaker.reset(token)


def log_to_stderr(level: str) -> None:
    """Libraries are heard below a warning only at the level debug."""
    number = logging.getLevelNamesMapping()[level.upper()]
    handler = _Handler()
    handler.setLevel(number)
    for_libraries = number if number == logging.DEBUG else logging.WARNING
    logging.basicConfig(level=for_libraries, format="%(levelname)s: %(message)s", handlers=[handler], force=True)
    logging.getLogger("packhost").setLevel(number)


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines = queue.Queue[bytes | threading.Event](_BACKLOG)
        threading.Thread(target=self._write, name="packhost log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._lines.put_nowait(f"[{speaker.get()}] {mask(self.format(record))}\n".encode(errors="replace"))
        except queue.Full:
            pass
        except Exception:
            self.handleError(record)

    def flush(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(written := threading.Event())
            written.wait(_FLUSH_PATIENCE)

    def _write(self) -> None:
        with open(2, "wb", closefd=False) as stderr, suppress(OSError):
            while True:
                if isinstance(line := self._lines.get(), bytes):
                    stderr.write(line)
                    stderr.flush()
                else:
                    line.set()
