import asyncio
import textwrap
from argparse import Namespace
from functools import partial

from packhost.calls import Json
from packhost.catalogue import Catalogue
from packhost.cli.progress import start_with_progress
from packhost.cli.terminal import Terminal, run_with_host
from packhost.clients.checks import check_clients
from packhost.host import Host
from packhost.packs import Pack

_PATIENCE = 30.0


def run(options: Namespace) -> int:
    return run_with_host(options, partial(_doctor, options.json), log_level="critical")


async def _doctor(as_json: bool, host: Host, terminal: Terminal) -> int:
    await start_with_progress(host.roster.configured(), _PATIENCE)
    await host.pipeline
    catalogue = host.roster.catalogue
    packs = [_examine(pack, catalogue) for pack in host.roster.configured()]
    problems = host.problems()
    if not packs:
        problems.append("No pack is enabled. Add a table such as [packs.git] to the config.")
    clients = await asyncio.to_thread(list, check_clients(host.config))
    healthy = not problems and not any(part["problems"] for part in (*packs, *clients))
    file = host.config.file and str(host.config.file)
    report = {"ok": healthy, "config": file, "packs": packs, "clients": clients, "problems": problems}
    if as_json:
        terminal.print_json(report)
    else:
        _print(report, terminal)
    return 0 if healthy else 1


def _examine(pack: Pack, catalogue: Catalogue) -> Json:
    problems = pack.link.warnings if pack.link else [pack.problem or f"It is still starting after {_PATIENCE:g} s."]
    renamed = [
        {"kind": names.kind, "name": entry.name, "published": published, "reason": entry.renamed_because}
        for names in (catalogue.tools, catalogue.prompts)
        for published, entry in names.entries.items()
        if entry.namespace == pack.namespace and entry.renamed_because
    ]
    return {
        "namespace": pack.namespace,
        "source": pack.source.label,
        "status": "failed" if not pack.link else "needs attention" if problems else "ok",
        "tools": sum(entry.namespace == pack.namespace for entry in catalogue.tools.entries.values()),
        "problems": problems,
        "renamed": renamed,
    }


def _print(report: Json, terminal: Terminal) -> None:
    terminal.print(f"Config: {report['config'] or 'none found, so the four bundled packs run on their defaults'}\n\n")
    rows = [(pack["namespace"], pack["status"], str(pack["tools"]), pack["source"]) for pack in report["packs"]]
    terminal.print_table(("PACK", "STATUS", "TOOLS", "SOURCE"), rows)
    for pack in report["packs"]:
        renames = [
            f'The {item["kind"]} "{item["name"]}" is published as {item["published"]}: {item["reason"]}.'
            for item in pack["renamed"]
        ]
        if lines := [*pack["problems"], *renames]:
            terminal.print(f"\n{pack['namespace']}:\n" + textwrap.indent("\n".join(lines), "  "))
    _print_clients(report["clients"], terminal)
    for problem in report["problems"]:
        terminal.print(f"\n{problem}")
    if report["ok"]:
        terminal.print("\nAll is well.")


def _print_clients(clients: list[Json], terminal: Terminal) -> None:
    if not clients:
        terminal.print("\nNo client starts packhost yet. `packhost install CLIENT` sees to that.")
        return
    terminal.print()
    rows = [(item["client"], "needs attention" if item["problems"] else "ok", item["file"]) for item in clients]
    terminal.print_table(("CLIENT", "STATUS", "FILE"), rows)
    for item in clients:
        if item["problems"]:
            terminal.print(f"\n{item['file']}:\n" + textwrap.indent("\n".join(item["problems"]), "  "))
