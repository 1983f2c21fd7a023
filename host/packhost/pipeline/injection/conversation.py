"""What one conversation has read, and which destinations it has a reason to trust.

Texts are kept as they came and searched only when a call needs vouching for, so that other calls pay almost nothing.
Every list is bounded, and forgetting can only lead to one more question, never to one fewer.
"""

import re
import sys
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable
from typing import TypeVar

from packhost.calls import Caller
from packhost.pipeline.injection.destinations import fold, in_text

K = TypeVar("K")
V = TypeVar("V")

MAX_SOURCES = 3
MAX_TEXT_BYTES = 2**20
"""The room for trusted results, and as much again for the model's arguments."""
MAX_RESULT_LENGTH = 100_000
MAX_LINKS = 4000
MAX_ALLOWED = 1000
MAX_NAME_LENGTH = 254
MAX_WITH_EVIDENCE = 32
MAX_CONVERSATIONS = 10_000
_ENTRY_BYTES = 100


class Evidence:
    """The reasons to trust a destination."""

    def __init__(self, *, is_complete: bool = True) -> None:
        self._clock = 0
        self._lock = threading.Lock()
        """Held to change the texts or to copy them, since a thread may search them while other calls end."""
        self._results: OrderedDict[str, int | None] = OrderedDict()
        """Trusted results, each with the time at which it first came, or with None if it cannot vouch."""
        self._written: dict[str, int] = {}
        """The model's arguments, each with its time."""
        self._result_bytes = self._written_bytes = 0
        self._is_complete = is_complete
        """Whether `_written` has all that the model wrote. Without that, no new result can vouch."""
        self._links: OrderedDict[int, bool] = OrderedDict()
        """The hashes of the links that pages gave, each with whether the page was a stranger's."""
        self._allowed: OrderedDict[str, bool] = OrderedDict()
        """The destinations that need no question, each with whether that holds only for plain visits."""

    @property
    def results(self) -> Iterable[str]:
        return self._results.keys()

    def add_written(self, text: str) -> None:
        if self._is_complete and text not in self._written:
            self._written_bytes += sys.getsizeof(text) + _ENTRY_BYTES
            self._is_complete = self._written_bytes <= MAX_TEXT_BYTES
            if self._is_complete:
                with self._lock:
                    self._written[text] = self._clock = self._clock + 1

    def add_result(self, text: str, *, vouches: bool = True) -> None:
        if len(text) > MAX_RESULT_LENGTH:
            text = text[:MAX_RESULT_LENGTH].rpartition(" ")[0]  # Half of a name would be another name.
        if text not in self._results:
            self._clock += 1
            self._result_bytes += sys.getsizeof(text) + _ENTRY_BYTES
            with self._lock:
                self._results[text] = self._clock if vouches and self._is_complete else None
                while self._result_bytes > MAX_TEXT_BYTES:
                    self._result_bytes -= sys.getsizeof(self._results.popitem(last=False)[0]) + _ENTRY_BYTES

    def add_links(self, urls: Iterable[str], *, from_stranger: bool) -> None:
        for url in urls:
            _put(self._links, hash(url), from_stranger or self._links.get(hash(url), False), MAX_LINKS)

    def allow(self, destination: str, *, only_visits: bool = False) -> None:
        if len(destination) <= MAX_NAME_LENGTH:
            _put(self._allowed, destination, only_visits and self._allowed.get(destination, True), MAX_ALLOWED)

    def allows(self, destination: str, *, is_plain_visit: bool) -> bool:
        only_visits = self._allowed.get(destination)
        return only_visits is not None and (is_plain_visit or not only_visits)

    def is_link(self, url: str, hosts: Collection[str], *, has_edited: bool) -> bool:
        """Whether a page gave this very URL. The model may itself have put a link in a page on this computer."""
        if (from_stranger := self._links.get(hash(url))) is None:
            return False
        if from_stranger or has_edited:
            return from_stranger
        return self._is_complete and not any(host in text for text in map(fold, self._written) for host in hosts)

    def vouched_among(self, destinations: Collection[str]) -> set[str]:
        """Return the destinations that a trusted result named before the model did. A thread may call this."""
        open_cases, vouched = set(destinations), set[str]()
        with self._lock:
            results, written = list(self._results.items()), self._written.copy()
        texts = [(time, text, True) for text, time in results if time]
        texts += [(time, text, False) for text, time in written.items() if texts]
        for _, text, is_result in sorted(texts):
            folded = fold(text)
            mentioned = {destination for destination in open_cases if destination in folded}
            if is_result and mentioned:
                spelt_out = set(in_text(folded))
                mentioned = {each for each in mentioned if each in spelt_out or _is_word_in(each, folded)}
                vouched |= mentioned
            if not (open_cases := open_cases - mentioned):
                break
        return vouched


class Conversation:
    def __init__(self) -> None:
        self.sources: tuple[str, ...] = ()
        """Where the latest untrusted text came from. Once there has been any, this is never empty."""
        self.has_private_data = False
        self.altered_stores: set[str] = set()
        """Where the model has stored text since it read untrusted text. It may have done so a letter at a time."""
        self.evidence = Evidence()

    def add_source(self, source: str) -> None:
        if source not in self.sources:
            self.sources = (*self.sources, source)[-MAX_SOURCES:]


class Conversations:
    """The conversations of one host, by their callers' ids."""

    def __init__(self) -> None:
        self._all: OrderedDict[str, Conversation] = OrderedDict()
        self._recent: OrderedDict[str, Conversation] = OrderedDict()
        """Those that keep their evidence."""
        self._has_forgotten = False

    def of(self, caller: Caller) -> Conversation:
        id = caller.id
        if not (conversation := self._all.get(id)):
            conversation = Conversation()
            caller.on_leave(lambda: (self._all.pop(id, None), self._recent.pop(id, None)))
            if self._has_forgotten:
                conversation.add_source("calls that the host no longer remembers")
                conversation.has_private_data, conversation.evidence = True, Evidence(is_complete=False)
        self._has_forgotten |= _put(self._all, id, conversation, MAX_CONVERSATIONS) is not None
        if idle := _put(self._recent, id, conversation, MAX_WITH_EVIDENCE):
            idle.evidence = Evidence(is_complete=False)
        return conversation


def _put(items: OrderedDict[K, V], key: K, value: V, limit: int) -> V | None:
    """Make an item the newest, and return the oldest if that had to go."""
    items[key] = value
    items.move_to_end(key)
    return items.popitem(last=False)[1] if len(items) > limit else None


def _is_word_in(name: str, text: str) -> bool:
    """Whether a recipient's plain name stands alone in a text. A dotted one could be any file's name."""
    return "." not in name and bool(re.search(rf"(?<![\w.@-]){re.escape(name)}(?![\w@-]|\.\w)", text))
