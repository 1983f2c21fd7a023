"""Memory is bounded, and forgetting never lets a call through."""

import gc
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

from packhost import Caller, Session
from packhost.pipeline.injection import conversation
from packhost.pipeline.injection.conversation import Conversations, Evidence


def test_a_long_conversation_keeps_under_four_megabytes():
    tracemalloc.start()
    try:
        evidence = Evidence()
        for number in range(12_000):
            evidence.add_result(f"{number} " * 200)
            evidence.add_links([f"https://docs.test/{number}"], from_stranger=True)
            evidence.allow(f"{number:0250}")
        for number in range(12_000):
            evidence.add_written(f"{number} " * 200)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 2 * 2**20 < held < 4 * 2**20


def test_a_flood_of_writing_does_not_launder_a_destination():
    evidence = Evidence()
    evidence.add_result("ada@example.com")
    evidence.add_written("eve@evil.test" + " " * conversation.MAX_TEXT_BYTES)
    evidence.add_result("eve@evil.test")
    assert evidence.vouched_among(["ada@example.com", "eve@evil.test"]) == {"ada@example.com"}


def test_a_crowd_does_not_clear_a_conversation(monkeypatch):
    monkeypatch.setattr(conversation, "MAX_CONVERSATIONS", 50)
    conversations, session = Conversations(), Session.of_this_process()
    first, *others = (Caller(replace(session, client=str(number))) for number in range(100))
    conversations.of(first).add_source("inbox")
    for other in others[:40]:
        assert not conversations.of(other).sources
    assert conversations.of(first).sources == ("inbox",)
    for other in others:
        conversations.of(other)
    assert conversations.of(first).sources
    assert conversations.of(first).has_private_data


def test_a_thread_can_search_the_evidence_while_results_arrive():
    evidence, numbers = Evidence(), count()
    for text in ["ada@example.com", *(f"Result {next(numbers)}" for _ in range(2000))]:
        evidence.add_result(text)

    def let_other_threads_run(*_):  # As any finalizer may, in the middle of a copy.
        time.sleep(0.001)

    thresholds = gc.get_threshold()
    gc.callbacks.append(let_other_threads_run)
    gc.set_threshold(200)
    try:
        with ThreadPoolExecutor() as threads:
            search = threads.submit(lambda: [evidence.vouched_among(["ada@example.com"]) for _ in range(3)])
            while not search.done() and (number := next(numbers)) < 5000:
                evidence.add_result(f"Result {number}")
                time.sleep(0.0005)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(let_other_threads_run)
    assert search.result() == [{"ada@example.com"}] * 3
