from hypothesis import given
from hypothesis import strategies as st

from packhost.files.diffs import MAX_EXCERPT_BYTES, excerpt_of

TEXTS = st.lists(st.sampled_from([b"a", b"b", b"\n", b"line\n" * 4]), max_size=8).map(b"".join)


@given(TEXTS, TEXTS, TEXTS, TEXTS, st.sampled_from([1, 5000]))
def test_an_excerpt_holds_the_whole_change_at_its_line(head, old, new, tail, repeats):
    before, after = (head * repeats + middle + tail * repeats for middle in (old, new))
    excerpt = excerpt_of(before, after)
    start = sum(len(line) + 1 for line in before.split(b"\n")[: excerpt.skipped_lines])
    places = (at for at in range(start, len(before) + 1) if before.startswith(excerpt.before, at))
    assert any(before[:at] + excerpt.after + before[at + len(excerpt.before) :] == after for at in places)


def test_a_long_or_binary_change_has_no_excerpt():
    middle = b"x" * MAX_EXCERPT_BYTES
    assert excerpt_of(b"a" + middle + b"a", b"b" + middle + b"b") is None
    assert excerpt_of("a".encode("utf-16"), "b".encode("utf-16")) is None
