from hypothesis import given
from hypothesis import strategies as st

from packhost_browser.text.changes import describe_changes
from packhost_browser.text.paging import split
from packhost_browser.text.passwords import MASK, Passwords
from packhost_browser.text.snapshot import Line, Snapshot


def items(numbers):
    return Snapshot([Line(0, "e0", "list"), *(Line(1, f"e{number}", f"item {number}.") for number in numbers)])


@given(st.text("ab\n汉😀\ud83d"), st.integers(8, 40))
def test_parts_fit_and_join_up(text, size):
    parts = split(text, size)
    assert "".join(parts) == text
    assert all(len(part.encode(errors="surrogatepass")) <= size for part in parts)


@given(*[st.lists(st.integers(1, 8), unique=True)] * 2)
def test_no_change_goes_untold(old, new):
    told = describe_changes(items(old), items(new))
    if told is not None:
        assert {number for number in range(9) if f"item {number}." in told} == set(old) ^ set(new)
        assert [number for number in old if number in new] == [number for number in new if number in old]


def test_a_short_password_is_masked_only_as_a_whole_value():
    passwords = Passwords()
    passwords.learn(["admin"])
    assert passwords.mask('/admin?pw=admin&a=administer {"pw":"admin"}') == (
        f'/admin?pw={MASK}&a=administer {{"pw":"{MASK}"}}'
    )
