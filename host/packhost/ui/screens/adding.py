"""Adding a server of the user's own, or an installed pack."""

from starlette.responses import Response

from packhost.config.layers import SANDBOX_KEY
from packhost.manage.adding import add_from_line
from packhost.ui.context import Context, Routes
from packhost.ui.forms import Field, read_form
from packhost.ui.operations import Operation
from packhost.ui.rendering import url

_FIELDS = [
    Field("name", description="It prefixes the server's tools, as in time_now.", required=True, title="Name"),
    Field(
        "line",
        description="A command such as uvx mcp-server-time, a web address, a Python script or an installed pack.",
        required=True,
        title="Command or address",
    ),
    Field("env", "pairs", "For a command or a script. Secrets are stored apart from the config.", title="Variables"),
    Field("headers", "pairs", "For a web address, such as Authorization.", title="Headers"),
    Field(SANDBOX_KEY, "switch", "You can grant it folders and hosts afterwards.", title="Confine it in a sandbox"),
    Field("force", "switch", "So that you can mend its settings afterwards.", title="Add it even if it does not start"),
]


async def show(context: Context) -> Response:
    pack = context.query.get("pack")
    fields = [field.holding(pack) if field.name in ("name", "line") else field for field in _FIELDS]
    return await context.render("add.html", fields=fields)


async def add(context: Context) -> Response:
    values = read_form(_FIELDS, context.form).values
    name, line, force = (values.pop(key) for key in ("name", "line", "force"))
    settings = {key: value for key, value in values.items() if value}
    (operation := Operation(f"Add {name}", "Start and add")).location = url("pack", name=name)
    return await context.start_in_thread(
        operation, lambda prompter: add_from_line(context.workspace.edit(), name, line, settings, prompter, force=force)
    )


ROUTES: Routes = {("GET", "add"): show, ("POST", "add"): add}
