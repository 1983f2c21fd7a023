"""Setting one tool to allow, ask or deny, by changing the lists in its pack's table."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from packhost.calls import Json
from packhost.config.rules import ToolRules
from packhost.config.values import literal
from packhost.errors import ConfigError
from packhost.manage.config_file import ConfigEdit

Rule = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class RulePlan:
    edit: ConfigEdit
    split_patterns: list[str]
    """The patterns that give way to plain names, and so will not cover the tools that the pack adds later."""
    also_changed: list[str]
    """The other tools whose rule changes too, since they show the same data."""


def rule_of(rules: ToolRules, tool: Json) -> Rule:
    return "deny" if rules.denial(tool) else "ask" if rules.asks(tool) else "allow"


def plan_rule(edit: ConfigEdit, name: str, tools: Sequence[Json], tool: Json, rule: Rule) -> RulePlan:
    """Plan to give one of a pack's `tools` a rule. It is refused if something else decides the matter."""
    own, before = tool["name"], edit.config().packs[name].rules
    table, split = dict(edit.packs.get(name, {})), list[str]()
    for key in {"allow": ("deny", "ask"), "ask": ("deny",), "deny": ()}[rule]:
        matching = [pattern for pattern in table.get(key, ()) if fnmatchcase(own, pattern)]
        split += [pattern for pattern in matching if pattern != _exactly(own)]
        others = [each["name"] for each in tools if each["name"] != own]
        spelt_out = [_exactly(other) for other in others if any(fnmatchcase(other, each) for each in matching)]
        table[key] = list(dict.fromkeys([*(each for each in table.get(key, ()) if each not in matching), *spelt_out]))
    if rule == "deny":
        table["ask"] = [pattern for pattern in table.get("ask", ()) if pattern != _exactly(own)]
    elif ToolRules(allow=before.allow).denial(tool):
        table["allow"] = [*table.get("allow", map(literal, before.allow or ())), _exactly(own)]
    if rule != "allow" and not any(fnmatchcase(own, pattern) for pattern in getattr(before, rule) or ()):
        table[rule] = [*table.get(rule, ()), _exactly(own)]
    table = {key: value for key, value in table.items() if value != [] or key not in ("deny", "ask")}
    plan = replace(edit, tables={name: table if table or name not in edit.inherited_packs else None})
    after = plan.config().packs[name].rules
    if rule_of(after, tool) != rule:
        raise ConfigError(f"{own} cannot be set to {rule} here. {_obstacle(after, tool)}")
    changed = [each["name"] for each in tools if each is not tool and rule_of(after, each) != rule_of(before, each)]
    return RulePlan(plan, split, changed)


def _exactly(name: str) -> str:
    return literal(glob.escape(name))


def _obstacle(rules: ToolRules, tool: Json) -> str:
    if (key := rules.denial(tool) or "ask") == "read_only":
        return "The pack is set to read only, and this tool does not declare that it only reads."
    if any(fnmatchcase(tool["name"], pattern) for pattern in getattr(rules, key) or ()):
        return f"Your own config has it under {key}, and a project can only add to that."
    return f"It shows the same data as another tool, which is under {key}. Change the rule of that tool."
