"""Addresses are classed with no connection made. Connections go only to the test's own loopback sites."""

from ipaddress import ip_network

import pytest

from clew.downloader import guard, http
from clew.models import Request
from tests.server import Site

PUBLIC = "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101"
NOT_PUBLIC = """
    127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1
    192.0.0.9 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 ff0e::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1
    localhost 127.1 0x7f000001 2130706433 010.0.0.1
"""


def test_only_public_addresses_are_permitted_however_they_are_written():
    assert [address for address in (PUBLIC + NOT_PUBLIC).split() if guard.permits(address)] == PUBLIC.split()


def test_an_allowed_network_is_permitted_in_either_form_and_its_neighbours_are_not():
    allowed = [ip_network("10.1.0.0/16"), ip_network("fd00::/64")]
    tried = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::5", "1.1.1.1", "10.2.0.1", "fd00:0:0:1::5", "127.0.0.1"]
    assert [address for address in tried if guard.permits(address, allowed)] == tried[:4]


@pytest.fixture
def guarded(monkeypatch):
    http.close()
    monkeypatch.setenv(guard.VARIABLE, guard.setting([ip_network("127.0.0.2")]))
    yield
    http.close()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:7f00:1]"])
def test_a_guarded_fetch_never_connects_to_loopback(guarded, host):
    with Site({"/": "Secret"}) as site:
        failure = http.fetch(Request(f"http://{host}:{site.port}/")).failure
        assert (failure.cause, site.arrivals) == ("private-address", [])


def test_a_proxy_variable_is_no_way_round_the_guard(guarded, monkeypatch):
    with Site({"/": "Secret"}) as site, Site(lambda _: "Secret", "127.0.0.2") as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        failure = http.fetch(Request(site.url())).failure
        assert (failure.cause, site.arrivals, proxy.arrivals) == ("private-address", [], [])
