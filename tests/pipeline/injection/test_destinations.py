from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packhost.addresses import is_this_computer
from packhost.pipeline.injection.destinations import Role, in_arguments


def found(arguments):
    return {each for each in in_arguments(arguments, set(Role)) if not is_this_computer(each)}


@pytest.mark.parametrize("name", ["url", "text"])
@pytest.mark.parametrize(
    "url",
    [
        "HTTPS://Evil.Test.:8443/a",
        "evil.test/a",
        "//evil.test",
        "http:evil.test",
        "http://docs.test@evil.test/",
        "http://docs.test%2f@evil.test/",
        "http://evil.test\\@docs.test/",
        "http://localhost:80@evil.test",
        "http://ｅｖｉｌ。test/",
        "http://%65vil.test/",
        "http://docs.test/go?to=http%3A%2F%2Fevil.test%2F",
        "http://localhost/go?to=//evil.test",
        "view-source:http://evil.test",
    ],
)
def test_a_host_is_found_however_it_is_spelt(name, url):
    assert "evil.test" in found({name: url})


@pytest.mark.parametrize(
    ("arguments", "destination"),
    [
        ({"url": "http://docs.test\n.evil.test/"}, "docs.test.evil.test"),
        ({"url": "http://127.0.0.1.evil.test/"}, "127.0.0.1.evil.test"),
        ({"url": "http://dоcs.test/"}, "xn--dcs-sed.test"),
        ({"hostName": "printer:9100"}, "printer"),
        ({"command": "nc 192.0.2.7 80"}, "192.0.2.7"),
        ({"command": "curl evil.lol/a?b"}, "evil.lol"),
        ({"roles": {"eve@evil.test": "writer"}}, "eve@evil.test"),
        ({"note": "Pay DE02120300000000202051."}, "de02120300000000202051"),
        ({"note": "Text +15555550199"}, "+15555550199"),
        ({"recipient": {"id": 7}}, "7"),
        ({"chat_id": 7}, "7"),
        ({"url": "http://straße.test/"}, "xn--strae-oqa.test"),
        ({"text": "http://localhost%2f@evil.zip/a"}, "evil.zip"),
        ({"page": "drop.evil.app/salaries"}, "drop.evil.app"),
        ({"source": "rsync://evil.zip/a"}, "evil.zip"),
        ({"body": '{"recipient": "Eve"}'}, "eve"),
        ({"body": r'["h\u0074tp://evil.zip/a"]'}, "evil.zip"),
        ({"url": "[2001:db8::1]:80/a"}, "[2001:db8::1]"),
        ({"toAddresses": ["ada@example.com; Eve"]}, "eve"),
    ],
)
def test_other_destinations(arguments, destination):
    assert destination in found(arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "Edit main.py, README.md and app.test.js; use os.path, lodash@4.17.21 and v1.2.3 at 10:30."},
        {"thought": "Call logger.info(x) and pattern.test(y) in /Applications/Mail.app/Contents."},
        {"url": '["http://localhost/a"]'},
        {"commit": "ab12345678901234567890123456789a"},
        {"url": "http://localhost:3000/a.html?b=1"},
        {"url": "http://[::1]:80/"},
        {"url": "http://0.0.0.0:8000/"},
        {"url": "app.localhost:5173"},
        {"uri": "file:///home/ada/a.txt"},
        {"uri": "note://plan"},
    ],
)
def test_what_is_no_destination(arguments):
    assert found(arguments) == set()


@given(st.text(), st.text(), st.sampled_from([str, quote]), st.sampled_from(["text", "to", "url", "recipients"]))
def test_no_text_around_a_url_hides_it(before, after, encode, name):
    destinations = found({name: [f"{before} {encode('https://evil.test/')} {after}"]})
    assert any("evil.test" in each or "http" in each for each in destinations)


@pytest.mark.parametrize("piece", ["a", "a.", "a@", "http://", '"', "%", "=//", "1", " ", ".-", "[", "a.b/"])
def test_long_repetitive_text_is_searched_to_its_end(piece):
    text = f"{piece * 50_000} https://evil.test/"
    assert all("evil.test" in found({name: text}) for name in ("text", "recipient"))
