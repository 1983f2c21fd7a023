"""The slow path of `packhost list`, which runs a host when there is no recording to print."""

from argparse import Namespace
from functools import partial

from packhost.calls import HOST_NAMESPACE, Caller, Json
from packhost.cli.console import format_table, show_progress
from packhost.cli.terminal import Terminal, pretty_json
from packhost.core import lists
from packhost.core.host import Host
from packhost.launch.recorder import record
from packhost.launch.recording import Recording
from packhost.manage.overview import cost_of
from packhost.packs.interface import list_all
from packhost.packs.pack import start_all

_TIMEOUT = 30.0


async def list_afresh(recording: Recording, form: str, options: Namespace, host: Host, terminal: Terminal) -> int:
    def render(report: Json) -> str:
        return pretty_json(report) if options.json else _as_tables(report, terminal.columns)

    async def for_next_time() -> dict[str, str]:
        return {form: terminal.printable(f"{render(await _report(host, None))}\n")}

    await start_all(host.unlisted(), _TIMEOUT, show_progress)
    fetch = partial(lists.list_resources, host, caller=Caller(host.config.session))
    report = await _report(host, await list_all(fetch, "resources") if options.resources else None)
    terminal.print(render(report))
    if not host.problems():  # Those go to stderr, which is not recorded.
        await record(host, recording, for_next_time)
    return 1 if report["failures"] or report["clashes"] else 0


async def _report(host: Host, live_resources: list[Json] | None) -> Json:
    listed = {tool["name"] for tool in (await lists.list_tools(host, {}, Caller(host.config.session)))["tools"]}
    catalogue = host.catalogue
    by_pack: dict[str, list[Json]] = {namespace: [] for namespace in catalogue.members}
    for name, entry in catalogue.tools.entries.items():
        if entry.namespace != HOST_NAMESPACE or name in listed:
            by_pack[entry.namespace].append(catalogue.definition(name, entry))
    return {
        "tools": [tool for tools in by_pack.values() for tool in tools],
        "prompts": catalogue.definitions(catalogue.prompts),
        "resources": catalogue.resources() if live_resources is None else live_resources,
        "resourceTemplates": catalogue.templates(),
        "packs": [cost_of(namespace, tools) for namespace, tools in by_pack.items()],
        "searched": host.is_searched(),
        "failures": {
            pack.namespace: pack.problem or "It is still starting."
            for pack in host.packs()
            if (pack.problem or not pack.listing) and not pack.table.missing_project
        },
        "needProject": [pack.namespace for pack in host.packs() if pack.table.missing_project],
        "clashes": catalogue.clashes,
    }


def _as_tables(report: Json, columns: int | None) -> str:
    resources = [_row(item, "uriTemplate") for item in report["resourceTemplates"]]
    sections = {
        "TOOL": [_row(tool, "name") for tool in report["tools"]],
        "PROMPT": [_row(prompt, "name") for prompt in report["prompts"]],
        "RESOURCE": resources + [_row(item, "uri") for item in report["resources"]],
    }
    parts = [format_table((title, "DESCRIPTION"), rows, columns) for title, rows in sections.items() if rows]
    costs = [
        (pack["namespace"], str(pack["tools"]), f"{pack['bytes']:,}", f"{pack['tokens']:,}") for pack in report["packs"]
    ]
    parts.append(format_table(("PACK", "TOOLS", "BYTES", "ABOUT TOKENS"), costs, columns))
    if report["needProject"]:
        parts.append(f"There is no project here, and these packs run only in one: {', '.join(report['needProject'])}.")
    if report["searched"]:
        parts.append("Clients are given only the host's tools and those under show, and search for the rest.")
    return "\n\n".join(parts)


def _row(item: Json, key: str) -> tuple[str, str]:
    return item[key], (item.get("description") or "").strip().partition("\n")[0]
