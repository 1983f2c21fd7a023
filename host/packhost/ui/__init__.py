"""The page of `packhost ui`, which is a second face on the functions in `manage/`.

`guard` lets only the user's browser in. `app` routes a request to one of the `screens`, which either renders a template
or starts an `Operation`. The script in `static/` submits forms, follows operations and keeps each screen up to date.
"""

import asyncio
import logging
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from packhost.environment import login_variables
from packhost.manage.ancestry import stop_descendants
from packhost.serve.listening import WebServer, listen
from packhost.session import Session
from packhost.threads import run_in_thread
from packhost.ui.app import build_app
from packhost.ui.guard import Guard
from packhost.ui.services import Services


async def serve_page(
    session: Session, named: Path | None, port: int, announce: Callable[[str], None], opens_browser: bool
) -> int:
    """Serve the page on loopback until cancelled. `named` is the one config to manage, if the user named one."""
    with listen("127.0.0.1", port) as listener:
        guard = Guard(listener.getsockname()[1])
        async with Services(session, named, guard.csrf_token).running() as services:
            server = WebServer(guard.around(build_app(services, guard.base)), ws="none")
            serving = asyncio.create_task(server.serve([listener]))
            try:
                announce(guard.link)
                if opens_browser:
                    guard.users_own.add((opener := await run_in_thread(_open_browser, session, guard.link)).pid)
                    await run_in_thread(opener.wait)
                await asyncio.shield(serving)
            finally:
                logging.disable()  # What is cut short from here on is no news to the user.
                await services.operations.stop_all(lambda: stop_descendants(guard.users_own))
                server.should_exit = True
                await serving
    return 0


def _open_browser(session: Session, link: str) -> subprocess.Popen[bytes]:
    """Open a link from a process of its own, by which the guard tells that browser from one that a tool started."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "webbrowser", "-t", link],
        env={**session.environment, **login_variables(session.environment)},
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # So that Ctrl+C does not reach the browser.
    )
