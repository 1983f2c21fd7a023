"""The gate, which decides each connection of one confined program, and asks the user about a host that was not granted.

A name is looked up only once it is allowed, since the look-up itself could carry data out. The proxy then connects to
the very addresses that were checked, so a name cannot change its answer in between.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

from packhost.addresses import LOOPBACK, is_metadata
from packhost.calls import Answer, Call, Question
from packhost.errors import PackhostError, explain
from packhost.sandbox.addresses import Destination, Resolver, is_public, resolve

logger = logging.getLogger(__name__)

MAX_QUESTIONS = 5
"""The most hosts that the user is asked about in one call."""
MAX_REFUSALS = 10
"""The most refusals that are kept, for a call and for `status`."""


class Refused(PackhostError):
    """A connection is not allowed."""


@dataclass
class NetworkRules:
    """The hosts that a pack may reach, and those that it was refused. All of the pack's programs share these."""

    namespace: str
    granted: list[str]
    config_name: str = "mcp.toml"
    save: Callable[[str], Awaitable[None]] | None = None
    """A function that adds a host to the config. Without it, "always" is not offered."""
    resolve: Resolver = resolve
    refusals: dict[Destination, str] = field(default_factory=dict)

    def allows(self, destination: Destination) -> bool:
        return any(Destination.parse_pattern(grant).covers(destination) for grant in self.granted)

    def remedy(self, host: str) -> str:
        hosts = ", ".join(f'"{each}"' for each in [*self.granted, host])
        return f"To allow it, set sandbox.network = [{hosts}] under [packs.{self.namespace}] in {self.config_name}."

    async def addresses_of(self, destination: Destination) -> Sequence[str]:
        """Return the addresses of an allowed host. A private one must be granted as an address, not by a name."""
        if destination.address:
            return [destination.host]
        if destination.is_this_computer:
            return LOOPBACK
        found = [ip_address(text.partition("%")[0]) for text in await self.resolve(destination.host)]
        if any(is_metadata(str(address)) for address in found):
            raise Refused("Its name leads to a cloud's metadata address, which cannot be granted.")
        exact = {address: Destination(str(address), destination.port) for address in found}
        if not (allowed := [str(address) for address in found if is_public(address) or self.allows(exact[address])]):
            raise Refused(f"Its name leads to the private address {found[0]}. {self.remedy(str(exact[found[0]]))}")
        return allowed


@dataclass(eq=False)
class _Visit:
    """A call that is waiting for the program."""

    call: Call
    answers: dict[Destination, asyncio.Task[None]]
    refusals: dict[Destination, str] = field(default_factory=dict)
    connections: set[asyncio.Task[object]] = field(default_factory=set)
    """Those that the user allowed for this call alone."""


class Gate:
    def __init__(self, rules: NetworkRules, *, serves_many_calls: bool) -> None:
        """Make a gate. An answer holds for the rest of its call or, if the program does one job, of its run."""
        self.rules, self._serves_many_calls = rules, serves_many_calls
        self._visits: list[_Visit] = []
        self._answers: dict[Destination, asyncio.Task[None]] = {}
        self._asking = asyncio.Lock()
        self.unreported: dict[Destination, str] = {}
        """The refusals from when no call was running."""
        self.reached: set[str] = set()
        """The first few hosts, other than this computer, that the program was let through to."""

    @property
    def open_questions(self) -> list[asyncio.Task[None]]:
        """The questions that the user has yet to answer, each of which is done once they have."""
        return [answer for visit in self._visits for answer in visit.answers.values() if not answer.done()]

    @contextmanager
    def attending(self, call: Call) -> Iterator[list[str]]:
        """Put questions to this call's user during the block. When that ends, the list says what was refused."""
        visit, refusals = _Visit(call, {} if self._serves_many_calls else self._answers), list[str]()
        if not self._serves_many_calls:
            visit.refusals, self.unreported = self.unreported, {}
        self._visits.append(visit)
        try:
            yield refusals
        finally:
            self._visits.remove(visit)
            for destination, answer in list(visit.answers.items()):
                if answer.cancel():
                    del visit.answers[destination]
                    reason = f"The call ended before the user answered. {self.rules.remedy(_grant_for(destination))}"
                    self._note(destination, reason, [visit])
            for connection in visit.connections:
                connection.cancel()
            refusals += visit.refusals.values()

    async def admit(self, destination: Destination) -> Sequence[str]:
        """Return the addresses that the current task may connect to, or raise `Refused`."""
        # The program does not say which call it is working for, and one caller must not hear of another's hosts.
        visits = list(self._visits) if len({visit.call.caller.id for visit in self._visits}) == 1 else []
        try:
            if is_metadata(destination.host):
                raise Refused("It is a cloud's metadata address, which cannot be granted.")
            if not self.rules.allows(destination):
                await self._get_permission(destination, visits)
            if not destination.is_this_computer and len(self.reached) < MAX_REFUSALS:
                self.reached.add(destination.host)
            addresses = await self.rules.addresses_of(destination)
        except Refused as refusal:
            raise Refused(self._note(destination, str(refusal), visits)) from None
        self.rules.refusals.pop(destination, None)
        return addresses

    async def _get_permission(self, destination: Destination, visits: list[_Visit]) -> None:
        remedy = self.rules.remedy(_grant_for(destination))
        visit = next((visit for visit in visits if destination in visit.answers), visits[-1] if visits else None)
        answers = visit.answers if visit else self._answers
        if destination not in answers:
            if not visit or len(answers) >= MAX_QUESTIONS:
                raise Refused(remedy)
            answers[destination] = asyncio.create_task(self._ask(visit.call, destination))
        await asyncio.wait([answer := answers[destination]])
        if answer.cancelled():
            raise Refused(remedy)
        if error := answer.exception():
            raise Refused(f"{explain(error)} {remedy}")
        if visit and self._serves_many_calls and not self.rules.allows(destination):
            if visit not in self._visits:
                raise Refused(remedy)
            visit.connections.update(filter(None, [asyncio.current_task()]))

    async def _ask(self, call: Call, destination: Destination) -> None:
        rules, grant = self.rules, _grant_for(destination)
        # The config is shared, so a caller with a limited token may not widen it.
        save = rules.save if call.caller.grant.packs is None and not call.caller.grant.read_only else None
        question = Question(
            action=f'the pack "{rules.namespace}" to connect to {destination}',
            details={"during": call.published},
            reason="Its sandbox does not grant this host. It could send there whatever it can read.",
            always=f"{rules.namespace} to connect to {grant}" if save else "",
        )
        async with self._asking:
            if rules.allows(destination):
                return
            try:
                answer = await call.ask_user(question)
            except PackhostError as error:
                # The usual wording says that the call was not run, but here it has begun.
                if call.notes.get("decision") == "declined":
                    raise PackhostError("The user declined.") from None
                raise PackhostError(str(error).replace(", and was not run", " for that")) from None
            if answer is Answer.ALWAYS and save:
                rules.granted.append(grant)
                try:
                    await asyncio.shield(save(grant))
                except (OSError, PackhostError) as error:
                    logger.error("%s is allowed for now, but the config could not be saved. %s", grant, explain(error))

    def _note(self, destination: Destination, reason: str, visits: list[_Visit]) -> str:
        message = f"The sandbox refused a connection to {destination}. {reason}"
        if destination not in self.rules.refusals:
            logger.warning("%s", message)
        for kept in (self.rules.refusals, *([visit.refusals for visit in visits] or [self.unreported])):
            kept.setdefault(destination, message)
            with suppress(IndexError):
                del kept[list(kept)[-MAX_REFUSALS - 1]]
        return message


def _grant_for(destination: Destination) -> str:
    """Return the grant to offer: a web site by its name, and anything else with its port."""
    is_site = destination.port in (80, 443) and not (destination.address or destination.is_this_computer)
    return destination.host if is_site else str(destination)
