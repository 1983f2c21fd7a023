"""The command that serves the page."""

from argparse import Namespace

from packhost.cli.terminal import Terminal
from packhost.config.locate import named_config_file
from packhost.logs import log_to_stderr
from packhost.manage.ancestry import SERVING, refuse_if_run_by_a_tool
from packhost.runtime import run_to_exit
from packhost.session import Session
from packhost.ui import serve_page


def run_ui(options: Namespace, session: Session) -> int:
    # Its own launchers look like a page's host. If a tool of one ran this, the guard would still refuse it the link.
    refuse_if_run_by_a_tool(SERVING)
    terminal, named = Terminal(session), named_config_file(session, options.config)
    log_to_stderr("error", session.secrets)

    def announce(link: str) -> None:
        terminal.print(f"The page is at {link}\nThis link works once, in one browser. Press Ctrl+C to stop.")

    # The browser that it opens is the user's to close.
    return run_to_exit(serve_page(session, named, options.port, announce, not options.no_open), adopt_children=False)
