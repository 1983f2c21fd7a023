"""The commands that start packs in order to check, lock or sign in to them."""

import os
import sys
import textwrap
from argparse import Namespace

from packhost import Json, Session
from packhost.cli.console import show_progress
from packhost.cli.terminal import Terminal, run_with_host
from packhost.core.host import Host
from packhost.environment import ProcessVariables, login_variables
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.doctor import diagnose
from packhost.manage.locking import LockPlan, plan_locks
from packhost.manage.logins import sign_in, sign_out
from packhost.threads import run_in_thread


def run_doctor(options: Namespace, session: Session) -> int:
    return run_with_host(options, session, _doctor, log_level="critical")


async def _doctor(options: Namespace, host: Host, terminal: Terminal) -> int:
    report = await diagnose(host, show_progress)
    if options.json:
        terminal.print_json(report)
    else:
        _print(report, terminal)
    return 0 if report["ok"] else 1


def _print(report: Json, terminal: Terminal) -> None:
    files = report["files"]
    terminal.print(f"Project: {report['project'] or 'none'}")
    terminal.print(f"Config: {files[0] if files else 'none found, so the four bundled packs run on their defaults'}")
    heading = ["PACK", "STATUS", "TOOLS", "SOURCE"]
    rows = [[pack["namespace"], pack["status"], str(pack["tools"]), pack["source"]] for pack in report["packs"]]
    if len(files) > 1:
        terminal.print(f"On top of it, the project's: {files[1]}")
        heading.insert(3, "FROM")
        for row, pack in zip(rows, report["packs"], strict=True):
            row.insert(3, " + ".join("user" if file == files[0] else "project" for file in pack["files"]))
    terminal.print()
    terminal.print_table(heading, rows)
    if unconfined := [pack["namespace"] for pack in report["packs"] if pack["sandbox"] is False]:
        terminal.print(f"\nUnconfined, with all of your rights (no sandbox key): {', '.join(unconfined)}")
    for pack in report["packs"]:
        renames = [
            f'The {item["kind"]} "{item["name"]}" is published as {item["published"]}: {item["reason"]}.'
            for item in pack["renamed"]
        ]
        if lines := [*pack["problems"], *pack["notes"], *renames]:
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


def run_lock(options: Namespace, session: Session) -> int:
    if not options.check:
        refuse_if_run_by_a_tool()
    return run_with_host(options, session, _lock, log_level="critical")


async def _lock(options: Namespace, host: Host, terminal: Terminal) -> int:
    plans = await plan_locks(host)
    if options.check:  # Where only one of two files is locked, that is the one to check.
        plans = [plan for plan in plans if plan.old is not None] or plans
    return max([await _write_lock(plan, options, terminal) for plan in plans])


async def _write_lock(plan: LockPlan, options: Namespace, terminal: Terminal) -> int:
    for remark in plan.down:
        print(remark, file=sys.stderr)
    if plan.new == plan.old:
        terminal.print(f"{plan.file} is up to date.")
        return int(bool(plan.down))
    if plan.old is not None:
        terminal.print(plan.diff())
    if options.check or not (plan.old is None or options.yes or await _accepts(terminal)):
        terminal.print(f"{plan.file} is left as it is. `packhost lock --yes` would write it.")
        return 1
    terminal.print("\n".join(plan.apply()))
    return int(bool(plan.down))


async def _accepts(terminal: Terminal) -> bool:
    if not os.isatty(terminal.stdio.input):
        return False
    terminal.write("Accept these changes? [y/N] ")
    return (await run_in_thread(os.read, terminal.stdio.input, 100)).strip().lower() in (b"y", b"yes")


def run_login(options: Namespace, session: Session) -> int:
    return run_with_host(options, session, _login, log_level="critical")


async def _login(options: Namespace, host: Host, terminal: Terminal) -> int:
    if options.logout:
        terminal.print(await sign_out(host, options.name))
        return 0
    ProcessVariables().set(await run_in_thread(login_variables, host.config.session.environment))  # For the browser.
    terminal.print(await sign_in(host, options.name))
    return 0
