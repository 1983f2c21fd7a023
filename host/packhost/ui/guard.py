"""Lets only the user's own browser reach the page.

The one-time link is swapped for a cookie, and neither is ever written to a file. A browser sends a cookie to every port
of its host, so the cookie is also tied to a random path, which no other server on localhost can know.
"""

import secrets
from functools import partial
from html import escape

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from packhost.addresses import PAGE_PATH
from packhost.manage.ancestry import is_a_tools_connection
from packhost.threads import run_in_thread

MAX_BODY_BYTES = 8 << 20
CSRF_HEADER = "x-csrf-token"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_NEW_LINK = "Run `packhost ui` in a terminal for a new link."


class Guard:
    def __init__(self, port: int) -> None:
        self._port = port
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._ticket: str | None = secrets.token_urlsafe()
        self._cookie_name, self._cookie = f"packhost-{secrets.token_hex(8)}", secrets.token_urlsafe()
        self.csrf_token = secrets.token_urlsafe()
        self.base = PAGE_PATH + secrets.token_urlsafe(16)
        """The path that every screen lies under."""
        self.link = f"http://{self._hosts[0]}{PAGE_PATH}?token={self._ticket}"
        self.users_own: set[int] = set()
        """The processes through which the user's browser was opened."""

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            responder = await self._answer_first(Request(scope)) or app
            await responder(scope, receive, partial(_with_headers, send))

        return guarded

    async def _answer_first(self, request: Request) -> Response | None:
        """Return a refusal or the answer to the link, or None for a request that may go on."""
        headers = request.headers
        if (host := headers.get("host")) not in self._hosts:
            return _refusal(403, "This page answers only at 127.0.0.1 and localhost.")
        own_origin, is_reading = f"http://{host}", request.method in ("GET", "HEAD")
        # Another port of this host is the same site, so SameSite alone would let its pages in.
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if is_foreign or headers.get("origin", own_origin if is_reading else None) != own_origin:
            return _refusal(403, "Another page cannot open this one. Paste the link into the address bar.")
        path = request.scope["raw_path"].decode("latin-1")
        if path == PAGE_PATH and request.method == "GET":
            return await self._swap(request)
        is_inside = _same(path[: len(self.base) + 1], f"{self.base}/")
        if not (is_inside and _same(request.cookies.get(self._cookie_name), self._cookie)):
            return _refusal(401, f"This browser has not been let in. {_NEW_LINK}")
        if is_reading:
            return None
        if not _same(headers.get(CSRF_HEADER), self.csrf_token):
            return _refusal(403, "This form did not come from the page. Reload it.")
        if not ((size := headers.get("content-length", "")).isdecimal() and int(size) <= MAX_BODY_BYTES):
            return _refusal(413, f"A form may hold at most {MAX_BODY_BYTES >> 20} MB.")
        return None

    async def _swap(self, request: Request) -> Response:
        def is_valid() -> bool:
            return _same(request.query_params.get("token"), self._ticket)

        # A browser may fetch a link while it is being typed, and then throw the answer away.
        if "sec-purpose" in request.headers or not request.client:
            return _refusal(403, "This link cannot be fetched ahead.")
        ports = request.client.port, self._port
        if is_valid() and await run_in_thread(is_a_tools_connection, ports, self.users_own):
            return _refusal(403, "A tool opened this link, but only the user may.")
        if not is_valid():  # Checked again, since another request may have used it meanwhile.
            return _refusal(401, f"This link is wrong, or has been used. {_NEW_LINK}")
        self._ticket = None
        response = RedirectResponse(f"{self.base}/", 303)
        response.set_cookie(self._cookie_name, self._cookie, path=f"{self.base}/", httponly=True, samesite="strict")
        return response


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(), secret.encode()))


def _refusal(status: int, message: str) -> Response:
    """Return a page that has no origin, so that no script which is run in it can speak for the real page."""
    page = f'<!doctype html><html lang="en"><meta name="color-scheme" content="light dark"><title>packhost</title><p>{escape(message)}'  # noqa: E501
    return HTMLResponse(page, status, {"Content-Security-Policy": f"{_POLICY}; sandbox"})


async def _with_headers(send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        headers = MutableHeaders(scope=message)
        for name, value in _HEADERS.items():
            headers.setdefault(name, value)
    await send(message)
