import json
import re
from urllib.parse import quote_plus

from hypothesis import given
from hypothesis import strategies as st

from packhost.paging import clip, pages
from packhost_browser.text.changes import describe_changes
from packhost_browser.text.passwords import MASK, Passwords
from packhost_browser.text.replies import News, fence
from packhost_browser.text.snapshot import Line, Snapshot


def items(numbers):
    return Snapshot([Line(0, "e0", "list"), *(Line(1, f"e{number}", f"item {number}.") for number in numbers)])


@given(st.text("ab\n汉😀\ud83d"), st.integers(8, 40))
def test_parts_fit_and_join_up(text, size):
    parts = list(pages(text, size))
    assert "".join(parts) == text
    assert all(len(part.encode(errors="surrogatepass")) <= size for part in parts)


@given(*[st.lists(st.integers(1, 8), unique=True)] * 2)
def test_no_change_goes_untold(old, new):
    told = describe_changes(items(old), items(new))
    if told is not None:
        assert {number for number in range(9) if f"item {number}." in told} == set(old) ^ set(new)
        assert [number for number in old if number in new] == [number for number in new if number in old]


@given(st.text("a汉😀\ud83d"), st.integers(0, 20))
def test_a_clip_is_measured_in_bytes(text, size):
    assert len(clip(text, size).removesuffix("…").encode(errors="surrogatepass")) <= size


@given(st.lists(st.sampled_from(["<", "/", " ", "\n", ">", "untrusted-page", "UNTRUSTED-PAGE"])).map("".join))
def test_no_text_closes_or_outgrows_its_fence(text):
    assert len(re.findall(r"<[\s/]*untrusted-page", fence(text), re.IGNORECASE)) == 2
    assert len(fence(text)) == len(fence("")) + len(text)


@given(st.text(min_size=1).filter(str.strip))
def test_any_password_is_masked_as_a_value(password):
    passwords = Passwords()
    passwords.learn([password])
    assert passwords.mask(f"={quote_plus(password, safe='*').replace('~', '%7E')}").endswith(MASK)
    assert MASK in passwords.mask(f":{json.dumps(password)}")


def test_short_passwords_are_masked_without_wrecking_the_page():
    passwords = Passwords()
    passwords.learn(["admin", "1"])
    assert passwords.mask('/admin?pw=admin&a=administer {"pin":"1"} Hi admin, 密码admin is 1 word') == (
        f'/admin?pw={MASK}&a=administer {{"pin":"{MASK}"}} Hi {MASK}, 密码{MASK} is 1 word'
    )


def test_a_password_is_not_masked_inside_a_longer_number_or_word():
    passwords = Passwords()
    passwords.learn(["123456", "sunshine"])
    assert passwords.mask("Total 1234567, 123456.50, sunshine_coast; pin=123456&p=sunshine") == (
        f"Total 1234567, 123456.50, sunshine_coast; pin={MASK}&p={MASK}"
    )


def test_news_says_how_many_different_events_it_dropped():
    news = News()
    for number in [1] * 9 + [2, 3, 4, 5]:
        news.add_error(str(number))
    assert news.take()[0].startswith("Not shown: 2 earlier events")
    news.add("A tab opened.")
    assert news.take() == ["A tab opened."]
