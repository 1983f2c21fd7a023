import pytest

from packhost.showing import visible


@pytest.mark.parametrize("hidden", ["\x1b", "\n", "\r", "\u202e", "\u2028", "\ud800", "\U000e0041", "\U000e0100"])
def test_what_cannot_be_seen_is_escaped(hidden):
    assert visible(f"a{hidden}b") == f"a{ascii(hidden)[1:-1]}b"


def test_other_scripts_stay_as_they_are():
    assert visible(text := "\té 部署 שלום नमस्ते 😀") == text
