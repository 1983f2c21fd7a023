"""The JSON-RPC connection to one mounted server, which turns each transport failure into a readable error.

The SDK's dispatcher does the JSON-RPC. Its typed client is not used, since that drops the fields it does not know,
fails a whole list for one odd item, and replaces the caller's capabilities with its own.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.types import INVALID_REQUEST, METHOD_NOT_FOUND, ErrorData

from packhost.calls import Json
from packhost.errors import NotSent, PackhostError, explain
from packhost.protocol.streams import UNREADABLE, poll_until
from packhost.sdk.clients import PerRequestError

DRAIN_TIMEOUT = 0.5
MAX_DETAIL = 1000
OUTSIDE_SESSION = {MCP_SESSION_ID: ""}
"""Headers that ask an HTTP transport to send a request without the connection's session."""


@dataclass(frozen=True)
class Transport:
    incoming: Any
    outgoing: Any
    """Both are streams of `SessionMessage`, as the SDK's dispatcher takes them."""
    why_closed: Callable[[], Awaitable[str]]
    """A function that gives the reason, once `incoming` has ended."""
    has_separate_exchanges: bool = False
    """Whether one request can break while the others go on, as over HTTP."""


class HttpRefusal(PerRequestError):
    """An error status in answer to a message. The SDK would not say which status it was."""

    def __init__(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        self.error: ErrorData | None = None
        """The JSON-RPC error in the body, if there is one."""
        self.names_request = False
        """Whether that error bears the request's id, which shows that the server got as far as reading it."""
        with suppress(ValueError):
            match response.json():
                case {"jsonrpc": _, "error": error} as body:
                    self.error = ErrorData.model_validate(error)
                    self.names_request = isinstance(body.get("id"), int)  # Ours are numbers; placeholders are not.
        # Only these bodies are about the request. Others may repeat the URL, and so a key.
        explains = self.status in (400, 422) and "html" not in response.headers.get("content-type", "")
        detail = self.error.message if self.error else response.text if explains else ""
        shown = detail if len(detail) < MAX_DETAIL else ""
        super().__init__(f"It answered HTTP {self.status} {response.reason_phrase}. {shown}".strip())


class NotDelivered(PerRequestError):
    """The server cannot be reached, and so has not run the request."""


class Failure(PackhostError):
    """A request that the server did not answer."""

    def __init__(self, namespace: str, reason: str, about_the_call: str = "") -> None:
        super().__init__(f'The pack "{namespace}" failed. {reason}{about_the_call}')
        self.reason = reason

    @property
    def wants_login(self) -> bool:
        return _asks_for_login(self.__cause__) or getattr(self.__cause__, "status", 0) == 401


MAY_HAVE_RUN = "\nThe call was not sent again, since it may have run."


class Unsent(Failure, NotSent):
    """A request that failed before it reached the server, and so may be sent again."""


class Connection:
    def __init__(self, namespace: str, transport: Transport) -> None:
        self.namespace = namespace
        self.on_request: Callable[[str, Json | None], Awaitable[Json]] = _refuse
        self.on_notification: Callable[[str, Json], None] = lambda method, params: None
        self.on_lost: Callable[[str], None] = lambda reason: None
        self.lost: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._transport = transport
        self._dispatcher: JSONRPCDispatcher[Any] = JSONRPCDispatcher(transport.incoming, transport.outgoing)
        # Far from the ids of a server's own requests, so that its echo of an answer to one is never taken for ours.
        self._ids = count(1_000_000)
        self._pending, self._is_closed = 0, False
        self.on_refusal: Callable[[HttpRefusal], Awaitable[None]] = _ignore

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        started = _Started()
        reading = asyncio.create_task(self._read(started))
        try:
            await started.wait()
            yield
            # Other requests on a lost session are about to learn that they did not run, and can then be sent again.
            await poll_until(lambda: not (self.lost.done() and self._pending), DRAIN_TIMEOUT)
        finally:
            self.mark_lost("The connection was closed.")
            reading.cancel()
            await asyncio.wait([reading])

    async def request(self, method: str, params: Json | None, options: CallOptions) -> Json:
        if self._is_closed:
            raise Unsent(self.namespace, await asyncio.shield(self.lost))
        self._pending += 1
        try:
            return await self._dispatcher.send_raw_request(method, params, {**options, "request_id": next(self._ids)})
        except PerRequestError as error:
            if isinstance(error, HttpRefusal):
                await self.on_refusal(error)
            raise self._refused(error) from error
        except ConnectionClosedError as error:
            raise await self._broken(error) from None
        except MCPError as error:
            if error.data == UNREADABLE:
                raise Failure(self.namespace, f"Its answer cannot be read. {error}") from None
            raise
        finally:
            self._pending -= 1

    async def notify(self, method: str, options: CallOptions) -> None:
        await self._dispatcher.notify(method, None, options)

    def _refused(self, error: PerRequestError) -> Failure | MCPError:
        login = f"Run `packhost login {self.namespace}`"
        match error:
            case NotDelivered():
                return Unsent(self.namespace, self.mark_lost(str(error)))
            case _ if _asks_for_login(error):
                return Failure(
                    self.namespace, self.mark_lost(f"Its login has expired or is not enough. {error}. {login}.")
                )
            case HttpRefusal(status=401):
                return Failure(self.namespace, self.mark_lost(f"{error} {login}, or check its headers."))
            case HttpRefusal(error=ErrorData() as answer) if error.status != 403 and not self.lost.done():
                return MCPError(answer.code, answer.message, answer.data)
            case _:
                return Failure(self.namespace, str(error))

    async def _broken(self, error: ConnectionClosedError) -> Failure:
        if self._transport.has_separate_exchanges and not self._is_closed:
            reason = explain(error.__cause__) if error.__cause__ else error.message
        else:
            await asyncio.wait([self.lost], timeout=1)
            reason = self.mark_lost("It no longer reads its input.")
        return Failure(self.namespace, reason, MAY_HAVE_RUN)

    async def _read(self, started: "_Started") -> None:
        try:
            await self._dispatcher.run(self._answer, _ignore, self._on_notification, task_status=started)
        finally:
            self._is_closed = True
            started.set()
        self.mark_lost(await self._transport.why_closed())

    def mark_lost(self, reason: str) -> str:
        """Mark the connection as lost, and return the reason. Only the first reason given is kept."""
        if not self.lost.done():
            self.lost.set_result(reason)
            self.on_lost(reason)
        return self.lost.result()

    async def _answer(self, _: object, method: str, params: Mapping[str, Any] | None) -> Json:
        try:
            return {} if method == "ping" else await self.on_request(method, None if params is None else dict(params))
        except PackhostError as error:
            raise MCPError(INVALID_REQUEST, str(error)) from None

    def _on_notification(self, method: str, params: Mapping[str, Any] | None) -> bool:
        # Here and not in a task, so that notifications keep their order among themselves and with results.
        if method != "notifications/cancelled":
            self.on_notification(method, dict(params or {}))
        return True


class _Started(asyncio.Event):
    def started(self, value: None = None) -> None:
        self.set()


def _asks_for_login(error: BaseException | None) -> bool:
    # Imported here, since it loads a cryptography library that most hosts never need.
    from mcp.client.oauth import AuthorizationRequiredError

    return isinstance(error, AuthorizationRequiredError)


async def _refuse(method: str, params: Json | None) -> Json:
    raise MCPError(METHOD_NOT_FOUND, f"{method} is not expected here.")


async def _ignore(*_: object) -> None:
    return None
