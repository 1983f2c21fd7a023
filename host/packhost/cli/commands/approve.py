import sys
import textwrap
from argparse import Namespace

from packhost.cli.asking import confirm
from packhost.cli.lineage import refuse_if_run_by_a_tool
from packhost.records import approvals


def run(options: Namespace) -> int:
    refuse_if_run_by_a_tool()
    waiting = approvals.waiting()
    if not options.id:
        listed = (f"{id}\n{textwrap.indent(description, '  ')}" for id, description in waiting.items())
        print("\n".join(listed) or "No call is waiting for approval.")
        return 0
    if options.id in waiting:
        print(f"Allow {waiting[options.id]}")
        # With no terminal to ask at, naming the id is the user's yes.
        if not confirm("Approve it?", options.yes or not sys.stdin.isatty()):
            return 1
    approvals.approve(options.id)
    print(f"Approved once. The model must repeat the call within {approvals.APPROVAL_LIFETIME // 60} minutes.")
    return 0
