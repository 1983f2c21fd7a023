import sys
import textwrap
from argparse import Namespace

from packhost.records import approvals


def run(options: Namespace) -> int:
    waiting = approvals.waiting()
    if not options.id:
        listed = (f"{id}\n{textwrap.indent(description, '  ')}" for id, description in waiting.items())
        print("\n".join(listed) or "No call is waiting for approval.")
        return 0
    if options.id in waiting:
        print(f"Allow {waiting[options.id]}")
        if sys.stdin.isatty() and not options.yes and input("[y/N] ").strip().lower() not in ("y", "yes"):
            print("Not approved.")
            return 1
    approvals.approve(options.id)
    print(f"Approved once. The model must repeat the call within {approvals.APPROVAL_LIFETIME // 60} minutes.")
    return 0
