"""The page's Starlette app. Every screen of a workspace is at BASE/WORKSPACE/SCREEN."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from packhost.errors import NotFound, PackhostError, explain
from packhost.ui.context import Context, Routes
from packhost.ui.operations import field_errors
from packhost.ui.screens import activity, adding, approvals, dialogs, pack, packs, setup, store, tools
from packhost.ui.services import USER, Services

ROUTES: Routes = {
    route: handler
    for module in (activity, adding, approvals, dialogs, pack, packs, setup, store, tools)
    for route, handler in module.ROUTES.items()
}


def build_app(services: Services, base: str) -> Starlette:
    async def enter(request: Request) -> Response:
        workspace = await services.workspace(services.first_id)
        is_first_run = workspace.config and not workspace.config.files and workspace.id == USER
        return RedirectResponse(f"{workspace.id}/{'setup' if is_first_run else 'packs'}", 303)

    async def dispatch(request: Request) -> Response:
        id, screen = request.path_params["workspace"], request.path_params["screen"]
        is_known = id == USER or id in services.projects
        workspace = await services.workspace(id if is_known else USER)
        context = Context(services, workspace, request.query_params, QueryParams(await request.body()))
        try:
            if not (is_known and (handler := ROUTES.get((request.method, screen)))):
                raise NotFound("There is nothing at this address.")
            return await handler(context)
        except (PackhostError, OSError) as error:
            status = 404 if isinstance(error, NotFound) else 409
            if request.method == "GET":
                return await context.render("error.html", status, problem=explain(error))
            return context.reply(status, errors=field_errors(error) or {"": explain(error)})

    routes = [
        Route("/", enter),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/{workspace}/{screen}", dispatch, methods=["GET", "POST"]),
    ]
    services.templates.compile_all()
    return Starlette(routes=[Mount(base, routes=routes)])
