"""The context of one request, through which a screen renders itself or starts an operation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import QueryParams
from starlette.responses import HTMLResponse, JSONResponse, Response

from packhost.core.host import Host
from packhost.errors import NotFound
from packhost.manage.trusting import untrusted_file
from packhost.state import approvals
from packhost.threads import run_in_thread
from packhost.ui.operations import Operation, Work, field_errors
from packhost.ui.rendering import url
from packhost.ui.services import Services
from packhost.ui.workspace import Workspace

QUICK = 0.6
"""Seconds within which an operation that asks nothing must end, to be done without a dialog."""


@dataclass(frozen=True)
class Context:
    services: Services
    workspace: Workspace
    query: QueryParams
    form: QueryParams

    @property
    def host(self) -> Host:
        return self.workspace.host

    def require(self, name: str) -> str:
        if name not in self.query:
            raise NotFound("There is nothing at this address.")
        return self.query[name]

    def number(self, name: str) -> int:
        return int(text) if (text := self.query.get(name, "")[:15]).isdecimal() else 0

    async def render(self, template: str, /, status: int = 200, **values: object) -> Response:
        """Render a screen inside the frame that all share."""
        config = self.workspace.config
        frame = {
            "workspace": self.workspace,
            "projects": self.services.projects,
            "waiting": await run_in_thread(approvals.waiting),
            "untrusted": config and untrusted_file(config),
            "unfinished": self.services.operations.unfinished(),
            "query": self.query,
        }
        return HTMLResponse(self.services.templates.render(template, **frame | values), status)

    async def start(self, operation: Operation, work: Work) -> Response:
        async def work_and_catch_up(operation: Operation) -> object:
            try:
                return await work(operation)
            finally:
                await self.workspace.catch_up()

        operation.workspace = self.workspace.id
        if pack := self.query.get("name"):
            operation.secret_keys = partial(self.workspace.secret_keys, pack)
        self.services.operations.add(operation)
        operation.start(work_and_catch_up)
        await operation.settled(QUICK)
        return self.report(operation)

    async def start_in_thread(self, operation: Operation, work: Callable[[Operation], object]) -> Response:
        return await self.start(operation, lambda operation: run_in_thread(work, operation))

    def report(self, operation: Operation) -> Response:
        """Return the state of an operation, in the form that the script follows."""
        is_leaving = operation.location and operation.outcome == "done"
        return self.reply(
            url=url("operation", id=operation.id),
            version=operation.version,
            outcome=operation.outcome,
            location=f"../{operation.workspace}/{operation.location}" if is_leaving else None,
            errors=field_errors(operation.error),
            html=self.services.templates.render("operation.html", operation=operation),
        )

    def reply(self, status: int = 200, **values: object) -> Response:
        if "errors" in values:
            values["errors"] = self.workspace.session.secrets.mask_json(values["errors"])
        return JSONResponse(values, status)


Handler = Callable[[Context], Awaitable[Response]]
Routes = dict[tuple[str, str], Handler]
"""The handler for each method and screen."""
