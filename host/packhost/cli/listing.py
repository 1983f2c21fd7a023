"""What `list` does when it has no recording to print."""

from argparse import Namespace
from functools import partial

from packhost.calls import HOST_NAMESPACE, Caller, Json
from packhost.cli.progress import start_with_progress
from packhost.cli.tables import format_table
from packhost.cli.terminal import Terminal, as_json, fit_to_print, run_with_host
from packhost.host import Host, lists, record
from packhost.launch import Recording
from packhost.packs import list_all
from packhost.pipeline import sizes
from packhost.pipeline.bounds import BYTES_A_TOKEN

_PATIENCE = 30.0


def list_afresh(options: Namespace, recording: Recording, form: str) -> int:
    return run_with_host(options, partial(_list, options, recording, form))


async def _list(options: Namespace, recording: Recording, form: str, host: Host, terminal: Terminal) -> int:
    def render(report: Json) -> str:
        return as_json(report) if options.json else _as_tables(report, terminal.columns)

    async def for_next_time() -> dict[str, str]:
        return {form: fit_to_print(f"{render(await _report(host, None))}\n")}

    await start_with_progress(host.roster.unlisted(), _PATIENCE)
    fetch = partial(lists.list_resources, host, caller=Caller())
    report = await _report(host, await list_all(fetch, "resources") if options.resources else None)
    terminal.print(render(report))
    if not host.problems():  # Those go to stderr, which is not recorded.
        await record(host, recording, for_next_time)
    return 1 if report["failures"] or report["clashes"] else 0


async def _report(host: Host, live_resources: list[Json] | None) -> Json:
    listed = {tool["name"] for tool in (await lists.list_tools(host, {}, Caller()))["tools"]}
    catalogue = host.roster.catalogue
    by_pack: dict[str, list[Json]] = {namespace: [] for namespace in catalogue.members}
    for name, entry in catalogue.tools.entries.items():
        if entry.namespace != HOST_NAMESPACE or name in listed:
            by_pack[entry.namespace].append(catalogue.definition(name, entry))
    return {
        "tools": [tool for tools in by_pack.values() for tool in tools],
        "prompts": catalogue.definitions(catalogue.prompts),
        "resources": catalogue.resources() if live_resources is None else live_resources,
        "resourceTemplates": catalogue.templates(),
        "packs": [_cost(namespace, tools) for namespace, tools in by_pack.items()],
        "searched": host.is_searched(),
        "failures": {
            p.namespace: p.problem or "It is still starting."
            for p in host.roster.packs.values()
            if p.problem or not p.listing
        },
        "clashes": catalogue.clashes,
    }


def _cost(namespace: str, tools: list[Json]) -> Json:
    size = sum(sizes.size_of(sizes.as_json(tool)) + 1 for tool in tools)
    return {"namespace": namespace, "tools": len(tools), "bytes": size, "tokens": size // BYTES_A_TOKEN}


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
    if report["searched"]:
        parts.append("Clients are given only the host's tools and those under show, and search for the rest.")
    return "\n\n".join(parts)


def _row(item: Json, key: str) -> tuple[str, str]:
    return item[key], (item.get("description") or "").strip().partition("\n")[0]
