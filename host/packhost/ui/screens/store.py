"""The store: searching the registry, reading an entry, and installing or updating a server."""

from collections.abc import Sequence
from dataclasses import replace

from starlette.responses import Response

from packhost.errors import ConfigError, InvalidValues
from packhost.manage.adding import check_name
from packhost.manage.store.choosing import Offer, find_offer
from packhost.manage.store.confining import spell_grants
from packhost.manage.store.dialogue import StoreDialogue
from packhost.manage.store.entries import IN_REGISTRY
from packhost.manage.store.installing import Staged
from packhost.manage.store.pins import owner_of
from packhost.manage.store.planning import InstallPlan, plan_install
from packhost.manage.store.settings import Setting
from packhost.sandbox import Grants
from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes
from packhost.ui.forms import Field, Reading, read_form
from packhost.ui.operations import Operation
from packhost.ui.rendering import url
from packhost.ui.screens.pack import GRANT_FIELDS

MAX_RESULTS = 30
SUGGESTIONS = ("github", "postgres", "slack", "calendar", "web search", "weather")

_NAME = Field("name", description="It prefixes the server's tools. Leave it empty for a short default.", title="Name")
_VIA = Field("via", "choice", "How it is run.", title="Package")


class PageStore(StoreDialogue):
    """The store's dialogue on the page, where one form takes a server's settings and its grants."""

    def __init__(self, operation: Operation) -> None:
        super().__init__(operation)
        self._operation = operation

    def plan_for(self, offer: Offer) -> InstallPlan | None:
        fields = [_field_for(setting) for setting in offer.settings]
        if offer.recipe.package.kind != "remote" and not offer.current:
            fields += GRANT_FIELDS
        if not fields:
            return plan_install(offer, {})
        question = "Fill in what it needs. Nothing is installed yet."
        return self._operation.ask_from_thread(question, fields, lambda reading: _plan(offer, reading))

    def conclude(self, stage: Staged) -> bool:
        self._operation.location = url("pack", name=stage.plan.name)
        super().conclude(stage)
        return True


async def search(context: Context) -> Response:
    words, store = context.query.get("q", "").strip(), await context.services.store(context.workspace)
    refresh = await context.services.refreshing(store) if words else None
    is_first_copy = bool(refresh and refresh.outcome == "running") and not await run_in_thread(lambda: store.has_copy)
    results = await run_in_thread(store.search, words, MAX_RESULTS) if words and not is_first_copy else []
    return await context.render(
        "store.html",
        words=words,
        results=results if words else store.installed_packs,
        refresh=refresh,
        is_first_copy=is_first_copy,
        suggestions=SUGGESTIONS,
    )


async def show_entry(context: Context) -> Response:
    store = await context.services.store(context.workspace)
    entry, recipes = await run_in_thread(store.look_up, context.require("server"))
    kinds = list(dict.fromkeys(recipe.package.kind for recipe in recipes))
    fields = [_NAME, *[replace(_VIA, choices=kinds, default=kinds[0])] * (len(kinds) > 1)] if kinds else []
    return await context.render("entry.html", entry=entry, recipes=recipes, fields=fields)


async def install(context: Context) -> Response:
    server, values = context.require("server"), read_form([_NAME, _VIA], context.form).values
    check_name(values["name"])
    if not IN_REGISTRY.fullmatch(server):
        raise ConfigError("That is not the name of a server in the registry.")

    def work(operation: Operation) -> bool:
        operation.progress(f"Looking {server} up...")
        return PageStore(operation).take_offer(find_offer(context.workspace.edit(), server, **values))

    return await context.start_in_thread(Operation(f"Install {server}", "Go on"), work)


async def update(context: Context) -> Response:
    name = context.require("name")

    def work(operation: Operation) -> bool | None:
        operation.progress("Looking for a new version...")
        return PageStore(operation).update(owner_of(context.workspace.edit(), name), name, {})

    return await context.start_in_thread(Operation(f"Update {name}", "Go on"), work)


async def restore(context: Context) -> Response:
    name = context.require("name")
    return await context.start_in_thread(
        Operation(f"Install {name} as it is pinned", "Go on"),
        lambda operation: PageStore(operation).restore(owner_of(context.workspace.edit(), name), name),
    )


def _field_for(setting: Setting) -> Field:
    field = Field(
        f"setting {setting.name}",
        "lines" if setting.repeated else "secret" if setting.secret else "text",
        setting.description,
        default=", ".join(setting.default) or None,
        required=setting.required and not setting.default,
        is_path=setting.type == "path",
        title=setting.name,
    )
    choices = ("true", "false") if setting.type == "boolean" else setting.choices
    return replace(field, kind="choice", choices=choices) if choices and not setting.repeated else field


def _plan(offer: Offer, reading: Reading) -> InstallPlan:
    session, problems = offer.edit.session, dict[tuple[str | int, ...], str]()
    answers: dict[str, Sequence[str]] = {}
    for setting in offer.settings:
        typed = reading.values[name := f"setting {setting.name}"]
        try:
            if checked := [
                setting.check(text, session) for text in ([typed] if isinstance(typed, str) else typed or ())
            ]:
                answers[setting.name] = checked
            elif setting.required:
                answers[setting.name] = setting.accepted_default
        except ConfigError as error:
            problems[name,] = str(error)
    if problems:
        raise InvalidValues("The form has mistakes.", problems)
    grants = {key: reading.values.get(key) or [] for key in Grants.model_fields}
    return plan_install(offer, answers, spell_grants(grants, session))


ROUTES: Routes = {
    ("GET", "store"): search,
    ("GET", "entry"): show_entry,
    ("POST", "entry"): install,
    ("POST", "update"): update,
    ("POST", "restore"): restore,
}
