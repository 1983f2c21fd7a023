"""All that drives Playwright. It is slow to import, so the pack does so on the first call, in a thread."""

from packhost_browser.engine.engine import Engine
from packhost_browser.engine.session import Session

__all__ = ["Engine", "Session"]
