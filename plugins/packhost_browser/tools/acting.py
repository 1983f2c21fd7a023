"""Tools that do what a user's hands do. Each replies with what changed."""

import asyncio
import json
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from packhost import PackhostError

if TYPE_CHECKING:
    from packhost_browser.engine import Session


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ref: str
    value: Annotated[str, BeforeValidator(lambda value: json.dumps(value) if isinstance(value, int | float) else value)]


async def click(
    session: "Session",
    ref: str,
    double: bool = False,
    button: Literal["left", "right", "middle"] = "left",
    hold: list[Literal["Alt", "Control", "Meta", "Shift"]] | None = None,
) -> str:
    """Click an element. Downloads are saved."""
    await session.tab.click(ref, hold, button=button, click_count=2 if double else 1)
    return await session.outcome()


async def type_(session: "Session", ref: str, text: str, submit: bool = False, slowly: bool = False) -> str:
    """Replace a field's text. submit presses Enter; slowly sends each key."""
    tab = session.tab
    if await tab.kind(ref) == "password":
        session.passwords.learn([text])
    async with tab.element(ref) as element:
        await element.fill("" if slowly else text)
    if slowly:
        await tab.page.keyboard.type(text)
    if submit:
        await tab.press("Enter")
    return await session.outcome()


async def fill(session: "Session", fields: list[Entry]) -> str:
    """Fill a form: text, an option's label, or "true"/"false" for a checkbox or radio."""
    for done, field in enumerate(fields):
        try:
            await _set(session, field.ref, field.value)
        except PackhostError as error:
            raise PackhostError(f"{error}\nThe first {done} of the {len(fields)} fields were filled.") from None
    return await session.outcome()


async def _set(session: "Session", ref: str, value: str) -> None:
    kind = await session.tab.kind(ref)
    if kind == "toggle" and value.lower() not in ("true", "false"):
        raise PackhostError(f'The element {ref} takes "true" or "false".')
    if kind == "password":
        session.passwords.learn([value])
    async with session.tab.element(ref) as element:
        if kind == "toggle":
            await element.set_checked(value.lower() == "true")
        else:
            await (element.select_option(value) if kind == "select" else element.fill(value))


async def select(session: "Session", ref: str, values: list[str]) -> str:
    """Choose options by label or value."""
    async with session.tab.element(ref) as element:
        await element.select_option(values)
    return await session.outcome()


async def press(session: "Session", key: str) -> str:
    """Press a key, such as Enter or Control+a."""
    tab = session.tab
    await tab.press(key)
    reply = await session.outcome()
    return f"{reply}\nThe focus is on {tab.reader.focused}." if tab.reader.focused else reply


async def hover(session: "Session", ref: str) -> str:
    """Point at an element."""
    async with session.tab.element(ref) as element:
        await element.hover()
    return await session.outcome()


async def drag(session: "Session", to: str, ref: str | None = None, data: dict[str, str] | None = None) -> str:
    """Drag ref, or data by MIME type, onto an element."""
    tab = session.tab
    if ref and not data:
        target = await tab.locate(to)
        async with tab.element(ref) as element:
            await element.drag_to(target, steps=5)
    elif data and not ref:
        async with tab.element(to) as target:
            await target.drop({"data": data})
    else:
        raise PackhostError("Give either ref or data.")
    return await session.outcome()


async def upload(session: "Session", paths: list[str], ref: str | None = None) -> str:
    """Give files to a file input, a drop zone, or the open chooser."""
    tab, files = session.tab, await asyncio.to_thread(session.transfers.uploads, paths)
    chooser, tab.chooser = tab.chooser, None
    if ref:
        async with tab.element(ref) as element:
            is_input = await tab.kind(ref) == "file"
            await (element.set_input_files(files) if is_input else element.drop({"files": files}))
    elif chooser:
        await chooser.set_files(files)
    else:
        raise PackhostError("No file chooser is open. Click what opens one, or give the ref of a file input.")
    return f"{await session.outcome()}\nFiles given to the page: {len(files)}."


async def dialog(session: "Session", accept: bool, text: str | None = None) -> str:
    """Answer the open dialog."""
    if not session.tabs.dialogs:
        raise PackhostError("No dialog is open.")
    asked = session.tabs.dialogs.pop(0)
    await (asked.accept(asked.default_value if text is None else text) if accept else asked.dismiss())
    return await session.outcome()
