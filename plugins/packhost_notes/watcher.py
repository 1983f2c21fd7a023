"""Watches for file system events in a folder that may appear, vanish or be replaced at any time."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from packhost_notes.names import is_hidden

logger = logging.getLogger(__name__)

_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: Path, on_change: Callable[[str], None]) -> None:
        """Set up a watcher that calls `on_change` from another thread with a vault path, or "" for all paths."""
        self._root, self._on_change = root, on_change
        self._observer: BaseObserver | None = None
        self._inode: int | None = None
        self._closed = False
        self._may_have_gaps = False

    def follow(self) -> bool:
        """Watch the folder that is at the root now, and return whether changes may have been missed."""
        try:
            inode = self._root.stat().st_ino
        except OSError:
            inode = None
        # A folder made in place of a deleted one may get its inode, but the old watch has ended then.
        alive = self._observer is None or all(emitter.is_alive() for emitter in self._observer.emitters)
        if self._closed or (inode == self._inode and alive and not self._may_have_gaps):
            return False
        self._stop()
        self._inode, self._may_have_gaps = inode, False
        if inode is not None:
            self._start()
        return True

    def close(self) -> None:
        self._closed = True
        self._stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for changed in filter(None, (event.src_path, event.dest_path)):
            path = os.fsdecode(changed).removeprefix(str(self._root)).replace(os.sep, "/").lstrip("/")
            if not is_hidden(path):
                self._on_change(path)
                # On Linux, a folder that moves into a new one is reported as deleted, and watchdog drops its watch.
                if sys.platform == "linux" and isinstance(event, events.DirDeletedEvent):
                    self._may_have_gaps = True

    def _start(self) -> None:
        observer = Observer()
        try:
            observer.schedule(self, str(self._root), recursive=True, event_filter=_CHANGES)
            observer.start()
        except (OSError, RecursionError) as error:  # watchdog recurses into folders, however deeply they are nested.
            logger.warning("%s cannot be watched, so changes by other programs show later: %s", self._root, error)
        else:
            self._observer = observer

    def _stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
            self._observer = None
