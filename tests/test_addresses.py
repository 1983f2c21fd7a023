"""These only judge text. Nothing is sent to any of the addresses."""

from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packhost.addresses import LOCALHOST, OUTSIDE_URL, ascii_host, canonical_host, is_metadata, is_this_computer


@pytest.mark.parametrize(
    ("host", "spelling"),
    [
        ("Example.TEST.", "example.test"),
        ("ｅｘａｍｐｌｅ。test。", "example.test"),
        ("*._a.Bücher.test", "*._a.xn--bcher-kva.test"),
        ("straße.test", "xn--strae-oqa.test"),
        ("0x7f.1", "127.0.0.1"),
        ("::FFFF:7f00:1", "127.0.0.1"),
        ("0:0::1", "::1"),
    ],
)
def test_a_host_has_one_spelling(host, spelling):
    assert canonical_host(host) == canonical_host(spelling) == spelling


@pytest.mark.parametrize("host", ["ü" * 300, "a\ufffd.test"])
def test_a_name_that_cannot_be_looked_up_is_refused(host):
    with pytest.raises(ValueError, match=r"too long|not allowed"):
        ascii_host(host)


@pytest.mark.parametrize("host", [*LOCALHOST, "app.localhost", "127.0.0.2", "[::1]", "0.0.0.0"])
def test_what_is_this_computer(host):
    assert is_this_computer(host)


@pytest.mark.parametrize(
    "host", ["localhost.test", "mylocalhost", "ada@a.localhost", "10.0.0.1", "2130706433", "0", ""]
)
def test_what_is_not_this_computer(host):
    assert not is_this_computer(host)


@pytest.mark.parametrize("host", LOCALHOST)
def test_a_url_is_outside_unless_it_is_plainly_local(host):
    host = f"[{host}]" if ":" in host else host
    assert not OUTSIDE_URL.match(f"http://{host}:80/a")
    assert OUTSIDE_URL.match(f"http://{host}:80@example.test/a")


@given(st.ip_addresses(network="169.254.0.0/16") | st.ip_addresses(network="169.252.0.0/14"))
def test_every_spelling_of_an_address_gets_the_same_verdict(address: IPv4Address):
    number, octal = int(address), ".".join(f"0{byte:o}" for byte in address.packed)
    in_ipv6 = [f"::ffff:{address}", f"::{address}", f"64:ff9b::{address}", f"2002:{address.packed.hex(':', 2)}::"]
    assert set(map(is_metadata, [str(address), str(number), hex(number), octal, *in_ipv6])) == {
        address.packed[1] == 254
    }
