"""Writing mcp.lock from the definitions that the packs have now."""

import difflib
import json
from dataclasses import dataclass
from pathlib import Path

from mcp.types import ClientCapabilities

from packhost.apps import APPS_CAPABILITY
from packhost.calls import Caller, Json
from packhost.config.config import Config, build_config
from packhost.config.lock import Lock, LockedPack, change_lock, lock_beside, read_lock
from packhost.core.catalogue import Member
from packhost.core.host import Host
from packhost.errors import ConfigError, PackhostError
from packhost.escape import escape_unseen
from packhost.manage.config_file import open_config
from packhost.manage.trial import Progress, run_trial
from packhost.packs.pack import start_all

START_TIMEOUT = 120.0

# Some servers offer a tool only to a client that can answer its questions.
_ALL_CAPABILITIES: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}} | APPS_CAPABILITY


@dataclass(frozen=True)
class LockPlan:
    file: Path
    old: dict[str, LockedPack] | None
    new: dict[str, LockedPack]
    down: list[str]
    """A sentence on each pack that did not start, and so keeps its old entry."""

    def diff(self) -> str:
        """Compare item by item, so that each change stands under the name of what it changes."""
        before, after = _items(self.old or {}), _items(self.new)
        lines = [
            line
            for name in sorted(before.keys() | after.keys())
            for line in difflib.unified_diff(before.get(name, []), after.get(name, []), name, name, lineterm="", n=1)
        ]
        # Text that a terminal would hide is text that the model would still read.
        return "\n".join(map(escape_unseen, lines))

    def apply(self) -> list[str]:
        change_lock(self.file, lambda lock: Lock(packs=self.new, pins=lock.pins))
        tools = sum(len(pack.tools) for pack in self.new.values())
        return [f"Wrote {self.file}: {tools} tools of {len(self.new)} packs."]


async def plan_locks(host: Host) -> list[LockPlan]:
    """Plan the lock of each file in use. The user's is made without the project's file, since it holds everywhere."""
    config, plans = host.config, list[LockPlan]()
    capabilities = ClientCapabilities.model_validate(_ALL_CAPABILITIES)
    host.introduce(Caller(config.session, client_capabilities=capabilities))
    plans.append(await _plan_topmost_lock(host))
    if below := config.layers[:-1]:
        await host.reconfigure(build_config(config.session, below))
        plans.append(await _plan_topmost_lock(host))
    return plans


def plan_acceptance(config: Config, name: str, progress: Progress) -> LockPlan:
    """Start one pack afresh, and plan to put its definitions in the lock that holds them back. This blocks."""
    locks = {file: read_lock(file).packs for file in config.files_of(name)}
    if not (locked := {file: packs for file, packs in locks.items() if packs is not None}):
        raise ConfigError(f"No lock holds {name} back.")
    file = next((file for file in reversed(locked) if name in locked[file]), next(iter(locked)))
    edit = open_config(config.session, None if config.layers[1:] and file == config.file else file)
    trial = run_trial(edit, [name], progress, define=True).packs[name]
    if not trial.definitions:
        raise PackhostError(f"{name} did not start, so its definitions are not known. {trial.problem}")
    return LockPlan(lock_beside(file), locked[file], locked[file] | {name: LockedPack(**trial.definitions)}, [])


async def _plan_topmost_lock(host: Host) -> LockPlan:
    if not (config_file := host.config.file):
        raise ConfigError("A lock lies beside an mcp.toml, and none is in use. `packhost init` writes one.")
    *below, top = host.config.layers
    packs = [pack for pack in host.packs() if not below or pack.namespace in top.packs]
    await start_all(packs, START_TIMEOUT)
    # A pack with a mistake in this table may still run under the last one.
    packs_up = [pack for pack in packs if pack.link and pack.table.runs_as(host.config.packs[pack.namespace])]
    old, down = read_lock(config_file).packs, [pack for pack in packs if pack not in packs_up]
    new = {pack.namespace: _locked(host.catalogue.members[pack.namespace]) for pack in packs_up}
    new |= {pack.namespace: old[pack.namespace] for pack in down if old and pack.namespace in old}
    remarks = [f"{pack.unavailable()}\nWhat the lock says of it is left as it is." for pack in down]
    return LockPlan(lock_beside(config_file), old, new, remarks)


def _locked(member: Member) -> LockedPack:
    listing = member.listing
    return LockedPack(
        version=listing.version,
        instructions=member.lockable_instructions,
        tools=listing.tools_by_name,
        prompts={prompt["name"]: prompt for prompt in listing.prompts},
        templates={template["uriTemplate"]: template for template in listing.templates},
    )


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
