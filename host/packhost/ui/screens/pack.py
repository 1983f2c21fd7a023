"""One pack: its settings, its grants, and what it has written to stderr."""

from collections.abc import Sequence
from dataclasses import replace

from starlette.responses import Response

from packhost.calls import Json
from packhost.config.layers import SANDBOX_KEY, confines
from packhost.config.model import PackConfig
from packhost.config.schema import schema_of
from packhost.errors import InvalidValues, NotFound
from packhost.manage.overview import PackSummary, summarize_packs, written_tables
from packhost.manage.schemas import settings_schema
from packhost.manage.settings import HIDDEN, hide_secrets, plan_settings
from packhost.manage.store.confining import why_no_sandbox
from packhost.manage.store.dialogue import UNCONFINED_QUESTION
from packhost.manage.store.pins import owner_of
from packhost.manage.store.settings import is_reference
from packhost.packs.mounted.settings import ServerSettings
from packhost.sandbox import Grants
from packhost.threads import run_in_thread
from packhost.ui.context import Context, Routes
from packhost.ui.forms import Field, Reading, fields_of, read_form
from packhost.ui.operations import Operation

_SET_ELSEWHERE = ("use", "enabled", "pinned", SANDBOX_KEY)
_OF_EVERY_SERVER = ServerSettings.model_fields
_GRANT_TITLES = {"read": "May read", "write": "May change", "network": "May connect to"}
GRANT_FIELDS = [replace(field, title=_GRANT_TITLES[field.name]) for field in fields_of(schema_of(Grants))]
_CONFINED = Field(
    SANDBOX_KEY,
    "switch",
    "It can then reach only the system's programs, its own code, a private home and what you grant here.",
    default=False,
    title="Confine this pack",
)


def summary_of(context: Context) -> PackSummary:
    packs = summarize_packs(context.host, context.services.statuses())
    if (name := context.require("name")) not in packs:
        raise NotFound(f'There is no pack named "{name}". It may have been removed.')
    return packs[name]


async def show_settings(context: Context) -> Response:
    pack = summary_of(context)
    own, shared = await run_in_thread(_settings_fields, context, pack.name)
    return await context.render("pack_settings.html", pack=pack, own=own, shared=shared)


async def save_settings(context: Context) -> Response:
    name = summary_of(context).name

    def work(operation: Operation) -> bool:
        current = written_tables(context.host.config)[name]
        schema = settings_schema(context.host, name, current)
        fields = [field for group in _settings_fields(context, name) for field in group]
        reading, secret_keys = read_form(fields, context.form), [f.name for f in fields if f.kind == "secret"]
        plan = plan_settings(context.workspace.edit(), name, current, reading.changes, secret_keys, schema)
        if reading.conflicts and not operation.confirm(_overwriting(reading), plan.edit.diff()):
            return False
        operation.show(*plan.apply() if reading.changes else ["Nothing has changed."])
        return True

    return await context.start_in_thread(Operation(f"Save the settings of {name}", "Save"), work)


async def show_grants(context: Context) -> Response:
    pack = summary_of(context)
    fields = _grant_fields(written_tables(context.host.config)[pack.name])
    return await context.render("pack_grants.html", pack=pack, fields=fields)


async def save_grants(context: Context) -> Response:
    name = summary_of(context).name

    def work(operation: Operation) -> bool:
        # A project cannot change the sandbox of the user's program, so grants go to the file that names the program.
        table = (edit := owner_of(context.workspace.edit(), name)).packs.get(name, {})
        reading = read_form(_grant_fields(written_tables(context.host.config)[name]), context.form)
        changes = dict(reading.changes)
        is_confined = changes.pop(SANDBOX_KEY, confines(table))
        if is_confined and not confines(table) and (reason := why_no_sandbox(edit.session)):
            raise InvalidValues.of(SANDBOX_KEY, reason)
        if any(changes.values()) and not is_confined:
            raise InvalidValues.of(SANDBOX_KEY, "Grants count only for a confined pack.")
        grants = {key: value for key, value in (_grants_in(table) | changes).items() if value}
        plan = plan_settings(edit, name, {}, {SANDBOX_KEY: (grants or True) if is_confined else None})
        is_lifted = confines(table) and not is_confined
        question = UNCONFINED_QUESTION if is_lifted else _overwriting(reading)
        if (is_lifted or reading.conflicts) and not operation.confirm(question, plan.edit.diff()):
            return False
        operation.show(*plan.apply())
        return True

    return await context.start_in_thread(Operation(f"Save the grants of {name}", "Save"), work)


async def show_output(context: Context) -> Response:
    return await context.render("pack_output.html", pack=summary_of(context))


def _settings_fields(context: Context, name: str) -> tuple[list[Field], list[Field]]:
    """Return the fields of a pack's own settings, and of those that it shares with others. This may import the pack."""
    table, secrets = written_tables(context.host.config)[name], context.workspace.session.secrets
    own = fields_of((schema := settings_schema(context.host, name, table)) or {})
    shared = [*fields_of(schema_of(PackConfig)), *(field for field in own if field.name in _OF_EVERY_SERVER)]
    known = {field.name for field in (*own, *shared)}
    own = [*(field for field in own if field not in shared), *(Field(key) for key in table if key not in known)]

    def filled(fields: Sequence[Field]) -> list[Field]:
        fields = [field for field in fields if field.name not in _SET_ELSEWHERE]
        return [_holding(field, hide_secrets(table.get(field.name), secrets, field.name, schema)) for field in fields]

    return filled(own), filled(shared)


def _holding(field: Field, value: object) -> Field:
    if field.kind == "secret" and value and not is_reference(str(value)):
        return replace(field, value=HIDDEN)
    return field.holding(value)


def _grant_fields(table: Json) -> list[Field]:
    grants = _grants_in(table)
    lists = [field.holding(grants.get(field.name)) for field in GRANT_FIELDS]
    return [_CONFINED.holding(confines(table)), *lists]


def _grants_in(table: Json) -> Json:
    return grants if isinstance(grants := table.get(SANDBOX_KEY), dict) else {}


def _overwriting(reading: Reading) -> str:
    return f"While you were typing, {' and '.join(reading.conflicts)} changed in the file. Save yours in its place?"


ROUTES: Routes = {
    ("GET", "settings"): show_settings,
    ("POST", "settings"): save_settings,
    ("GET", "grants"): show_grants,
    ("POST", "grants"): save_grants,
    ("GET", "output"): show_output,
}
