"""The dialogs that any screen can open: an operation, and the folder picker."""

import os
from contextlib import suppress
from pathlib import Path

from starlette.responses import HTMLResponse, Response

from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes

LONG_POLL = 20.0
MAX_FOLDERS = 500


async def follow(context: Context) -> Response:
    operation = context.services.operations.find(context.require("id"))
    if "after" in context.query:
        await operation.changed_since(context.number("after"), LONG_POLL)
    return context.report(operation)


async def answer(context: Context) -> Response:
    operation = context.services.operations.find(context.require("id"))
    given = await run_in_thread(operation.waiting(context.require("prompt")).read, context.form)
    operation.waiting(context.require("prompt")).answer.set_result(given)
    return context.reply()


async def stop(context: Context) -> Response:
    context.services.operations.find(context.require("id")).stop()
    return context.reply()


async def pick_folder(context: Context) -> Response:
    folder, names = await run_in_thread(_subfolders, context.workspace.session.folder, context.query.get("in", ""))
    return HTMLResponse(context.services.templates.render("folders.html", folder=folder, names=names[:MAX_FOLDERS]))


def _subfolders(start: Path, typed: str) -> tuple[Path, list[str]]:
    """Return the nearest folder that can be listed, with the folders in it that are not hidden."""
    wanted = start / os.path.expanduser(typed)  # noqa: PTH111 (it never raises)
    for folder in (wanted, *wanted.parents):
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            names = [entry.name for entry in entries if not entry.name.startswith(".") and entry.is_dir()]
            return folder, sorted(names, key=str.casefold)
    return wanted, []


ROUTES: Routes = {
    ("GET", "operation"): follow,
    ("POST", "answer"): answer,
    ("POST", "stop"): stop,
    ("GET", "folders"): pick_folder,
}
