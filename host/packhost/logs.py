"""Logs go to stderr, each line naming the pack whose code wrote it."""

import logging
from contextvars import ContextVar

speaker: ContextVar[str] = ContextVar("speaker", default="packhost")


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_name_speaker)
    logging.basicConfig(
        level=level.upper(), format="[%(speaker)s] %(levelname)s: %(message)s", handlers=[handler], force=True
    )


def _name_speaker(record: logging.LogRecord) -> bool:
    record.speaker = speaker.get()
    return True
