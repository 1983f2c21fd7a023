"""The questions that wait for the user."""

from starlette.responses import Response

from packhost.calls import Answer
from packhost.errors import NotFound
from packhost.state import approvals
from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes


async def show(context: Context) -> Response:
    return await context.render(
        "approvals.html", clients=context.services.clients(), lifetime=approvals.REQUEST_LIFETIME // 60
    )


async def answer(context: Context) -> Response:
    id, given = context.require("id"), context.require("answer")
    if given == "no":
        await run_in_thread(approvals.decline, id)
        return context.reply(message="Declined. If your AI tries again, it is told so.")
    if given not in list(Answer):
        raise NotFound("There is no such answer.")
    await run_in_thread(approvals.approve, id, Answer(given))
    minutes = approvals.APPROVAL_LIFETIME // 60
    return context.reply(message=f"Approved. Tell your AI to try again within {minutes} minutes.")


ROUTES: Routes = {("GET", "approvals"): show, ("POST", "approvals"): answer}
