from argparse import Namespace
from functools import partial

from packhost.calls import Caller, Json
from packhost.cli.terminal import Terminal, run_with_host
from packhost.host import Host, start_all
from packhost.packs import list_all

_PATIENCE = 30.0
_RESOURCES_SHOWN = 20


def run(options: Namespace) -> int:
    return run_with_host(options, partial(_list, options.json))


async def _list(as_json: bool, host: Host, terminal: Terminal) -> int:
    await start_all(host.roster.unlisted(), _PATIENCE)
    resources = await list_all(lambda params: host.list_resources(params, Caller()), "resources")
    catalogue = host.roster.catalogue
    tools, prompts = catalogue.definitions(catalogue.tools), catalogue.definitions(catalogue.prompts)
    templates = catalogue.templates()
    failures = {pack.namespace: pack.problem for pack in host.roster.packs.values() if pack.problem}

    if as_json:
        lists = {"tools": tools, "prompts": prompts, "resources": resources, "resourceTemplates": templates}
        terminal.print_json(lists | {"failures": failures, "clashes": catalogue.clashes})
    else:
        resource_rows = [_row(item, "uriTemplate") for item in templates]
        resource_rows += [_row(item, "uri") for item in resources[:_RESOURCES_SHOWN]]
        if len(resources) > _RESOURCES_SHOWN:
            resource_rows.append(("…", f"and {len(resources) - _RESOURCES_SHOWN} more, which --json shows"))
        terminal.print_table(("TOOL", "DESCRIPTION"), [_row(tool, "name") for tool in tools])
        for title, rows in (("PROMPT", [_row(prompt, "name") for prompt in prompts]), ("RESOURCE", resource_rows)):
            if rows:
                terminal.print()
                terminal.print_table((title, "DESCRIPTION"), rows)
    return 1 if failures or catalogue.clashes else 0


def _row(item: Json, key: str) -> tuple[str, str]:
    return item[key], (item.get("description") or "").strip().partition("\n")[0]
