"""The commands that speak to the running hosts."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime

from packhost import Json, Session
from packhost.cli.console import format_table, show
from packhost.config.locate import load_config
from packhost.escape import escape_unseen
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.hosts import host_statuses, require_enabled, restart_pack

SHOWN_STDERR_LINES = 5


def run_status(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()  # It shows other clients' projects, and packs that a tool's token may not cover.
    hosts = host_statuses(options.config and session.locate(options.config))
    if options.json:
        print(json.dumps(hosts, indent=2))
    elif hosts:
        show("\n\n".join("\n".join(_describe_host(host)) for host in hosts))
    else:
        print(f"No host is running{' with this config' if options.config else ''}. A client starts one when it opens.")
    return 0


def run_restart(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    config, names = load_config(session, options.config), dict.fromkeys(options.names)
    for name in names:
        require_enabled(config, name)
    outcomes = []
    for name in names:
        outcomes += (restarted := restart_pack(config, name))
        if not options.json:
            nowhere = f"No running host has {name} from this config, so there was nothing to restart."
            show(*map(_describe_restart, restarted) if restarted else [nowhere])
    if options.json:
        print(json.dumps(outcomes, indent=2))
    return int(any(outcome["problem"] for outcome in outcomes))


def _describe_host(host: Json) -> Iterator[str]:
    started = datetime.fromisoformat(host["started"]).astimezone().strftime("%Y-%m-%d %H:%M")
    yield f"Host {host['pid']}, on {host['transport']} since {started}"
    yield f"  Config:  {', '.join(host['config']) or 'the defaults'}"
    for client in host["clients"]:
        name = escape_unseen(f"{client['name'] or 'unnamed'} {client['version'] or ''}".strip())
        caller = "" if host["transport"] == "stdio" else f" ({client['caller']})"
        yield f"  Client:  {name}{caller}, {_in_project(client)}"
    if not host["clients"]:
        yield f"  Client:  none known, {_in_project(host)}"
    for problem in host["problems"]:
        yield textwrap.indent(f"Problem: {problem}", "  ")
    if not (packs := host["packs"]):
        return
    cells = [(escape_unseen(p["name"]), p["state"], "?" if p["tools"] is None else str(p["tools"])) for p in packs]
    heading, *rows = format_table(("PACK", "STATE", "TOOLS"), cells).split("\n")
    yield f"  {heading}"
    for pack, row in zip(packs, rows, strict=True):
        yield f"  {row}"
        if problem := pack["problem"] or "":
            yield textwrap.indent(problem, "    ")
        # A host of an earlier release reports none.
        yield from (f"    {refusal}" for refusal in pack.get("refusals", ()) if refusal not in problem)
        if pack["stderr"] not in problem:
            yield from (f"    | {line}" for line in pack["stderr"].splitlines()[-SHOWN_STDERR_LINES:])


def _describe_restart(outcome: Json) -> str:
    where = f"{outcome['name']} in host {outcome['pid']} ({_in_project(outcome)})"
    if outcome["problem"]:
        return "\n".join([f"Could not restart {where}. {outcome['problem']}", *outcome["problems"]])
    tools = f"{outcome['tools']} tool{'' if outcome['tools'] == 1 else 's'}"
    return "\n".join([f"Restarted {where}. It has {tools}.", *outcome["problems"]])


def _in_project(holder: Json) -> str:
    return f"in {holder['project']}" if holder["project"] else "with no project"
