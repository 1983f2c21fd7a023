import math
from unittest import mock

import pytest

from packhost import runtime


@pytest.mark.parametrize(("idle_share", "checks"), [(math.inf, 1), (-1, runtime.MAX_POSTPONEMENTS + 1)])
def test_a_full_collection_waits_for_an_idle_moment_but_not_for_ever(monkeypatch, idle_share, checks):
    monkeypatch.setattr(runtime, "_IDLE_SHARE", idle_share)
    monkeypatch.setattr(runtime, "gc", collector := mock.Mock(get_count=lambda: (0, 0, 100)))
    runtime._collect_when_idle(loop := mock.Mock(), used_before=0)
    for _ in range(checks - 1):
        collector.collect.assert_not_called()
        _, check, *arguments = loop.call_later.call_args.args
        check(*arguments)
    collector.collect.assert_called_once()
