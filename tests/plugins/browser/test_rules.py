"""The rules as pure functions. No test sends the browser, or anything else, to any of these addresses."""

from contextlib import suppress
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packhost_browser.rules import Origin, OriginRules, complete

METADATA = ["169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "192.0.0.192", "[fd00:ec2::254]"]
METADATA += ["metadata.google.internal", "metadata.google.internal.", "[::ffff:a9fe:a9fe]", "[64:ff9b::a9fe:a9fe]"]


@pytest.mark.parametrize("host", METADATA)
def test_metadata_addresses_are_judged_and_refused_even_if_allowed(host):
    url = f"http://user@{host}:8080/latest"
    assert "metadata" in OriginRules().objection(url)
    assert "metadata" in OriginRules(allowed=[host]).objection(url)
    assert any(fnmatchcase(url, glob) for glob in OriginRules().suspects())


@pytest.mark.parametrize(
    "url", ["http://localhost:3000", "https://10.0.0.1", "https://metadata.example.com/169.254.1.1"]
)
def test_other_addresses_are_open_by_default(url):
    assert OriginRules().objection(url) is None


@pytest.mark.parametrize(
    ("pattern", "url", "is_covered"),
    [
        ("example.com", "https://EXAMPLE.com.:8443/a", True),
        ("example.com", "https://www.example.com", False),
        ("example.com", "https://example.com@example.org", False),
        ("*.example.com", "https://a.b.example.com", True),
        ("*.example.com", "https://example.com", True),
        ("*.example.com", "https://badexample.com", False),
        ("https://example.com/", "https://example.com:443", True),
        ("https://example.com", "http://example.com", False),
        ("localhost:3000", "http://localhost:3001", False),
        ("bücher.example", "https://xn--bcher-kva.example", True),
        ("straße.example", "https://xn--strae-oqa.example", True),
        ("straße.example", "https://strasse.example", False),
        ("*.bücher.example", "https://www.Bücher.example", True),
    ],
)
def test_what_an_origin_covers(pattern, url, is_covered):
    assert (OriginRules(allowed=[pattern]).objection(url) is None) == is_covered
    assert (OriginRules(denied=[pattern]).objection(url) is not None) == is_covered


def test_denying_beats_allowing():
    assert "deny_origins" in OriginRules(["*.example.com"], ["admin.example.com"]).objection(
        "https://admin.example.com"
    )


@pytest.mark.parametrize(
    "pattern", ["", "example.com/admin", "ex*.com", ".example.com", "example.com#a", "ftp://example.com"]
)
def test_a_pattern_that_would_not_do_what_it_says_is_refused(pattern):
    with pytest.raises(ValueError, match="not an origin"):
        Origin.parse(pattern)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" example.com/a?b=c:d", "https://example.com/a?b=c:d"),
        ("example.com:8443", "https://example.com:8443"),
        ("localhost:3000/a", "http://localhost:3000/a"),
        ("devbox:3000/a", "http://devbox:3000/a"),
        ("[::1]:80", "http://[::1]:80"),
        ("javascript:1", "javascript:1"),
        ("file:///a", "file:///a"),
    ],
)
def test_a_missing_scheme_is_filled_in(typed, meant):
    assert complete(typed) == meant


@pytest.mark.parametrize("typed", ["", "/home/ann/page.html", "http://localhost:port", "http://[::1"])
def test_what_is_no_address_is_refused(typed):
    assert OriginRules().objection(complete(typed))


PIECES = ["http://", "https://", "ws:", "*.", "[", "]", "::", "ffff", "0x", "1", "99999", *":@/\\.%?# \t\0aü。１\ud83d"]
JUMBLE = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)


@given(JUMBLE)
def test_any_text_gets_a_verdict_and_passes_no_list_that_it_is_not_on(typed):
    assert OriginRules(allowed=["example.com"]).objection(complete(typed))


@given(JUMBLE)
def test_any_text_is_an_origin_that_covers_itself_or_is_refused(pattern):
    with suppress(ValueError):
        origin = Origin.parse(pattern)
        assert origin.covers(origin)
