"""The commands that change a client's own file."""

import sys
from argparse import Namespace

from packhost.cli.console import TerminalPrompter, show
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.manage.clients.entry import problems_with_entry
from packhost.manage.clients.places import read_document, user_file
from packhost.manage.installing import (
    find_client,
    find_target,
    plan_entry,
    plan_install,
    plan_uninstall,
    shared_entry,
)
from packhost.session import Session


def run_install(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    client = find_client(name := options.client.lower())
    file = session.locate(options.file) if options.file else user_file(session, client)
    if options.remove:
        return int(not plan_uninstall(client, file).offer(TerminalPrompter(options.yes), "Take this entry out?"))

    target, printed = find_target(session, client, file, options.config), options.print or not file
    if target.config.notice:
        print(target.config.notice, file=sys.stderr)
    if options.url:
        entry, remarks = shared_entry(target, options.url, wants_token=not options.no_token, printed=printed)
    else:
        entry, remarks = target.local_entry(), []
    if printed:
        print(*remarks, f"Paste this into the MCP settings of {client.title}:", sep="\n", file=sys.stderr, flush=True)
        print(target.to_paste(entry), end="")
        return 0
    plan = plan_entry(target, entry, remarks) if options.url else plan_install(target)
    if not plan.offer(TerminalPrompter(options.yes), "Write this entry?"):
        return 1
    show(*problems_with_entry(name, read_document(target.document.file), target.config))
    return 0


def run_import(options: Namespace, session: Session) -> int:
    from packhost.manage.importing import plan_import  # It loads the SDK, which `install` does without.

    refuse_if_run_by_a_tool()
    plan = plan_import(session, options.source, options.config)
    return int(not plan.offer(TerminalPrompter(options.yes), keep=options.keep))
