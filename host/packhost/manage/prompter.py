"""The interface through which a task of several steps speaks to the user, at a terminal or on the page."""

from typing import Protocol


class Prompter(Protocol):
    def show(self, *texts: str) -> None:
        """Tell the user something."""

    def progress(self, text: str) -> None:
        """Say what a slow step is doing."""

    def confirm(self, question: str, diff: str = "") -> bool:
        """Show what would change, and block until the user has said yes or no."""
