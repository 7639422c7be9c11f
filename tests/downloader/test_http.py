import gzip
import select
import socket
import ssl
import threading
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest
import trustme

from clew.downloader import adapter, guard, sockets
from clew.downloader.http import STALE, close, fetch
from clew.models import Failure, Request
from tests.running import wait_for
from tests.server import RAW, Reply, Site

TEXT = b"".join(b"line %d\n" % number for number in range(70_000))
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.fixture(autouse=True)
def fresh_connections():
    close()
    yield
    close()


@pytest.fixture
def tls(tmp_path):
    """A server's context for 127.0.0.1, and the bundle that vouches for it."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return context, str(tmp_path / "ca.pem")


def get(value, **options):
    with Site({"/": value}) as site:
        return fetch(Request(site.url(), **options))


def raw(start, repeated=b"", pause=0.02):
    def write(handler):
        handler.wfile.write(start)
        while repeated:
            handler.wfile.write(repeated)
            handler.pause(pause)
        return RAW

    return write


def coded(body, coding):
    return Reply(body, headers={"Content-Encoding": coding})


def tunnel(handler):
    with socket.create_connection(("127.0.0.1", int(handler.path.split(":")[1]))) as far:
        handler.wfile.write(OK + b"\r\n")
        other = {far: handler.connection, handler.connection: far}
        while data := (side := select.select(list(other), [], [])[0][0]).recv(65536):
            other[side].sendall(data)
    return RAW


def test_a_page_comes_with_its_status_headers_and_times():
    before = time.time()
    response = get(Reply("héllo", headers={"X-Twice": ["1", "2"], "X-Latin": "caf\xe9"}))
    assert (response.status, response.body, response.size) == (200, "héllo".encode(), 6)
    assert response.headers[-3:] == (("x-twice", "1"), ("x-twice", "2"), ("x-latin", "café"))
    assert before <= response.fetched_at <= time.time()
    assert 0 < response.sent_after < response.load_time


@pytest.mark.parametrize("target", ["/a%zz%20b", "/%7e%2f?q=%c3|[x]^", "//twice", "/empty?"])
def test_the_path_and_query_are_sent_byte_for_byte(target):
    with Site({target: "found"}) as site:
        assert fetch(Request(site.url(target))).body == b"found"


def test_nothing_is_sent_but_the_callers_headers_and_what_we_accept(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with Site({"/": Reply("hi", headers={"Set-Cookie": "a=1"})}) as site:
        for _ in range(2):
            fetch(Request(site.url(), (("user-agent", "clew/1"), ("accept", "text/html"))))
    assert dict(site.arrivals[1].headers) == {
        "Host": f"127.0.0.1:{site.port}",
        "Accept": "text/html",
        "Accept-Encoding": "gzip, deflate, br",
        "User-Agent": "clew/1",
    }


def test_a_header_with_a_line_break_is_neither_sent_nor_shown():
    response = get("hi", headers=(("X-Key", "secret\r\nX-Other: 1"),))
    assert (response.status, response.failure.cause) == (0, "protocol")
    assert "secret" not in response.failure.reason


ENCODED = {
    "gzip": ("gzip", gzip.compress(TEXT)),
    "members": ("GZIP", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:])),
    "padded": ("x-gzip", gzip.compress(TEXT) + b"\0\0\n"),
    "deflate": ("deflate", zlib.compress(TEXT)),
    "bare deflate": ("deflate", zlib.compress(TEXT, wbits=-15)),
    "br": ("br", brotli.compress(TEXT, quality=1)),
    "both": ("gzip, br", brotli.compress(gzip.compress(TEXT), quality=1)),
    "no coding": ("utf-8", TEXT),
}


@pytest.mark.parametrize("name", ENCODED)
def test_content_codings_are_undone(name):
    coding, body = ENCODED[name]
    response = get(coded(body, coding), max_bytes=len(TEXT))
    assert (response.failure, response.size, response.body == TEXT) == (None, len(TEXT), True)


@pytest.mark.parametrize("name", ["gzip", "deflate", "br"])
def test_a_compressed_body_that_is_cut_off_fails(name):
    coding, body = ENCODED[name]
    response = get(coded(body[:-4], coding))
    assert (response.status, response.body, response.header("content-encoding")) == (200, None, coding)
    assert response.failure == Failure("protocol", "the compressed body is cut short")


@pytest.mark.parametrize("coding", ["gzip", "br"])
def test_a_bomb_is_stopped_before_it_fills_memory(coding):
    zeros = b" " * 40_000_000
    bomb = gzip.compress(zeros, 1) if coding == "gzip" else brotli.compress(zeros, quality=1)
    tracemalloc.start()
    try:
        response = get(coded(bomb, coding), max_bytes=1_000_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert response.failure == Failure("too-large", "the body is larger than 1,000,000 bytes")
    assert peak < 5_000_000


def test_a_long_or_endless_body_fails_or_is_truncated():
    for value in (b"x" * 101, raw(OK + b"\r\n", b"x" * 999, 0)):
        assert get(value, max_bytes=100).failure.cause == "too-large"
        assert get(value, max_bytes=100, truncate=True).body == b"x" * 100


@pytest.mark.parametrize(
    ("start", "repeated", "status"),
    [
        (b"", b"H", 0),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n", 0),
        (OK, b"X: y\r\n", 200),
        (OK + b"Content-Length: 9999\r\n\r\n", b"x", 200),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n0\r\n", b"X: y\r\n", 200),
    ],
)
def test_the_timeout_bounds_a_dripped_answer(start, repeated, status):
    response = get(raw(start, repeated), timeout=0.25)
    assert response.failure == Failure("timeout", "no complete answer came within 0.25 s")
    assert response.status == status
    assert 0.25 <= response.load_time < 3


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + b"\r\nhello",
        OK + b"Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n2\r\nhe\r\n3;x\r\nllo\r\n0\r\n\r\n",
        b"\r\nHTTP/1.0 200\nno colon\nX: a\n b\nContent-Length: 5\n\nhello and more",
        OK + b"Content-Length: 5\r\nContent-Length: 5\r\n\r\nhello",
        OK + b"Content-Length: many\r\n\r\nhello",
    ],
)
def test_unusual_answers_are_read(answer):
    response = get(raw(answer))
    assert (response.status, response.body, response.header("link")) == (200, b"hello", None)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (b"", 0),
        (b"SSH-2.0-OpenSSH\r\n", 0),
        (OK + b"Content-Ty", 200),
        (OK + b"X: y\r\n" * 50_000 + b"\r\n", 200),
        (OK + b"Content-Length: 9\r\n\r\nshort", 200),
        (OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 200),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n", 200),
        (OK + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 200),
        (OK + b"Content-Encoding: gzip\r\n\r\nnot gzip at all", 200),
        (OK + b"Content-Encoding: br\r\n\r\n\xff\xff\xff\xff", 200),
    ],
    ids=lambda value: repr(value)[:70],
)
def test_broken_answers_are_protocol_failures(answer, status):
    response = get(raw(answer))
    assert (response.status, response.body, response.failure.cause) == (status, None, "protocol")
    assert "unexpectedly" not in response.failure.reason


@pytest.mark.parametrize(
    ("media_type", "wanted", "read"),
    [
        ("application/pdf", "text", False),
        ("image/svg+xml", "text", False),
        ("application/pdf", "any", True),
        ("text/html", "none", False),
        ("Text/Plain; charset=utf-8", "text", True),
        ("application/rss+xml", "text", True),
    ],
)
def test_only_wanted_bodies_are_downloaded(media_type, wanted, read):
    head = OK + f"Content-Type: {media_type}\r\nContent-Length: 5\r\n\r\n".encode()
    response = get(raw(head + b"hello" * read), body=wanted)
    assert (response.failure, response.size, response.body) == (None, 5, b"hello" if read else None)


@pytest.mark.parametrize(
    ("location", "path"),
    [("/caf\xc3\xa9", "/caf%C3%A9"), ("/caf\xe9", "/caf%E9"), ("a b#top", "/a%20b"), ("\\a\\..\\b", "/b")],
)
def test_a_redirect_is_resolved_as_in_a_browser_and_not_followed(location, path):
    with Site({"/": Reply("moved", 302, {"Location": location})}) as site:
        response = fetch(Request(site.url()))
    assert (response.location, response.body, site.paths) == (site.url(path), None, ["/"])


@pytest.mark.parametrize("location", ["http://[x", None])
def test_a_redirect_without_a_usable_target_fails(location):
    response = get(Reply("", 301, {"Location": location}))
    assert (response.status, response.location, response.failure.cause) == (301, None, "bad-redirect")


def test_the_endless_body_of_a_redirect_is_left_unread():
    head = b"HTTP/1.1 302 Found\r\nLocation: /b\r\nTransfer-Encoding: chunked\r\n\r\n"
    response = get(raw(head, b"1\r\nx\r\n"))
    assert (response.failure, response.location[-2:], response.load_time < 5) == (None, "/b", True)


def test_one_connection_serves_pages_redirects_and_errors():
    routes = {"/": coded(gzip.compress(b"hi"), "gzip"), "/r": Reply("x", 301, {"Location": "/"})}
    with Site(routes | {"/same": Reply("", 304, {"Content-Length": 9})}) as site:
        statuses = [fetch(Request(site.url(path))).status for path in ("/", "/r", "/no", "/same", "/")]
    assert statuses == [200, 301, 404, 304, 200]
    assert {arrival.connection for arrival in site.arrivals} == {1}


@pytest.mark.parametrize("goodbye", [b"", b"HTTP/1.1 408 Request Timeout\r\n\r\n"])
def test_a_connection_dropped_as_the_request_leaves_is_stale_only_if_it_was_kept_alive(goodbye):
    values = iter(["one", raw(goodbye), "two", raw(b""), raw(b"")])
    with Site(lambda handler: next(values)) as site:
        responses = [fetch(Request(site.url())) for _ in range(5)]
    assert [response.body for response in responses] == [b"one", None, b"two", None, None]
    assert [response.failure is STALE for response in responses] == [False, True, False, True, False]
    assert [arrival.connection for arrival in site.arrivals] == [1, 1, 2, 2, 3]


def test_a_site_that_goes_away_refuses_and_then_answers_again():
    with Site({"/": "hi"}) as site:
        assert fetch(Request(site.url())).ok
        site.stop()
        assert fetch(Request(site.url())).failure == Failure("connect", "the connection was refused")
        site.start()
        assert fetch(Request(site.url())).ok


def test_idle_connections_are_closed_when_too_many_are_open(monkeypatch):
    monkeypatch.setattr(adapter, "MAX_CONNECTIONS", 2)
    together = threading.Barrier(2)
    with Site(lambda _: str(together.wait())) as busy, Site({}) as other, ThreadPoolExecutor(2) as pool:
        assert all(response.ok for response in pool.map(fetch, [Request(busy.url())] * 2))
        assert len(busy.open) == 2
        fetch(Request(other.url()))
        wait_for(lambda: not busy.open)


def test_a_connection_that_has_long_been_idle_is_not_used_again(monkeypatch):
    monkeypatch.setattr(adapter, "IDLE_SECONDS", 0)
    with Site({"/": "hi"}) as site:
        assert [fetch(Request(site.url())).body for _ in range(2)] == [b"hi", b"hi"]
    assert [arrival.connection for arrival in site.arrivals] == [1, 2]


def test_no_header_is_lost_to_an_odd_line_or_to_their_number():
    odd = b"Bad Name: 1\r\nSpaced : 2\r\nReturn: a\rb\r\nLong: " + b"x" * 70_000 + b"\r\n"
    response = get(raw(OK + odd + b"Set-Cookie: a=1\r\n" * 300 + b"Content-Length: 2\r\n\r\nhi there"))
    assert response.headers[:3] == (("spaced", "2"), ("return", "a b"), ("long", "x" * 70_000))
    assert (len(response.headers), response.body) == (304, b"hi")


def test_a_request_for_public_addresses_only_reaches_no_other_even_by_an_open_connection(monkeypatch):
    monkeypatch.setattr(guard, "permits", lambda address: address == "127.0.0.2")
    with Site({"/": "hi"}, "127.0.0.2") as public, Site({"/": "hi"}) as private:
        assert [fetch(Request(site.url())).private for site in (public, private)] == [False, True]
        assert fetch(Request(public.url(), public_only=True)).body == b"hi"
        assert fetch(Request(private.url(), public_only=True)).failure.cause == "private-address"
    assert private.paths == ["/"]


def test_threads_never_get_one_anothers_answers():
    paths = [f"/{number}" for number in range(200)]
    with Site(lambda handler: handler.path) as site, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda path: fetch(Request(site.url(path))).body.decode(), paths)) == paths
    assert max(arrival.connection for arrival in site.arrivals) <= 8


def test_a_failed_or_endless_look_up_is_a_dns_failure(monkeypatch):
    done = threading.Event()

    def look_up(host, *args, **kwargs):
        done.wait(0 if host == "gone.test" else 10)
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert fetch(Request("http://gone.test/")).failure == Failure("dns", "no address was found for gone.test")
    slow = fetch(Request("http://slow.test/", timeout=0.1))
    done.set()
    assert slow.failure == Failure("dns", "looking up slow.test took too long")


def test_a_hosts_next_address_is_tried_when_one_is_silent(monkeypatch):
    real = sockets.connect

    def connect(family, target, seconds):
        if target[1] == 0:
            raise TimeoutError
        return real(family, target, seconds)

    with Site({"/": "hi"}) as site, monkeypatch.context() as patch:
        found = [(socket.AF_INET, 0, 0, "", ("127.0.0.1", port)) for port in (0, site.port)]
        patch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: found)
        patch.setattr(sockets, "connect", connect)
        assert fetch(Request("http://two.test/")).body == b"hi"
        found.pop()
        assert fetch(Request("http://one.test/")).failure.cause == "connect"


def test_tls_is_verified_against_the_bundle(tls, monkeypatch):
    context, bundle = tls
    with Site({"/": "hi"}, tls=context) as site:
        assert [fetch(Request(site.url(), ca_bundle=bundle)).body for _ in range(2)] == [b"hi", b"hi"]
        assert [arrival.connection for arrival in site.arrivals] == [1, 1]
        assert fetch(Request(site.url())).failure.reason.startswith("the certificate is not trusted")
        assert "CA bundle" in fetch(Request(site.url(), ca_bundle=bundle + "x")).failure.reason
        close()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", bundle)
        assert fetch(Request(site.url())).body == b"hi"
        wrong_name = fetch(Request(f"https://localhost:{site.port}/")).failure
        assert (wrong_name.cause, "mismatch" in wrong_name.reason) == ("tls", True)


def test_a_handshake_that_never_ends_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        response = fetch(Request(f"https://127.0.0.1:{silent.getsockname()[1]}/", timeout=0.4))
    assert response.failure.cause in ("timeout", "connect")


def test_http_goes_through_the_environments_proxy_unless_exempt(monkeypatch):
    with Site(lambda handler: "proxied") as proxy, Site({"/": "direct"}) as site:
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{proxy.port}")
        assert fetch(Request(site.url("/a%zz"))).body == b"proxied"
        assert proxy.paths == [site.url("/a%zz")]
        assert proxy.arrivals[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
        close()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert fetch(Request(site.url())).body == b"direct"


def test_http_sites_share_the_connections_to_a_proxy(monkeypatch):
    urls = ["http://a.test/", "http://b.test/"]
    with Site(lambda handler: handler.path) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert [fetch(Request(url)).body.decode() for url in urls] == urls
    assert [arrival.connection for arrival in proxy.arrivals] == [1, 1]


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_https_is_tunnelled_and_the_site_never_sees_the_proxys_password(tls, monkeypatch, secure_proxy):
    context, bundle = tls
    routes = {"/": TEXT, "/slow": raw(OK, b"X: y\r\n")}
    with Site(tunnel, tls=context if secure_proxy else None) as proxy, Site(routes, tls=context) as site:
        monkeypatch.setenv("https_proxy", proxy.origin.replace("//", "//me:pw@"))
        assert [fetch(Request(site.url(), ca_bundle=bundle)).size for _ in range(2)] == [len(TEXT)] * 2
        assert fetch(Request(site.url("/slow"), ca_bundle=bundle, timeout=0.2)).failure.cause == "timeout"
    assert proxy.paths == [f"127.0.0.1:{site.port}"]
    assert "Proxy-Authorization" in proxy.arrivals[0].headers
    assert "Proxy-Authorization" not in site.arrivals[0].headers


def test_a_proxy_that_refuses_or_is_down_is_named_without_its_password(monkeypatch):
    with Site(lambda handler: Reply("", 407)) as proxy:
        monkeypatch.setenv("all_proxy", f"me:secret@127.0.0.1:{proxy.port}")
        assert fetch(Request(proxy.url())).failure.cause == "proxy"
        assert "answered 407" in fetch(Request(f"https://127.0.0.1:{proxy.port}/")).failure.reason
    reason = f"the proxy at {proxy.origin} failed: the connection was refused"
    assert fetch(Request(proxy.url())).failure == Failure("proxy", reason)


@pytest.mark.parametrize("url", ["", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:x/", "http://a b/"])
def test_a_url_that_cannot_be_fetched_fails_without_raising(url):
    assert fetch(Request(url)).failure.cause == "protocol"


@pytest.mark.parametrize(
    ("head", "body"),
    [
        (b"Transfer-Encoding: gzip, chunked", gzip.compress(b"hello")),
        (b"Transfer-Encoding: gzip\r\nTransfer-Encoding: Chunked", gzip.compress(b"hello")),
        (b"Transfer-Encoding: identity,chunked\r\nContent-Length: 2", b"hello"),
        (b"Transfer-Encoding: gzip, chunked\r\nContent-Encoding: br", gzip.compress(brotli.compress(b"hello"))),
    ],
    ids=["list", "two lines", "identity", "with a content coding"],
)
def test_every_transfer_coding_is_undone(head, body):
    framed = b"%b%b\r\n\r\n%x\r\n%b\r\n" % (OK, head, len(body), body)
    assert get(raw(framed + b"0\r\n\r\n")).body == b"hello"
    assert get(raw(framed)).failure.cause == "protocol"
