"""The commands that let a call or a client in."""

import json
import sys
import textwrap
from argparse import Namespace
from dataclasses import asdict

from packhost import Answer, Session
from packhost.cli.console import confirm, format_table
from packhost.config.locate import load_config
from packhost.errors import ConfigError, did_you_mean
from packhost.manage.ancestry import refuse_if_run_by_a_tool
from packhost.state import approvals, tokens


def run_approve(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    waiting = {id: _describe(request) for id, request in approvals.waiting().items()}
    if not options.id:
        listed = (f"{id}\n{textwrap.indent(description, '  ')}" for id, description in waiting.items())
        print("\n".join(listed) or "No call is waiting for approval.")
        return 0
    if options.decline:
        approvals.decline(options.id)
        print("Declined. If the model repeats the call, it is told so.")
        return 0
    if options.id in waiting:
        print(f"Allow {waiting[options.id]}")
        # With no terminal to ask at, naming the id is the user's yes.
        if not confirm("Approve it?", options.yes or not sys.stdin.isatty()):
            return 1
    approvals.approve(options.id, answer := Answer.ALWAYS if options.always else Answer.ONCE)
    print(f"Approved {answer}. The model must repeat the call within {approvals.APPROVAL_LIFETIME // 60} minutes.")
    return 0


def _describe(request: approvals.Request) -> str:
    offer = f"\nWith --always, this allows {request.always} from now on." if request.always else ""
    return f"{request.describe()}\n(asked by {request.who}){offer}"


def run_token(options: Namespace, session: Session) -> int:
    refuse_if_run_by_a_tool()
    if options.action == "list":
        _list(as_json=options.json)
    elif not options.name:
        raise ConfigError(f"Name the token to {options.action}.")
    elif options.action == "revoke":
        tokens.revoke(options.name)
        print(f"Revoked {options.name}.")
    else:
        packs = None if options.packs is None else [name.strip() for name in options.packs.split(",")]
        enabled = load_config(session, options.config).packs if packs else {}
        for name in packs or ():
            if name not in enabled:
                raise ConfigError(f'No pack named "{name}" is enabled.{did_you_mean(name, enabled)}')
        secret = tokens.create(options.name, packs, read_only=options.read_only)
        print(json.dumps({"name": options.name, "token": secret}) if options.json else secret)
        print("Keep this token now, since it cannot be shown again.", file=sys.stderr)
    return 0


def _list(*, as_json: bool) -> None:
    stored = tokens.stored()
    if as_json:
        print(json.dumps([{k: v for k, v in asdict(token).items() if k != "sha256"} for token in stored], indent=2))
        return
    rows = [
        (t.name, t.created, "read" if t.read_only else "read, write", ", ".join(t.packs or ["all"])) for t in stored
    ]
    print(format_table(("NAME", "CREATED", "MAY", "PACKS"), rows))
