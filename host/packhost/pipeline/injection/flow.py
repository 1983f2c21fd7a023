"""The rules for one call: when it needs the user's permission, and what the answer allows."""

import glob
import logging
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from packhost.addresses import is_this_computer
from packhost.bulk import is_large
from packhost.calls import Answer, Call, Question
from packhost.config.config import Config
from packhost.config.saving import add_to_list
from packhost.errors import PackhostError, explain
from packhost.labels import Flow, Sending
from packhost.pipeline.injection.conversation import MAX_NAME_LENGTH, Conversation
from packhost.pipeline.injection.destinations import Role, in_address, in_arguments, in_recipients
from packhost.pipeline.injection.plain import is_plain
from packhost.pipeline.injection.profiles import Profile
from packhost.threads import run_in_thread, run_in_thread_if

logger = logging.getLogger(__name__)

MAX_SOURCE_LENGTH = 200
MAX_LOOKED_UP = 200
"""The most destinations of one call that are looked for in trusted results."""
MAX_REMEMBERED = 10
"""The most destinations for which one question offers "always"."""


class CallFlow(Flow):
    __slots__ = ("_call", "_config", "_conversation", "is_untrusted")

    def __init__(self, call: Call, conversation: Conversation, config: Config) -> None:
        self._call, self._conversation, self._config = call, conversation, config
        self.is_untrusted = False

    @property
    def has_read_untrusted(self) -> bool:
        return bool(self._conversation.sources)

    @property
    def has_written(self) -> bool:
        return bool(self._conversation.altered_stores)

    def would_ask(self, url: str) -> bool:
        found = _outside(in_address(url)) if self.has_read_untrusted else []
        if self._is_strict:
            return bool(found)
        unknown = self._unknown(found, is_plain_visit=False)
        return bool(self._allow_vouched(unknown, self._look_up(unknown)))

    def note_untrusted(self, source: str = "") -> None:
        self.is_untrusted, name = True, self._call.published if self._call.tool else self._call.namespace
        self._conversation.add_source((source or name)[:MAX_SOURCE_LENGTH])

    def note_private(self) -> None:
        self._conversation.has_private_data = True

    def note_links(self, urls: Iterable[str]) -> None:
        self._conversation.evidence.add_links(urls, from_stranger=self.is_untrusted)

    async def confirm(self, to: Iterable[str], sending: Sending = Sending.DATA, content: object = None) -> None:
        if not self._is_at_risk or (sending is Sending.CHOICE and not self._is_strict):
            return
        in_content, to = in_arguments(content, {Role.PLACE, Role.RECIPIENT}), list(to)
        found = await run_in_thread_if(is_large(content), _outside, in_content)
        evidence, has_edited = self._conversation.evidence, self.has_written
        for address in to:
            destinations = _outside(in_address(address) if "://" in address else in_recipients(address))
            if sending is Sending.DATA and not destinations:  # A program on this computer may show it, or run it.
                self._conversation.altered_stores.add(self._call.namespace)
            is_visit = sending is Sending.VISIT and not self._is_strict
            if not (is_visit and evidence.is_link(address, destinations, has_edited=has_edited)):
                found += destinations
        is_plain_visit = sending is Sending.VISIT and self._are_plain(to)
        if found := _outside(found):
            # The arguments do not show the address that a click opens, or that a page asks for.
            given = self._call.arguments.values()
            unseen = [url for url in to if url.count("/") > 2 and url not in given]
            await self._decide(found, is_plain_visit=is_plain_visit, opens=unseen)

    async def check_arguments(self, profile: Profile) -> None:
        """Ask the user, if need be, about a call whose pack has not yet seen it."""
        if not self._is_at_risk:
            return
        call, irreversible = self._call, profile.irreversible
        arguments = {"uri": call.params["uri"]} if call.method == "resources/read" else call.arguments
        if isinstance(irreversible, str):
            irreversible = bool(arguments.get(irreversible))
        found = []
        if profile.roles or profile.named:
            destinations = in_arguments(arguments, profile.roles, profile.named)
            found = await run_in_thread_if(is_large(arguments), _outside, destinations)
        if found or irreversible or (self._is_strict and profile.is_consequential):
            is_plain_visit = profile.only_reads and self._are_plain(arguments.values())
            await self._decide(found, is_plain_visit=is_plain_visit, irreversible=irreversible)

    @property
    def _is_strict(self) -> bool:
        return self._config.host.injection == "strict"

    @property
    def _is_at_risk(self) -> bool:
        return bool(self._conversation.sources) and (self._conversation.has_private_data or self._is_strict)

    async def _decide(
        self, destinations: list[str], *, is_plain_visit: bool, irreversible: bool = False, opens: Sequence[str] = ()
    ) -> None:
        if self._is_strict:
            await self._ask(destinations, opens, 'With injection = "strict", each such call needs your approval.')
            return
        evidence, tool = self._conversation.evidence, f"tool:{self._call.published}".lower()
        unknown = self._unknown(destinations, is_plain_visit=is_plain_visit)
        doubtful = self._allow_vouched(unknown, await run_in_thread_if(bool(unknown), self._look_up, unknown))
        irreversible = irreversible and not self._is_allowed(tool, is_plain_visit=False)
        if not (doubtful or irreversible):
            return

        opens_sites = is_plain_visit and len(doubtful) <= MAX_REMEMBERED
        reasons = [
            "Nothing that you trust names this destination, and private data has been read." * bool(doubtful),
            "A yes also lets this conversation open other plain addresses there." * opens_sites,
            "What this call does cannot be undone." * irreversible,
        ]
        # To allow a tool for good is a larger step, so it is offered only once its destinations are settled.
        remembered = doubtful or [tool]
        always = f"sending to {', '.join(doubtful)}" if doubtful else f"{self._call.published} after untrusted text"
        reason = " ".join(filter(None, reasons))
        if await self._ask(doubtful, opens, reason, always * _can_be_saved(remembered)) is Answer.ALWAYS:
            await self._remember(remembered)
        elif opens_sites:
            for site in doubtful:
                evidence.allow(site, only_visits=True)

    def _unknown(self, destinations: list[str], *, is_plain_visit: bool) -> list[str]:
        return [each for each in destinations if not self._is_allowed(each, is_plain_visit=is_plain_visit)]

    def _look_up(self, unknown: list[str]) -> set[str]:
        """Return those that a trusted result vouches for. This searches all the evidence, which can be slow."""
        return self._conversation.evidence.vouched_among(unknown) if 0 < len(unknown) <= MAX_LOOKED_UP else set()

    def _allow_vouched(self, unknown: list[str], vouched: set[str]) -> list[str]:
        """Allow the destinations that are vouched for, and return the rest."""
        for destination in vouched:
            self._conversation.evidence.allow(destination)
        return [each for each in unknown if each not in vouched]

    def _are_plain(self, values: Iterable[object]) -> bool:
        """Whether a call gives only one URL, apart from numbers and switches, and that shows no sign of data."""
        match [value for value in values if value and not isinstance(value, int | float)]:
            case [str(url)]:
                return is_plain(url, self._conversation.evidence.results)
        return False

    def _is_allowed(self, destination: str, *, is_plain_visit: bool) -> bool:
        return self._conversation.evidence.allows(destination, is_plain_visit=is_plain_visit) or any(
            fnmatchcase(destination, pattern) for pattern in self._config.host.known
        )

    async def _ask(self, destinations: list[str], opens: Sequence[str], reason: str, always: str = "") -> Answer:
        call, sources = self._call, list(self._conversation.sources)
        call.notes["injection"] = {"to": destinations[:MAX_REMEMBERED], "after": sources}
        shown = {"Opens": opens, "Sends to": destinations, "After untrusted text from": sources}
        reason = f"The model may be following text that others wrote. {reason}"
        return await call.ask_user(
            Question("", {name: value for name, value in shown.items() if value}, reason, always)
        )

    async def _remember(self, destinations: list[str]) -> None:
        for destination in destinations:
            self._conversation.evidence.allow(destination)
            try:
                await run_in_thread(add_to_list, self._config, ("host", "known"), glob.escape(destination))
            except (OSError, PackhostError) as error:
                logger.warning("%s is allowed only in this conversation: %s", destination, explain(error))


def _outside(destinations: Iterable[str]) -> list[str]:
    return [each for each in dict.fromkeys(destinations) if each and not is_this_computer(each)]


def _can_be_saved(destinations: list[str]) -> bool:
    is_odd = any(len(each) > MAX_NAME_LENGTH or "://" in each or not each.isprintable() for each in destinations)
    return len(destinations) <= MAX_REMEMBERED and not is_odd
