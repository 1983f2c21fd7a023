import difflib
import json
import os
import sys
from argparse import Namespace
from functools import partial

from mcp.types import ClientCapabilities

from packhost.calls import Caller
from packhost.catalogue import Member
from packhost.cli.lineage import refuse_if_run_by_a_tool
from packhost.cli.terminal import Terminal, run_with_host
from packhost.config import LockedPack, format_lock, lock_beside, read_lock
from packhost.errors import ConfigError
from packhost.files import write_atomically
from packhost.host import Host, start_all
from packhost.packs import run_in_thread
from packhost.showing import visible

_PATIENCE = 120.0
# Some servers offer a tool only to a client that can answer its questions.
_ABLEST_CLIENT = Caller(
    client_capabilities=ClientCapabilities.model_validate(
        {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
    )
)


def run(options: Namespace) -> int:
    if not options.check:
        refuse_if_run_by_a_tool()
    return run_with_host(options, partial(_lock, options), log_level="critical")


async def _lock(options: Namespace, host: Host, terminal: Terminal) -> int:
    if not (config_file := host.config.file):
        raise ConfigError("A lock lies beside an mcp.toml, and none is in use. `packhost init` writes one.")
    host.roster.meet(_ABLEST_CLIENT)
    await start_all(packs := host.roster.configured(), _PATIENCE)
    old, file = read_lock(config_file), lock_beside(config_file)
    new = {pack.namespace: _locked(host.roster.catalogue.members[pack.namespace]) for pack in packs if pack.link}
    for pack in (down := [pack for pack in packs if not pack.link]):
        print(f"{pack.unavailable()}\nWhat the lock says of it is left as it is.", file=sys.stderr)
        new |= {pack.namespace: old[pack.namespace]} if old and pack.namespace in old else {}

    if new == old:
        terminal.print(f"{file} is up to date.")
        return int(bool(down))
    if old is not None:
        terminal.print(_diff(old, new))
    if options.check or not (old is None or options.yes or await _accepts(terminal)):
        terminal.print(f"{file} is left as it is. `packhost lock --yes` would write it.")
        return 1
    write_atomically(file.resolve(), format_lock(new))
    terminal.print(f"Wrote {file}: {sum(len(pack.tools) for pack in new.values())} tools of {len(new)} packs.")
    return int(bool(down))


def _locked(member: Member) -> LockedPack:
    listing = member.listing
    return LockedPack(
        version=listing.version,
        instructions=member.lockable_instructions,
        tools=listing.tools_by_name,
        prompts={prompt["name"]: prompt for prompt in listing.prompts},
        templates={template["uriTemplate"]: template for template in listing.templates},
    )


def _diff(old: dict[str, LockedPack], new: dict[str, LockedPack]) -> str:
    """Item by item, so that each change stands under the name of what it changes."""
    before, after = _items(old), _items(new)
    lines = [
        line
        for name in sorted(before.keys() | after.keys())
        for line in difflib.unified_diff(before.get(name, []), after.get(name, []), name, name, lineterm="", n=1)
    ]
    # Text that a terminal would hide is text that the model would still read.
    return "\n".join(map(visible, lines))


def _items(packs: dict[str, LockedPack]) -> dict[str, list[str]]:
    items: dict[str, object] = {}
    for namespace, pack in packs.items():
        items[namespace] = {"version": pack.version, "instructions": pack.instructions}
        items |= {f"{namespace}: tool {name}": tool for name, tool in pack.tools.items()}
        items |= {f"{namespace}: prompt {name}": prompt for name, prompt in pack.prompts.items()}
        items |= {f"{namespace}: template {uri}": template for uri, template in pack.templates.items()}
    return {
        name: json.dumps(item, indent=2, sort_keys=True, ensure_ascii=False).split("\n") for name, item in items.items()
    }


async def _accepts(terminal: Terminal) -> bool:
    if not os.isatty(terminal.stdio.input):
        return False
    terminal.write("Accept these changes? [y/N] ")
    answer: bytes = await run_in_thread(partial(os.read, terminal.stdio.input, 100))
    return answer.strip().lower() in (b"y", b"yes")
