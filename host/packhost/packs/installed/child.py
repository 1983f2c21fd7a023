"""The confined child's end of an installed pack. It loads the plugin, and runs the calls that the host sends."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ServerEvent, event_to_notification

from packhost.calls import Answer, Call, Json, Question
from packhost.errors import NotFound, PackhostError, explain
from packhost.labels import Flow, Sending
from packhost.packs.installed.messages import Method, call_from_json, table_from_json
from packhost.packs.installed.source import InstalledSource
from packhost.packs.interface import Link, Lost
from packhost.plugins import Plugins
from packhost.protocol.pipes import open_pipes
from packhost.protocol.streams import LineStream, ServerStream
from packhost.protocol.upstream.connection import Connection, Transport
from packhost.session import Session
from packhost.standard_streams import Stdio


async def serve_pack(stdio: Stdio) -> int:
    async with open_pipes(stdio) as pipes:
        stream = _HostStream(*pipes)
        connection = Connection("host", Transport(stream, stream, stream.why_closed))
        pack = _Pack(connection)
        running = asyncio.create_task(pack.run())
        async with connection.running():
            await asyncio.wait([connection.lost])
        running.cancel()
        await asyncio.wait([running])
    return 0


class _HostStream(LineStream, ServerStream):
    async def why_closed(self) -> str:
        return "The host has closed the connection."


class _CallInHost(Flow):
    """The parts of a call that stay in the host. Notes on its flow go ahead of whatever else is sent."""

    def __init__(self, send: Callable[..., Awaitable[Json]]) -> None:
        self._send = send
        self._notes = defaultdict[str, list[str]](list)

    def note_untrusted(self, source: str = "") -> None:
        self._notes["untrusted"].append(source)

    def note_private(self) -> None:
        self._notes["private"] = []

    def note_links(self, urls: Iterable[str]) -> None:
        self._notes["links"] += urls

    async def send_notes(self) -> None:
        if notes := {kind: self._notes.pop(kind) for kind in list(self._notes)}:
            await self._send(Method.NOTE_FLOW, **notes)

    async def confirm(self, to: Iterable[str], sending: Sending = Sending.DATA, content: object = None) -> None:
        await self._request(Method.CONFIRM_FLOW, to=list(to), sending=sending.name, content=content)

    async def notify(self, method: str, params: Json | None) -> None:
        with suppress(MCPError, PackhostError):
            await self._request(Method.NOTIFY, method=method, params=params)

    async def ask(self, method: str, params: Json | None) -> Json:
        return dict(await self._request(Method.ASK, method=method, params=params))

    async def consent(self, _: Call, question: Question) -> Answer:
        return Answer(await self._request(Method.ASK_USER, question=asdict(question)))

    async def _request(self, request: Method, /, **params: object) -> Any:
        await self.send_notes()
        return (await self._send(request, **params)).get("answer")


class _Pack:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._session = connection, Session.of_this_process()
        self._start: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._link: asyncio.Future[Link] = asyncio.get_running_loop().create_future()
        self._leave_callbacks = defaultdict[str, dict[Callable[[], object], None]](dict)
        self._announcing: set[asyncio.Task[None]] = set()
        connection.on_request = self._answer

    async def run(self) -> None:
        """Hold the pack open, in one task as its lifespan needs, until cancelled."""
        start = await self._start
        async with AsyncExitStack() as stack:
            try:
                paths = list(map(Path, start["host_paths"]))
                source = InstalledSource(table_from_json(start["table"], self._session), Plugins(lambda: paths))
                self._link.set_result(await stack.enter_async_context(source.open_here(self._announce)))
            except (Exception, SystemExit) as error:
                self._link.set_exception(PackhostError(explain(error)))
            await asyncio.Event().wait()

    async def _answer(self, method: str, params: Json | None) -> Json:
        params = params or {}
        try:
            if method == Method.START:
                self._start.set_result(params)
            link = await asyncio.shield(self._link)
            if method == Method.DESCRIBE:
                return {"listing": (await link.describe()).as_json(), "warnings": list(link.warnings)}
            if method == Method.CALL:
                return {"result": await self._run_call(link, params["id"], params["call"])}
            if method == Method.LEAVE:
                for callback in list(self._leave_callbacks.pop(params["client"], ())):
                    if inspect.isawaitable(outcome := callback()):
                        await outcome
            return {}
        except MCPError:
            raise
        except Exception as error:
            return {"failure": explain(error), "not_found": isinstance(error, NotFound)}

    async def _run_call(self, link: Link, id: int, given: Json) -> Json:
        host = _CallInHost(partial(self._send, id=id))
        call = call_from_json(given, replace(self._session, leave_callbacks=self._leave_callbacks[given["client"]]))
        caller = replace(call.caller, notify=host.notify, ask=host.ask)
        try:
            return await link.request(replace(call, caller=caller, consent=host.consent, flow=host))
        finally:
            with suppress(MCPError, PackhostError):  # The host has given up on the call.
                await host.send_notes()

    def _announce(self, event: ServerEvent | Lost) -> None:
        async def send(notification: Json) -> None:
            with suppress(MCPError, PackhostError):
                await self._send(Method.ANNOUNCE, **notification)

        if not isinstance(event, Lost):
            notification = event_to_notification(event, {}).model_dump(mode="json", by_alias=True)
            self._announcing.add(task := asyncio.create_task(send(notification)))
            task.add_done_callback(self._announcing.discard)

    async def _send(self, request: Method, /, **params: object) -> Json:
        reply = await self._connection.request(request, params, {})
        if "failure" in reply:
            raise PackhostError(reply["failure"])
        return reply
