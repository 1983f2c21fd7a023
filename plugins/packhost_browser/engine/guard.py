"""Enforces the origin rules on every request that the browser makes.

Playwright's own routing misses redirects and workers, so requests are stopped in the browser process instead.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Error, WebSocketRoute

from packhost import Json
from packhost.addresses import is_metadata
from packhost_browser.rules import OriginRules

LOOKUP_TIMEOUT = 2.0


async def guard_requests(browser: Browser, rules: OriginRules) -> None:
    devtools = await browser.new_browser_cdp_session()

    async def judge(event: Json) -> None:
        url, request = event["request"]["url"], {"requestId": event["requestId"]}
        is_page = event["resourceType"] == "Document"
        is_internal = not is_page and url.startswith(("chrome", "devtools:"))  # Such as the PDF viewer's parts.
        is_refused = not is_internal and (rules.objection(url) or (is_page and await _leads_to_metadata(url)))
        with suppress(Error):  # The page gave the request up meanwhile.
            if is_refused:
                await devtools.send("Fetch.failRequest", request | {"errorReason": "BlockedByClient"})
            else:
                await devtools.send("Fetch.continueRequest", request)

    devtools.on("Fetch.requestPaused", judge)
    patterns = [{"resourceType": "Document"}, *({"urlPattern": glob} for glob in rules.suspects())]
    await devtools.send("Fetch.enable", {"patterns": patterns})


async def allow_certificates(browser: Browser, origins: list[str], note_refusal: Callable[[str], None]) -> None:
    """Accept an untrusted certificate from these origins only. Playwright's own option would accept any site's."""
    if not origins:
        return
    devtools, allowed = await browser.new_browser_cdp_session(), OriginRules(origins)

    async def judge(event: Json) -> None:
        is_refused = allowed.objection(event["requestURL"].replace("wss:", "https:", 1))
        if is_refused:
            note_refusal(event["requestURL"])
        answer = {"eventId": event["eventId"], "action": "cancel" if is_refused else "continue"}
        with suppress(Error):  # The page gave the request up meanwhile.
            await devtools.send("Security.handleCertificateError", answer)

    devtools.on("Security.certificateError", judge)
    await devtools.send("Security.enable")
    await devtools.send("Security.setOverrideCertificateErrors", {"override": True})


async def guard_websockets(context: BrowserContext, rules: OriginRules) -> None:
    async def refuse(route: WebSocketRoute) -> None:
        await route.close(code=1008, reason="Refused by the browser's origin rules")

    # Only on request, as Playwright does it by replacing the page's WebSocket class.
    if rules.limit_origins:
        await context.route_web_socket(lambda url: bool(rules.objection(url.replace("ws", "http", 1))), refuse)


async def _leads_to_metadata(url: str) -> bool:
    # A name that does not resolve here is for the browser, or its proxy, to find or to fail on.
    with suppress(OSError, UnicodeError):
        async with asyncio.timeout(LOOKUP_TIMEOUT):
            found = await asyncio.get_running_loop().getaddrinfo(urlsplit(url).hostname, None, type=socket.SOCK_STREAM)
            return any(is_metadata(str(address[0])) for *_, address in found)
    return False
