"""Work in steps gives the same results as the plain calls, and no step grows with the input."""

import base64
import copy
import json
import sys
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packhost import bulk

WORDS = st.text(st.sampled_from('a0}", \\\né😀\ud800'), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(WORDS, inner, max_size=6),
    max_leaves=25,
)
ROWS = [{"id": number, "name": f"Customer {number}"} for number in range(30_000)]


def in_tiny_steps():
    return patch.multiple(bulk, LARGE=3, MANY=4, _BATCH=2, _BASE64_STRIDE=4)


@given(VALUES)
def test_json_in_steps_is_the_same_json(value):
    with in_tiny_steps():
        text = bulk.as_json(value)
    assert text == json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert bulk.parse_json(text) == value


@given(VALUES, VALUES, st.lists(VALUES, max_size=5))
def test_comparing_in_steps_is_comparing(one, other, before):
    with in_tiny_steps():
        assert bulk.are_equal(one, copy.deepcopy(one))
        assert bulk.are_equal({"rows": [*before, one]}, {"rows": [*before, other]}) == (one == other)
        assert not bulk.are_equal(before, [*before, one])


@given(st.text("ab ", max_size=30))
def test_slices_end_at_separators_and_join_up(text):
    with in_tiny_steps():
        pieces = list(bulk.slices(text, " "))
    assert "".join(pieces) == text
    assert all(piece.endswith(" ") and " " not in piece[3:-1] for piece in pieces[:-1])


@given(st.text("ab", max_size=20), st.text("ab", min_size=1, max_size=5))
def test_a_search_in_steps_finds_each_match_once(text, literal):
    with in_tiny_steps():
        assert list(bulk.offsets(text, literal)) == [at for at in range(len(text)) if text.startswith(literal, at)]
        assert bulk.contains(text, literal) == (literal in text)


@given(st.text(max_size=20), st.integers(0, 20))
def test_chunks_join_up(text, start):
    with in_tiny_steps():
        assert "".join(bulk.chunks(text, start)) == text[start:]
        assert "".join(bulk.chunks(text, 1, start)) == text[1:start]


@given(st.binary(max_size=20))
def test_base64_in_steps_is_decoded_whole_or_refused(data):
    encoded = base64.b64encode(data)
    with in_tiny_steps():
        assert bulk.decode_base64(encoded) == data
        with pytest.raises(ValueError, match=r"(?i)base64|padding|data"):
            bulk.decode_base64(encoded + b"a?bc")


@pytest.mark.parametrize(
    "value", [ROWS, {"deep": [[{"rows": ROWS}]]}, dict(enumerate(ROWS)), ["x" * 10**6] * 2], ids=range(4)
)
def test_no_piece_of_json_is_long(value):
    assert max(map(len, bulk.json_pieces(value))) <= bulk.LARGE


@pytest.mark.parametrize("row", [{"name": "Ada"}, ["Ada", 1], ["Ada", 1.5]])
def test_the_parser_runs_python_code_at_each_row_so_that_other_threads_get_turns(row):
    text, events = json.dumps([row] * 100), []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        bulk.parse_json(text)
    finally:
        sys.setprofile(None)
    assert events.count("call") >= 100
