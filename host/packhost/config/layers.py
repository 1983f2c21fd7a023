"""Adds up configs: a project's mcp.toml goes on top of the user's, key by key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packhost.calls import Json
from packhost.config.problems import Key

SANDBOX_KEY = "sandbox"
_RESTRICTIONS = ("allow", "deny", "ask", "read_only")
_SWITCHES = ("allow_resources", "allow_prompts")
"""The keys that are restrictions only when they are false."""
SOURCE_KEYS = ("use", "script", "command", "url", "pinned")
"""The keys that say what a pack is. Each but the first is the name of a `PackKind`."""


@dataclass(frozen=True)
class Layer:
    """The tables of one file. The default config has no file."""

    file: Path | None
    tables: Json

    @property
    def packs(self) -> Json:
        packs = self.tables.get("packs")
        return packs if isinstance(packs, dict) else {}


def add_up(lower: Json, upper: Json) -> tuple[Json, frozenset[Key]]:
    """Return the sum of two files' tables, and the keys in it whose values come from `upper`."""
    from_upper: set[Key] = set()

    def merge(old: Any, new: Any, key: Key) -> Any:
        if _accumulates(key):
            if not isinstance(old, list | None):
                return old  # So that its mistake is reported, and no rule is dropped in silence.
            if old and isinstance(new, list):
                both = old + [item for item in new if item not in old]
                from_upper.update((*key, index) for index in range(len(old), len(both)))
                return both
        if not (isinstance(old, dict) and isinstance(new, dict)):
            from_upper.add(key)
            return new
        if len(key) == 2 and key[0] == "packs":
            is_another = _names_another_source(str(key[1]), old, new)
            new = _keeping_sandbox(old, new, is_another=is_another)
            if is_another:
                # The user's token and arguments were meant for another program, but the user's rules still hold.
                from_upper.add(key)
                old = {
                    name: rule
                    for name, rule in old.items()
                    if name in _RESTRICTIONS or (name in _SWITCHES and not rule)
                }
            elif "args" in new and "cwd" not in old:
                from_upper.add((*key, "cwd"))  # Paths among the arguments start at the default working folder.
        return old | {name: merge(old.get(name), value, (*key, name)) for name, value in new.items()}

    return merge(lower, upper, ()), frozenset(from_upper)


def confines(table: Json) -> bool:
    """Whether a pack's table asks for a sandbox. An environment variable gives false as text."""
    value = table.get(SANDBOX_KEY, False)
    return value is not False and value != "false"


def _keeping_sandbox(old: Json, new: Json, *, is_another: bool) -> Json:
    """Return a project's table, changed so that it neither lifts nor widens the sandbox of the user's program."""
    if not confines(old):
        return new
    if is_another:  # The user's grants were meant for the user's program.
        return new if confines(new) else new | {SANDBOX_KEY: True}
    return {name: value for name, value in new.items() if name != SANDBOX_KEY}


def _accumulates(key: Key) -> bool:
    """Whether a project's list adds to the user's, where any other would replace it."""
    match key:
        case ("packs", _, "deny" | "ask") | ("host", "hooks" | "secrets" | "not_secrets" | "known"):
            return True
    return False


def _names_another_source(name: str, old: Json, new: Json) -> bool:
    before, after = ({key: table[key] for key in SOURCE_KEYS if key in table} for table in (old, new))
    if not after:
        return False
    # A relative path names another file in each folder, and a launcher such as npx runs what its arguments name.
    program = str(after.get("script") or after.get("command") or "")
    is_path = "script" in after or Path(program).name != program
    is_relative = is_path and not (Path(program).is_absolute() or program.startswith(("~", "${")))
    other_args = "command" in after and "args" in new and new["args"] != old.get("args", [])
    return after != (before or {"use": name}) or is_relative or other_args
