"""The link to an installed pack that runs in a confined child process.

The child holds the pack's `InstalledLink`, and the host passes it whole calls, each with its caller. So the pack works
as it does inside the host. What comes back is checked like a mounted server's answers.
"""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import event_from_wire
from pydantic import TypeAdapter

from packhost.calls import Call, Json, Question
from packhost.config.tables import PackTable
from packhost.environment import child_environment
from packhost.errors import NotFound, PackhostError
from packhost.labels import Sending
from packhost.packs.confinement import Confinement
from packhost.packs.installed.messages import Method, call_as_json, table_as_json
from packhost.packs.interface import Announce, Link, Listing, Lost
from packhost.packs.mounted.child import StderrTail, spawn
from packhost.packs.mounted.settings import CommandSettings
from packhost.plugins import Plugins, hosts_code
from packhost.protocol.definitions import LISTS, usable
from packhost.protocol.upstream.connection import Connection, Failure
from packhost.sandbox import Sandbox
from packhost.threads import run_in_thread


@asynccontextmanager
async def open_confined(
    table: PackTable, plugins: Plugins, sandbox: Sandbox, announce: Announce, stderr: StderrTail
) -> AsyncIterator[Link]:
    def prepare() -> tuple[Json, list[Path]]:
        start = {"table": table_as_json(table), "host_paths": list(map(str, plugins.mount(table).host_paths()))}
        return start, [*hosts_code(), *plugins.code_of(table.use)]

    (start, code), confinement = await run_in_thread(prepare), Confinement(sandbox, announce)
    env = child_environment(table.origin.session, also=("PYTHONPATH", "PYTHONUSERBASE", "LANG", "LC_ALL", "TZ"))
    # Not in the host's folder, which would exist there and look empty even if it is not granted.
    command = CommandSettings(command=sys.executable, args=["-P", "-m", __package__], env=env, cwd=Path("/"))
    async with spawn(command, table.origin, stderr, confinement, code) as transport:
        connection = Connection(table.namespace, transport)
        link = _ConfinedLink(connection, confinement, announce, is_bundled=plugins.is_bundled(table.use))
        async with connection.running():
            try:
                await link.send(Method.START, start)
            except PackhostError as error:
                reason = error.reason if isinstance(error, Failure) else str(error)
                raise PackhostError(confinement.explain(reason)) from None
            connection.on_lost = lambda reason: announce(Lost(reason))
            try:
                yield link
            finally:
                connection.on_lost = lambda reason: None


class _ConfinedLink(Link):
    def __init__(
        self, connection: Connection, confinement: Confinement, announce: Announce, *, is_bundled: bool
    ) -> None:
        self._connection, self._confinement, self._announce = connection, confinement, announce
        self._is_bundled = is_bundled
        self._calls: dict[int, Call] = {}
        self._ids = count(1)
        self._callers: set[str] = set()
        connection.on_request = self._answer

    async def describe(self) -> Listing:
        described = await self.send(Method.DESCRIBE, {})
        listing = TypeAdapter(Listing).validate_python(described["listing"])
        self.warnings = warnings = list(map(str, described["warnings"]))
        if self._is_bundled:
            return listing
        lists: Json = {name: usable(name, items, warnings) for name in LISTS if (items := getattr(listing, name))}
        return replace(listing, **lists)

    async def request(self, call: Call) -> Json:
        return await self._confinement(call, self._forward)

    async def answer_probe(self) -> None:
        with suppress(MCPError, PackhostError):
            await self.send("ping", {})

    async def send(self, method: str, params: Json) -> Json:
        reply = await self._connection.request(method, params, {})
        if "failure" in reply:
            raise (NotFound if reply.get("not_found") else PackhostError)(str(reply["failure"]))
        return reply

    async def _forward(self, call: Call) -> Json:
        if (client := call.caller.id) not in self._callers and call.caller.session.leave_callbacks is not None:
            self._callers.add(client)
            call.caller.on_leave_weakly(self._report_leaving, client)
        self._calls[id := next(self._ids)] = call
        try:
            return dict((await self.send(Method.CALL, {"id": id, "call": call_as_json(call)}))["result"])
        finally:
            del self._calls[id]

    async def _report_leaving(self, client: str) -> None:
        self._callers.discard(client)
        with suppress(MCPError, PackhostError):
            await self.send(Method.LEAVE, {"client": client})

    async def _answer(self, method: str, params: Json | None) -> Json:
        params = params or {}
        if method == Method.ANNOUNCE:
            if event := event_from_wire(params["method"], params.get("params")):
                self._announce(event)
            return {}
        try:
            if not (call := self._calls.get(params["id"])):
                raise PackhostError("The call has ended, so its client can no longer be reached.")
            return {"answer": await _act_for(call, method, params)}
        except PackhostError as error:
            return {"failure": str(error)}


async def _act_for(call: Call, method: str, params: Json) -> object:
    """Do what the pack has asked of its `Call`."""
    match method:
        case Method.ASK:
            return await call.caller.ask(params["method"], params["params"])
        case Method.ASK_USER:
            return (await call.ask_user(TypeAdapter(Question).validate_python(params["question"]))).value
        case Method.NOTIFY:
            await call.caller.notify(params["method"], params["params"])
        case Method.CONFIRM_FLOW:
            await call.flow.confirm(params["to"], Sending[params["sending"]], params["content"])
        case Method.NOTE_FLOW:
            for source in params.get("untrusted", ()):
                call.flow.note_untrusted(source)
            if "private" in params:
                call.flow.note_private()
            call.flow.note_links(params.get("links", ()))
    return None
