"""The SDK server in front of the host. The SDK owns the protocol; this hands each method to the host."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import Method
from mcp.server import NotificationOptions, Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.models import InitializationOptions
from mcp.shared.exceptions import MCPError
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    SERVER_INFO_META_KEY,
    NotificationParams,
    RequestParams,
    Result,
    SubscriptionsListenRequestParams,
)
from mcp.types.methods import INPUT_REQUIRED_METHODS, validate_client_request

from packhost.apps import APPS_EXTENSION
from packhost.bulk import is_large
from packhost.calls import Caller, Json
from packhost.core import lists
from packhost.core.host import Host
from packhost.core.instructions import instructions
from packhost.errors import NotFound, PackhostError, Unavailable
from packhost.protocol.conversations import Conversations, Handler, continues_conversation
from packhost.protocol.downstream import ClientState, Context, caller_of, client_over_http, connected_client, sendable
from packhost.protocol.eras import OPENING_METHODS, TASKS_EXTENSION, is_asked_through_results, result_for
from packhost.protocol.sizes import fit_error, fit_result
from packhost.serve import tasks
from packhost.serve.load import Load
from packhost.serve.projects import MoveHost, Projects
from packhost.serve.subscriptions import Subscriptions
from packhost.threads import run_in_thread


class HostServer(Server[ClientState]):
    def __init__(self, host: Host, shared: Load | None = None, move_host: MoveHost | None = None) -> None:
        """Register the handlers. `shared` is for many clients; without it, packs are introduced to the only one."""
        super().__init__(
            "packhost",
            version=version("packhost"),
            lifespan=lambda _: connected_client(host.config.session),
            get_tool_input_schema=self._input_schema,
        )
        self._host, self._shared, self._projects = host, shared, Projects(host, move_host)
        self._conversations, self._tasks, self._subscriptions = Conversations(), tasks.Tasks(host), Subscriptions(host)
        self._stamp = {SERVER_INFO_META_KEY: self.server_info_stamp}
        self._handlers: dict[str, Handler] = {
            "tools/list": partial(lists.list_tools, host),
            "tools/call": host.call_tool,
            "prompts/list": partial(lists.list_prompts, host),
            "prompts/get": host.get_prompt,
            "resources/list": partial(lists.list_resources, host),
            "resources/templates/list": partial(lists.list_templates, host),
            "resources/read": host.read_resource,
            "completion/complete": host.complete,
            "tasks/get": self._tasks.get,
            "tasks/update": self._tasks.update,
            "tasks/cancel": self._tasks.cancel,
        }
        # In place of the SDK's tracing, which costs time even with nowhere to send a span.
        self.middleware[:] = [self._receive]
        # `_receive` takes these first. The SDK needs to know of them for capabilities and for checking headers.
        for method in self._handlers:
            if method.startswith("tasks/"):
                self.add_method(Method(method, tasks.TaskParams, Result, name_param="taskId"), _not_introduced)
            else:
                self.add_request_handler(method, RequestParams, _not_introduced)
        self.extensions[TASKS_EXTENSION] = {}
        self.extensions[APPS_EXTENSION] = {}
        self.add_request_handler("logging/setLevel", RequestParams, _set_log_level)
        self.add_request_handler("resources/subscribe", RequestParams, self._subscriptions.subscribe)
        self.add_request_handler("resources/unsubscribe", RequestParams, self._subscriptions.unsubscribe)
        self.add_request_handler("subscriptions/listen", SubscriptionsListenRequestParams, self._subscriptions.listen)
        self.add_notification_handler("notifications/initialized", NotificationParams, self._on_initialized)
        self.add_notification_handler("notifications/roots/list_changed", NotificationParams, self._on_roots_changed)

    @property
    def awaits_answers(self) -> bool:
        return len(self._conversations) > 0

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        options = super().create_initialization_options(NotificationOptions(True, True, True))
        options.capabilities.extensions = None  # The Tasks extension came with 2026-07-28.
        return options

    async def _receive(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Handle every incoming message. Results bypass the SDK's models, which drop unknown fields."""
        if ctx.request is not None:
            ctx.lifespan_context = await client_over_http(self._host.config.session, ctx)
        client, introduced = ctx.lifespan_context, ctx.session.client_capabilities is not None
        if introduced:
            self._note_client(ctx)
        if ctx.method == "notifications/roots/list_changed":
            client.roots.changed()  # At once, since a call may be right behind it.
        try:
            if introduced and ctx.method in self._handlers and ctx.request_id is not None:
                if not self._shared:
                    return await self._answer(ctx)
                if self._shared.draining and not _follows_up(ctx):
                    raise PackhostError("This host is shutting down. The call did not run; send it again.")
                with self._shared.carrying():
                    return await self._answer(ctx)
            result = await call_next(ctx)
        except (PackhostError, MCPError) as error:
            raise fit_error(_protocol_error(error, ctx)) from None
        if ctx.method in OPENING_METHODS and isinstance(result, dict):
            text = instructions(self._host, client.grant)
            return result | {"instructions": sendable(text)} if text else result
        return result

    def _note_client(self, context: Context) -> None:
        client, hello = context.lifespan_context, context.session.client_params
        self._host.clients.note(client, hello.client_info if hello else None)
        if not self._shared and client.is_newly_introduced(context):
            self._host.introduce(caller_of(context, in_call=False))

    async def _answer(self, context: Context) -> Json:
        method, params = context.method, dict(context.params or {})
        if method.startswith("tasks/"):
            tasks.TaskParams.model_validate(params)
        else:
            validate_client_request(method, context.protocol_version, params)
        caller, handler = caller_of(context, in_call=True), self._handlers[method]
        if early_result := await self._projects.enter(context, params, caller):
            return self._adapted(early_result, method, caller)
        if caller.session is not context.lifespan_context.session:
            caller = replace(caller, session=context.lifespan_context.session)
        if method in INPUT_REQUIRED_METHODS:
            params.pop("task", None)  # The form of tasks from 2025-11-25, which the host does not offer.
            if method == "tools/call" and not continues_conversation(params) and self._tasks.applies_to(params, caller):
                handler = self._tasks.call_tool
            elif is_asked_through_results(caller):
                handler = partial(self._conversations.take_turn, handler)
        result = await handler(params, caller)
        if is_large(result):  # No other can be too large to send.
            return await run_in_thread(lambda: self._adapted(fit_result(method, result), method, caller))
        return self._adapted(result, method, caller)

    def _adapted(self, result: Json, method: str, caller: Caller) -> Json:
        result = result_for(caller, method, result, self._stamp)
        return sendable(result) if self._shared else result

    def _input_schema(self, tool: str) -> Json | None:
        entry = self._host.catalogue.tools.entries.get(tool)
        return entry.definition["inputSchema"] if entry else None

    async def _on_initialized(self, context: Context, _: NotificationParams) -> None:
        self._projects.follow(context)
        self._host.start_unlisted()
        await self._subscriptions.forward_events(context)

    async def _on_roots_changed(self, context: Context, _: NotificationParams) -> None:
        self._projects.follow(context)
        for pack in () if self._shared else self._host.packs():
            if pack.link:
                pack.link.roots_changed()


def _protocol_error(error: PackhostError | MCPError, context: Context) -> MCPError:
    if isinstance(error, NotFound | Unavailable):
        data = {"uri": context.params["uri"]} if context.params and "uri" in context.params else None
        return MCPError(INVALID_PARAMS, str(error), data)
    return error if isinstance(error, MCPError) else MCPError(INTERNAL_ERROR, str(error))


def _follows_up(context: Context) -> bool:
    """Whether a request continues a call that has already begun, rather than starting one."""
    match params := dict(context.params or {}):
        case {"name": "host_job" | "host_more", "arguments": {"id": str()}} if context.method == "tools/call":
            return True
    return context.method.startswith("tasks/") or continues_conversation(params)


async def _not_introduced(context: Context, _: object) -> Any:
    raise MCPError(INVALID_PARAMS, "The client has not declared its capabilities.")


async def _set_log_level(context: Context, _: RequestParams) -> None:
    context.lifespan_context.log_level = (context.params or {})["level"]
