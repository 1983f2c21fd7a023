"""A developer's tools: run script in the page, and see its console and its requests."""

import json
import re
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from packhost import NotFound, PackhostError, current_call
from packhost.paging import clip, pages, reply_size
from packhost.secrets import is_credential_name
from packhost_browser.text.passwords import MASK
from packhost_browser.text.replies import fence
from packhost_browser.tools.flows import note_page

if TYPE_CHECKING:
    from playwright.async_api import Request

    from packhost_browser.engine import BrowserSession

RESULT_BYTES = 12_000
MAX_MESSAGES = 200
"""How many console messages Playwright keeps, and how many uncaught errors. Past that it drops a tenth at once."""
SEVERITY = {"error": 3, "assert": 3, "warning": 2, "debug": 0}
ASSETS = {"image", "font", "stylesheet", "script", "media"}
# Header names arrive in lower case, so `is_credential_name` cannot see the words in one such as X-TokenId.
CREDENTIAL_HEADER = re.compile(r"authorization|cookie|token|api-?key", re.IGNORECASE)
TEXTUAL = re.compile(r"text/|json|xml|javascript|urlencoded")


async def evaluate(session: "BrowserSession", code: str, ref: str | None = None) -> str:
    """Run JavaScript in the page. A function gets ref's element."""
    tab = session.tab
    await tab.reader.describe()
    value = await tab.evaluate(code, ref)
    changes = await session.outcome()
    try:
        encoded = json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:
        raise PackhostError(f"The code ran, but its result contains itself. Return a part of it.\n{changes}") from None
    result, *rest = pages(session.passwords.mask(encoded), reply_size(RESULT_BYTES))
    cut = f"\nThis is the first of {len(rest) + 1} parts. Return less, as with slice()." if rest else ""
    return f"{fence(result)}{cut}\n{changes}"


async def console(
    session: "BrowserSession", level: Literal["error", "warning", "info", "debug"] = "info", part: PositiveInt = 1
) -> str:
    """Show the page's console messages and JavaScript errors."""
    tab = session.tab
    await tab.reader.describe()
    errors, messages = await tab.page.page_errors(), await tab.page.console_messages()
    lines = [f"[uncaught] {error.stack or error.message}" for error in errors]
    lines += [
        f"[{message.type}] {message.text}"
        for message in messages
        if SEVERITY.get(message.type, 1) >= SEVERITY.get(level, 1)
    ]
    shown = "\n".join(clip(session.passwords.mask(line), 2000) for line in lines)
    is_full = max(len(errors), len(messages)) > MAX_MESSAGES * 0.9
    dropped = f"At most {MAX_MESSAGES}, of any level, are kept. Earlier ones may be gone." if is_full else ""
    return await session.long_reply(shown, part, f"Messages: {len(lines)}.", dropped)


async def network(
    session: "BrowserSession", filter: str | None = None, number: PositiveInt | None = None, part: PositiveInt = 1
) -> str:
    """List the page's HTTP requests, or show one with its response."""
    tab = session.tab
    await tab.reader.describe()
    requests = dict(tab.activity.requests)
    if number is not None:
        if number not in requests:
            raise NotFound(f"There is no request {number}. Call network without a number for the list.")
        note_page(requests[number].url, current_call().flow)
        return await session.long_reply(await _in_full(session, requests[number]), part)
    lines = [
        clip(session.passwords.mask(f"{number}. {_in_brief(request)}"), 500)
        for number, request in requests.items()
        if (filter.casefold() in _in_brief(request).casefold() if filter else _is_notable(request))
    ]
    first = min(requests, default=1)
    dropped = f"The {first - 1} requests before these are no longer kept." if first > 1 else ""
    return await session.long_reply(
        "\n".join(lines), part, f"Requests: {len(lines)} of {len(requests)}. A filter finds assets too.", dropped
    )


def _is_notable(request: "Request") -> bool:
    response = request.existing_response
    return request.resource_type not in ASSETS or not response or response.status >= 400


def _in_brief(request: "Request") -> str:
    response = request.existing_response
    status = response.status if response else request.failure or "pending"
    return f"{request.method} {status} {request.resource_type} {request.url}"


async def _in_full(session: "BrowserSession", request: "Request") -> str:
    sent = (request.post_data_buffer or b"").decode(errors="replace")
    sections = [_in_brief(request), _headers(request.headers), sent]
    if response := request.existing_response:
        sections += ["Response:", _headers(response.headers)]
        if TEXTUAL.search(response.headers.get("content-type", "")):
            sections.append(await session.tab.reader.body_of(response))
    return "\n\n".join(section for section in sections if section)


def _headers(headers: dict[str, str]) -> str:
    hidden = {name for name, value in headers.items() if is_credential_name(name) and value != "true"}
    hidden.update(filter(CREDENTIAL_HEADER.search, headers))
    return "\n".join(f"{name}: {MASK if name in hidden else value}" for name, value in headers.items())
