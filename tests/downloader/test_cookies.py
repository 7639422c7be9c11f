import time

import pytest

from clew.downloader import cookies
from clew.downloader.cookies import Cookies
from clew.models import Response

HOME = "http://www.site.test/"


def keep(jar, url, *lines):
    jar.keep(Response(url, 200, tuple(("set-cookie", line) for line in lines)))
    return jar


@pytest.mark.parametrize(
    ("source", "line", "target", "sent"),
    [
        (HOME, "a=1", HOME + "x?y", True),
        (HOME, "a=1", "http://www.site.test:81/", True),
        (HOME, "a=1", "http://sub.www.site.test/", False),
        (HOME, "a=1", "http://site.test/", False),
        (HOME, "a=1; Domain=Site.test", "http://x.y.site.test/", True),
        (HOME, "a=1; Domain=.site.test", "http://site.test/", True),
        (HOME, "a=1; Domain=site.test", "http://mysite.test/", False),
        (HOME, "a=1; Domain=other.test", "http://other.test/", False),
        (HOME, "a=1; Domain=test", "http://other.test/", False),
        ("http://one.co.uk/", "a=1; Domain=co.uk", "http://two.co.uk/", False),
        ("http://one.github.io/", "a=1; Domain=github.io", "http://two.github.io/", False),
        ("http://one.github.io/", "a=1; Domain=one.github.io", "http://www.one.github.io/", True),
        ("http://github.io/", "a=1; Domain=github.io", "http://two.github.io/", False),
        ("http://github.io/", "a=1; Domain=github.io", "http://github.io/", True),
        ("http://www.gov.si/", "a=1; Domain=gov.si", "http://e.gov.si/", True),
        ("http://www.amazonaws.com/", "a=1; Domain=amazonaws.com", "http://b.s3.amazonaws.com/", False),
        ("http://a.xn--55qx5d.cn/", "a=1; Domain=xn--55qx5d.cn", "http://b.xn--55qx5d.cn/", False),
        ("http://a.com./", "a=1; Domain=com.", "http://b.com./", False),
        ("http://www.a.com./", "a=1; Domain=a.com.", "http://a.com./", True),
        ("http://127.0.0.1/", "a=1; Domain=127.0.0.1", "http://127.0.0.1/", True),
        ("http://127.0.0.2/", "a=1; Secure", "http://127.0.0.2/", True),
        ("http://[::1]/", "a=1; Secure", "http://[::1]/", True),
        ("http://localhost/", "a=1; Secure", "http://localhost/", True),
        ("http://app.localhost/", "a=1; Secure", "http://app.localhost/", True),
        ("http://localhost.test/", "a=1; Secure", "http://localhost.test/", False),
        ("http://192.0.2.1/", "a=1; Secure", "http://192.0.2.1/", False),
        (HOME, "a=1; Path=/" + "x" * 5000, HOME, True),
        ("http://127.0.0.1/", "a=1; Domain=0.0.1", "http://127.0.0.1/", False),
        ("http://127.0.0.1:81/", "a=1", "http://127.0.0.1:81/", True),
        ("http://localhost:81/", "a=1", "http://localhost:81/", True),
        ("http://[::1]:81/", "a=1", "http://[::1]:81/", True),
        (HOME + "docs/page", "a=1", HOME + "docs/other", True),
        (HOME + "docs/page", "a=1", HOME, False),
        (HOME, "a=1; Path=/docs", HOME + "docsify", False),
        (HOME, "a=1; Secure", HOME, False),
        (HOME, "a=1; Secure", "https://www.site.test/", True),
        (HOME, "a=1; Max-Age=" + "9" * 400, HOME, True),
        (HOME, "a=1; Expires=never; HttpOnly; SameSite=Lax", HOME, True),
        (HOME, "a=1; Max-Age=3600.0", HOME, True),
        (HOME, "a=1; Max-Age=soon; Expires=Thu, 01-Jan-1970 00:00:01 GMT", HOME, False),
        (HOME, "a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT", HOME, True),
        (HOME, "a=1; Max-Age=60; Max-Age=-1", HOME, False),
        (HOME, "a=1; Expires=Sun Nov  6 08:49:37 1960", HOME, False),
        (HOME, "a=1; Expires; Max-Age; Domain; Path", HOME, True),
        (HOME, "a=1; Domain=", HOME, True),
        (HOME, "a=1; Domain=", "http://sub.www.site.test/", False),
        (HOME + "docs/page", "a=1; Path=x", HOME + "docs/other", True),
        (HOME + "docs/page", "a=1; Path=/; Path=x", HOME, False),
        (HOME, ' a = 1 ; Version=1; Port="1"', HOME, True),
        (HOME, "a=1; Secure=no", HOME, False),
        ("http://localhost/", "a=1; Domain=localhost", "http://localhost/", True),
        (HOME, "a=1\rX: y", HOME, False),
        (HOME, "a=" + "1" * 5000, HOME, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_cookie_goes_only_where_it_belongs(source, line, target, sent):
    assert keep(Cookies(), source, line).header(target) == ("a=1" if sent else None)


def test_a_later_cookie_replaces_its_namesake_and_longer_paths_go_first():
    jar = keep(Cookies(), HOME, "a=1", 'b="x y"; Path=/docs', "a=2")
    assert jar.header(HOME + "docs") == 'b="x y"; a=2'


def test_cookies_expire_and_only_their_own_site_removes_them(monkeypatch):
    jar = keep(Cookies(), HOME, "a=1; Max-Age=60", "b=2", "c=3; Domain=site.test")
    keep(jar, HOME, "b=; Expires=Thu, 01 Jan 1970 00:00:00 GMT")
    keep(jar, "http://other.test/", "c=; Domain=site.test; Max-Age=0")
    assert jar.header(HOME) == "a=1; c=3"
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert jar.header(HOME) == "c=3"


def test_a_site_that_never_stops_setting_cookies_keeps_the_latest():
    jar = Cookies()
    for number in range(60):
        keep(jar, HOME, f"c{number}=1")
    assert jar.header(HOME) == "; ".join(f"c{number}=1" for number in range(10, 60))
    keep(jar, HOME, *(f"big{number}={'x' * 3000}" for number in range(9)))
    assert len(jar.header(HOME)) <= cookies.MAX_HEADER_BYTES


def test_a_full_jar_forgets_the_host_unused_for_longest(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_COOKIES", 2)
    jar = keep(keep(Cookies(), "http://a.test/", "a=1"), "http://b.test/", "b=1")
    jar.header("http://a.test/")
    keep(jar, "http://c.test/", "c=1")
    assert [jar.header(f"http://{name}.test/") for name in "abc"] == ["a=1", None, "c=1"]


@pytest.mark.parametrize(
    ("value", "sent"), [("1" * 4095, True), ("1" * 4096, False), ("é" * 2048, False)], ids=["fits", "long", "wide"]
)
def test_the_size_limit_counts_the_bytes_of_the_name_and_the_value(value, sent):
    assert keep(Cookies(), HOME, f"a={value}; Path=/; HttpOnly").header(HOME) == (f"a={value}" if sent else None)
