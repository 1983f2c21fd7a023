"""Who a mounted server is told that it serves."""

from collections.abc import Callable
from dataclasses import dataclass, field

from packhost.calls import Caller


@dataclass
class Audience:
    """Servers shape their tools and their behaviour to the client, so the host introduces itself as its own did."""

    caller: Caller = field(default_factory=Caller)
    """Also hears what a server says or asks outside any call."""
    roots_listeners: set[Callable[[], None]] = field(default_factory=set)

    @property
    def profile(self) -> str:
        """The capabilities that a server's lists may depend on."""
        declared = self.caller.client_capabilities
        return "+".join(name for name, value in declared or () if value is not None and name.isalpha())

    def roots_changed(self) -> None:
        for listener in list(self.roots_listeners):
            listener()
