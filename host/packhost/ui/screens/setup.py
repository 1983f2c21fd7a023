"""The first run: folders, a vault and the clients on this machine. And choosing a project."""

from starlette.responses import Response

from packhost.manage.clients.table import CLIENTS
from packhost.manage.config_file import ConfigEdit
from packhost.manage.first_run import FoundClient, chosen_folders, find_clients, plan_folders
from packhost.manage.importing import plan_import
from packhost.manage.installing import find_target, plan_install
from packhost.manage.trusting import plan_trust
from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes
from packhost.ui.forms import Field, read_form
from packhost.ui.operations import Operation, Output
from packhost.ui.services import USER
from packhost.ui.workspace import Workspace

_ROOTS = Field(
    "roots",
    "lines",
    "Your AI can read and change files in these, and in the project that its client has open. One to a line.",
    is_path=True,
    title="Folders",
)
_VAULT = Field(
    "vault",
    description="A folder of Markdown notes, such as an Obsidian vault. If this is empty, packhost keeps its own.",
    is_path=True,
    title="Notes vault",
)
_PROJECT = Field(
    "folder", description="The folder that you open in your client.", required=True, is_path=True, title="Folder"
)


async def show(context: Context) -> Response:
    users = await context.services.workspace(USER)
    edit = await run_in_thread(users.edit)
    clients = await run_in_thread(lambda: list(find_clients(users.session)))
    is_first_run = edit.document.content is None
    return await context.render("setup.html", fields=_fields(edit), clients=clients, is_first_run=is_first_run)


async def save(context: Context) -> Response:
    users = await context.services.workspace(USER)

    def work(operation: Operation) -> bool:
        edit = users.edit()
        changes = read_form(_fields(edit), context.form).changes
        if edit.document.content is None:
            operation.show(*plan_folders(edit, {"roots": None} | changes).apply())
        elif changes:
            if not operation.confirm("Change your folders?", (plan := plan_folders(edit, changes)).diff()):
                return False
            operation.show(*plan.apply(), f"Saved in {edit.document.file}.")
        before = list(find_clients(users.session))
        for client in before:
            _connect(users, client, context, operation)
        changed = [client.title for client in find_clients(users.session) if client not in before]
        operation.show("packhost is set up." + f" Restart {' and '.join(changed)} to start using it." * bool(changed))
        operation.location = "packs"
        return True

    return await context.start_in_thread(Operation("Set up packhost", "Go on"), work)


async def ask_for_project(context: Context) -> Response:
    return await context.render("project.html", fields=[_PROJECT])


async def open_project(context: Context) -> Response:
    folder = read_form([_PROJECT], context.form).values["folder"]
    return context.reply(location=f"../{await run_in_thread(context.services.add_project, folder)}/packs")


async def trust(context: Context) -> Response:
    def work(operation: Operation) -> bool:
        plan = plan_trust(context.workspace.session)
        operation.add(Output("code", plan.text))
        return plan.offer(operation)

    return await context.start_in_thread(Operation("Trust this project's config", "Trust it"), work)


def _fields(edit: ConfigEdit) -> list[Field]:
    chosen = chosen_folders(edit)
    return [field.holding(chosen[field.name]) for field in (_ROOTS, _VAULT)]


def _connect(users: Workspace, client: FoundClient, context: Context, operation: Operation) -> None:
    session, named = users.session, users.named
    if client.name in context.form.getlist("import"):
        operation.title = f"Import the servers of {client.title}"
        plan_import(session, client.name, named).offer(operation)
    if client.name in context.form.getlist("connect"):
        operation.title = f"Connect {client.title}"
        # An import that has moved any server has written the entry too.
        if (plan := plan_install(find_target(session, CLIENTS[client.name], client.file, named))).edit:
            plan.offer(operation, "Write this entry?")
    operation.title = "Set up packhost"


ROUTES: Routes = {
    ("GET", "setup"): show,
    ("POST", "setup"): save,
    ("GET", "project"): ask_for_project,
    ("POST", "project"): open_project,
    ("POST", "trust"): trust,
}
