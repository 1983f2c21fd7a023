"""What the host publishes at one moment. It is made anew whenever a listing changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from packhost.calls import Json
from packhost.catalogue.names import Names
from packhost.catalogue.uris import Uris, rewrite_uris
from packhost.packs import Listing


@dataclass(frozen=True)
class Member:
    namespace: str
    prefix: bool
    listing: Listing


class Catalogue:
    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members
        prefixed = {member.namespace: member.prefix for member in members}
        self.tools = Names("tool", prefixed, [(m.namespace, tool) for m in members for tool in m.listing.tools])
        self.prompts = Names("prompt", prefixed, [(m.namespace, item) for m in members for item in m.listing.prompts])
        offered = [
            *((m.namespace, item["uri"]) for m in members for item in m.listing.resources or ()),
            *((m.namespace, item["uriTemplate"]) for m in members for item in m.listing.templates),
        ]
        self.uris = Uris(prefixed, offered)

    @property
    def clashes(self) -> list[str]:
        return [*self.tools.clashes.values(), *self.prompts.clashes.values(), *self.uris.clashes]

    def publish(self, namespace: str, item: Json) -> Json:
        """A pack's result or definition, with the URIs that clients are to see."""
        return rewrite_uris(item, partial(self.uris.publish, namespace))

    def definitions(self, names: Names) -> list[Json]:
        return [
            self.publish(entry.namespace, entry.definition) | {"name": name} for name, entry in names.entries.items()
        ]

    def resources(self) -> list[Json]:
        """Those that the listings hold."""
        return [self.publish(m.namespace, item) for m in self._members for item in m.listing.resources or ()]

    def templates(self) -> list[Json]:
        return [self.publish(m.namespace, template) for m in self._members for template in m.listing.templates]

    def instructions(self) -> list[str]:
        """A section for each pack that has any. A pack knows only its own names, so the heading gives the prefix."""
        return [
            f"## {m.namespace}{f' (its tools are named {m.namespace}_*)' if m.prefix else ''}\n{text}"
            for m in self._members
            if (text := (m.listing.instructions or "").strip())
        ]
