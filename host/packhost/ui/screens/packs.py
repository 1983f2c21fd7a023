"""The list of packs, and what can be done to a whole pack."""

from starlette.responses import Response

from packhost.calls import Json
from packhost.errors import PackhostError
from packhost.manage.hosts import require_enabled, restart_pack
from packhost.manage.locking import plan_acceptance
from packhost.manage.logins import sign_in, sign_out
from packhost.manage.overview import summarize_packs
from packhost.manage.switching import plan_switch_in, remove_packs
from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes
from packhost.ui.operations import Operation, Output


async def show(context: Context) -> Response:
    host, statuses = context.host, context.services.statuses()
    packs = list(summarize_packs(host, statuses).values())
    wanted = context.query.get("q", "").strip().casefold()
    project = host.config.session.project
    clients = context.services.clients().values()
    return await context.render(
        "packs.html",
        packs=packs,
        shown=[pack for pack in packs if wanted in f"{pack.name} {pack.source} {pack.state}".casefold()],
        clients=[
            client["name"] or "A client" for client in clients if not project or client["project"] == str(project)
        ],
        is_searched=host.is_searched(),
        clashes=host.catalogue.clashes,
    )


async def switch(context: Context) -> Response:
    name, enabled = context.require("name"), context.require("to") == "on"

    def work(operation: Operation) -> None:
        plan = plan_switch_in(context.workspace.edit(), [name], enabled=enabled)
        operation.show(f"{name} is {'on' if enabled else 'off'}.", *plan.apply())

    return await context.start_in_thread(Operation(f"Switch {name} {context.query['to']}", "Switch"), work)


async def restart(context: Context) -> Response:
    require_enabled(context.host.config, name := context.require("name"))

    async def work(operation: Operation) -> None:
        operation.progress(f"Restarting {name}...")
        await _restart_everywhere(context, name)
        operation.show(f"Restarted {name}.")

    return await context.start(Operation(f"Restart {name}", "Restart"), work)


async def remove(context: Context) -> Response:
    name = context.require("name")
    (operation := Operation(f"Remove {name}", "Remove", is_destructive=True)).location = "packs"
    return await context.start_in_thread(operation, lambda each: remove_packs(context.workspace.edit(), [name], each))


async def log_in(context: Context) -> Response:
    name = context.require("name")

    async def work(operation: Operation) -> None:
        async def offer(link: str) -> None:
            if not link.lower().startswith(("https://", "http://")):
                raise PackhostError("The server's sign-in page is not a web address.")
            operation.add(Output("link", link))
            operation.progress("Waiting for you to sign in...")

        told = await sign_in(context.host, name, offer)
        operation.outputs = []
        await _restart_everywhere(context, name)
        operation.show(told)

    return await context.start(Operation(f"Sign in to {name}", "Sign in", can_stop=True), work)


async def log_out(context: Context) -> Response:
    name = context.require("name")

    async def work(operation: Operation) -> bool:
        if not await operation.ask(f"Revoke and forget your login to {name}?", (), lambda _: True):
            return False
        operation.show(await sign_out(context.host, name))
        await run_in_thread(restart_pack, context.host.config, name)
        return True

    return await context.start(Operation(f"Sign out of {name}", "Sign out", is_destructive=True), work)


async def review(context: Context) -> Response:
    require_enabled(config := context.host.config, name := context.require("name"))

    def work(operation: Operation) -> bool:
        plan = plan_acceptance(config, name, operation.progress)
        if plan.new != plan.old and not operation.confirm("Let models see and use these definitions?", plan.diff()):
            return False
        operation.show(*plan.apply())
        return True

    return await context.start_in_thread(Operation(f"Review the changes to {name}", "Accept"), work)


async def _restart_everywhere(context: Context, name: str) -> None:
    outcomes: list[Json] = await run_in_thread(restart_pack, context.host.config, name)
    await context.services.ask_hosts()
    if problems := dict.fromkeys(outcome["problem"] for outcome in outcomes if outcome["problem"]):
        raise PackhostError("\n".join([f"{name} did not start.", *problems]))


ROUTES: Routes = {
    ("GET", "packs"): show,
    ("POST", "switch"): switch,
    ("POST", "restart"): restart,
    ("POST", "remove"): remove,
    ("POST", "sign-in"): log_in,
    ("POST", "sign-out"): log_out,
    ("POST", "review"): review,
}
