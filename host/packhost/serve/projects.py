"""Keeps each client's requests in that client's project."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from mcp.types.methods import INPUT_REQUIRED_METHODS

from packhost.calls import HOST_NAMESPACE, Caller, Json, failed_call
from packhost.config.values import mentions_project
from packhost.core.host import PROJECT_CHANGED, Host
from packhost.core.names import could_own
from packhost.errors import PackhostError
from packhost.projects import project_in_roots
from packhost.protocol.conversations import continues_conversation
from packhost.protocol.downstream import ClientState, Context, caller_of
from packhost.protocol.eras import takes_requests
from packhost.protocol.roots import CALL_TIMEOUT, LIST_TIMEOUT, declares_roots

MoveHost = Callable[[Path | None], Awaitable[None]]
"""A function that switches the whole host to a project's config."""


class Projects:
    def __init__(self, host: Host, move_host: MoveHost | None) -> None:
        """With `move_host`, the host follows its only client. Without, roots say only where relative paths start."""
        self._host, self._move_host = host, move_host
        self._start = host.config.session
        self._following: set[asyncio.Task[None]] = set()

    def follow(self, context: Context) -> None:
        """Ask the only client for its roots now, so that the host moves, and says so, without waiting for a call."""
        client, caller = context.lifespan_context, caller_of(context, in_call=False)

        async def move_when_answered(request: Awaitable[None]) -> None:
            await request
            await self._move(client)

        if self._move_host and declares_roots(caller) and (request := client.roots.request(caller)):
            self._following.add(task := asyncio.create_task(move_when_answered(request)))
            task.add_done_callback(self._following.discard)

    async def enter(self, context: Context, params: Json, caller: Caller) -> Json | None:
        """Put a client's session in its project before a request runs. Return a result to send in its place, if any."""
        client, is_call = context.lifespan_context, context.method in INPUT_REQUIRED_METHODS
        if not (declares_roots(caller) and (self._move_host or is_call)) or continues_conversation(params):
            return None
        if takes_requests(caller):
            self.follow(context)
            client.roots.request(caller)  # Over HTTP, only a call is sure to have a stream for the question.
            await client.roots.wait(CALL_TIMEOUT if is_call else LIST_TIMEOUT)
        elif not is_call or not self._may_depend_on_project(params):
            return None
        elif question := await client.roots.take_turn(params, stateless=not self._move_host):
            return question
        await self._move(client)
        if is_call and self._move_host and client.session.project != self._host.config.session.project:
            # Going on would work on the files of the project that the user has left.
            problem = self._host.broken_save or PROJECT_CHANGED
            if context.method != "tools/call":
                raise PackhostError(problem)
            return failed_call(client.session.secrets.mask(problem))
        return None

    async def _move(self, client: ClientState) -> None:
        if client.roots.answer is not client.answer_in_use:
            found = project_in_roots(client.roots.answer, self._start.environment, shares=bool(self._move_host))
            client.session = replace(client.session, project=found or self._start.project)
            client.answer_in_use = client.roots.answer
        if self._move_host:
            await self._move_host(client.session.project)

    def _may_depend_on_project(self, params: Json) -> bool:
        """Whether the project may matter to a call, and so is worth a round trip."""
        config, name, packs = self._host.config, params.get("name", ""), self._host.packs()
        if not self._move_host:
            # A mounted server asks for the roots itself, and a pack with no settings has been given no folders.
            packs = [pack for pack in packs if pack.source.in_process and pack.table.own_keys]
        elif config.is_named and not mentions_project(config.layers[0].tables):
            packs = [pack for pack in packs if pack.source.in_process]
        else:
            return True
        if "uri" in params:
            return bool(packs)
        packs += [self._host.pack(HOST_NAMESPACE)] if packs else []
        if entry := self._host.catalogue.find("tool", name) or self._host.catalogue.find("prompt", name):
            return any(pack.namespace == entry.namespace for pack in packs)
        return any(could_own(pack.namespace, name) if pack.table.prefix else not pack.listing for pack in packs)
