"""The catalogue: all packs' listings, merged under their published names. It is rebuilt when a listing changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from packhost.apps import has_view, is_for_model
from packhost.calls import HOST_NAMESPACE, LOCAL, Grant, Json
from packhost.config.rules import as_published, is_read_only, is_view
from packhost.config.tables import PackKind, PackTable
from packhost.core.names import Names, PublishedItem
from packhost.core.uris import Uris, rewrite_uris
from packhost.packs.interface import Listing


@dataclass(frozen=True)
class Member:
    table: PackTable
    listing: Listing

    @property
    def namespace(self) -> str:
        return self.table.namespace

    @property
    def is_held_back(self) -> bool:
        """Whether there is a lock that does not name this pack."""
        return self.table.locked is not None and self.table.locked.version is None

    @property
    def lockable_instructions(self) -> str | None:
        """Return the instructions that the lock records. An installed pack's vary with its folders, so are left out."""
        return self.listing.instructions if self.table.kind is not PackKind.INSTALLED else None

    @property
    def instructions(self) -> str:
        locked = self.table.locked
        accepted = locked is None or (not self.is_held_back and locked.instructions == self.lockable_instructions)
        return (self.listing.instructions or "").strip() if accepted else ""

    @property
    def templates(self) -> list[Json]:
        locked = self.table.locked
        return [t for t in self.listing.templates if locked is None or locked.templates.get(t["uriTemplate"]) == t]

    @property
    def resources(self) -> list[Json]:
        """Return the listed resources. They are data that comes and goes, so the lock does not pin each one."""
        return [] if self.is_held_back else self.listing.resources or []

    @cached_property
    def is_app(self) -> bool:
        """Whether the pack is an MCP App, whose views may call its tools."""
        return any(has_view(tool) or not is_for_model(tool) for tool in self.listing.tools)

    @cached_property
    def gates(self) -> dict[str, str | None]:
        return {kind: self.table.rules.gate(kind, self.listing.tools) for kind in ("prompts", "resources")}

    def shows(self, kind: str, item: Json) -> bool:
        """Whether the pack's rules let one of its `prompts` or `resources`, or a template, be listed."""
        return self.gates[kind] in (None, "ask") or is_view(item.get("uri") or item.get("uriTemplate") or "")

    def withholds(self, tool: Json) -> bool:
        return bool(self.table.rules.denial(tool)) or self.table.holds_back("tools", tool)

    @cached_property
    def held_back(self) -> int:
        """How many of the pack's definitions the lock holds back."""
        table, listing = self.table, self.listing
        held = sum(table.holds_back("tools", tool) and not table.rules.denial(tool) for tool in listing.tools)
        held += sum(table.holds_back("prompts", prompt) for prompt in listing.prompts)
        held += len(listing.templates) - len(self.templates) + len(listing.resources or ()) - len(self.resources)
        return held + ((listing.instructions or "").strip() != self.instructions)

    def problems(self) -> list[str]:
        """Return warnings about the rules and the lock. The model sees them, so they quote nothing held back."""
        table, listing = self.table, self.listing
        accepted = [tool["name"] for tool in listing.tools if not table.holds_back("tools", tool)]
        names = listing.tools_by_name
        mistakes = [rule for rule in table.rules.unmatched(names) if rule.is_mistake(self.namespace, names)]
        found = [f"packs.{self.namespace}.{rule.describe(accepted)}" for rule in mistakes]
        if held := self.held_back:
            found.append(
                f'The pack "{self.namespace}" has {held} new or changed definitions, which are held back. '
                "The user can review and accept them with `packhost lock`."
            )
        return found


class Catalogue:
    def __init__(self, members: Sequence[Member]) -> None:
        self.members = {member.namespace: member for member in members}
        prefixed = {member.namespace: member.table.prefix for member in members}
        tools = [(m.namespace, as_published(tool), m.withholds(tool)) for m in members for tool in m.listing.tools]
        self.tools = Names("tool", prefixed, [(name, tool) for name, tool, withheld in tools if not withheld])
        self.withheld_tools = Names("tool", prefixed, [(name, tool) for name, tool, withheld in tools if withheld])
        """The tools that are denied or held back. A call to one goes down the pipeline, to be refused and logged."""
        prompts = [(m.namespace, p) for m in members for p in m.listing.prompts if not m.table.holds_back("prompts", p)]
        self.prompts, self._closed_prompts = (
            Names(
                "prompt",
                prefixed,
                [(name, p) for name, p in prompts if self.members[name].shows("prompts", p) == shown],
            )
            for shown in (True, False)
        )
        offered = [
            *((m.namespace, item["uri"]) for m in members for item in m.resources),
            *((m.namespace, item["uriTemplate"]) for m in members for item in m.templates),
        ]
        self.uris = Uris(prefixed, offered)

    @property
    def clashes(self) -> list[str]:
        return [*self.tools.clashes.values(), *self.prompts.clashes.values(), *self.uris.clashes]

    @cached_property
    def problems(self) -> list[str]:
        listed = (member for member in self.members.values() if member.listing != Listing())
        return [*self.clashes, *(problem for member in listed for problem in member.problems())]

    def find(self, kind: str, name: str) -> PublishedItem | None:
        if kind == "prompt":
            return self.prompts.entries.get(name) or self._closed_prompts.entries.get(name)
        return self.tools.entries.get(name) or self.withheld_tools.entries.get(name)

    def setting_for(self, name: str, grant: Grant) -> str | None:
        """Return the setting that would bring a tool which its pack's settings leave out."""
        for member in self.members.values():
            prefix = f"{member.namespace}_" if member.table.prefix else ""
            for tool, setting in member.listing.disabled_tools.items():
                if prefix + tool == name and grant.covers(member.namespace):
                    return f"{setting} under [packs.{member.namespace}]"
        return None

    def publish(self, namespace: str, item: Json) -> Json:
        """Return a pack's result or definition with its URIs in their published form."""
        # What the host's own tools return has come from a pack, and is marked already.
        return item if namespace == HOST_NAMESPACE else rewrite_uris(item, partial(self.uris.publish, namespace))

    def definition(self, name: str, entry: PublishedItem) -> Json:
        return self.publish(entry.namespace, entry.definition) | {"name": name}

    def visible(self, names: Names, grant: Grant) -> dict[str, PublishedItem]:
        only_reading = grant.read_only and names is self.tools
        return {
            name: entry
            for name, entry in names.entries.items()
            if grant.covers(entry.namespace) and (not only_reading or is_read_only(entry.definition))
        }

    def definitions(self, names: Names, grant: Grant = LOCAL) -> list[Json]:
        return [self.definition(name, entry) for name, entry in self.visible(names, grant).items()]

    def resources(self) -> list[Json]:
        """Return the resources in the listings, which omit those of packs that must be asked each time."""
        return [
            self.publish(m.namespace, item)
            for m in self.members.values()
            for item in m.resources
            if m.shows("resources", item)
        ]

    def templates(self, grant: Grant = LOCAL) -> list[Json]:
        members = (member for member in self.members.values() if grant.covers(member.namespace))
        return [
            self.publish(m.namespace, template)
            for m in members
            for template in m.templates
            if m.shows("resources", template)
        ]

    def instructions(self, namespace: str) -> str:
        """Return a pack's instructions under a heading that gives its prefix, which the pack itself does not know."""
        member = self.members[namespace]
        naming = f" (its tools are named {namespace}_*)" if member.table.prefix else ""
        return member.instructions and f"## {namespace}{naming}\n{member.instructions}"
