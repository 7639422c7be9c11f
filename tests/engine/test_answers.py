import gzip
import itertools
import os
import shutil
import socket
import ssl
import subprocess

import pytest
import trustme

from clew.errors import ClewError
from tests.engine.sites import QUICK, ROBOTS, asked, moved, refusals, star
from tests.running import clew
from tests.server import Reply, Site, page

SECRET = "hunter2-hunter2"


def saved(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def endless(start, repeated, pause=0.01):
    def write(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n" + start)
        while True:
            handler.wfile.write(repeated)
            handler.pause(pause)

    return write


def test_a_page_keeps_its_redirects_headers_and_timings(crawl):
    routes = {"/": moved("/a", 301), "/a": moved("/caf\xc3\xa9", 307), "/caf%C3%A9": Reply("hi", headers={"x-a": "b"})}
    with Site(routes) as site:
        [row] = crawl(site.url(), **QUICK).rows("pages")
    assert (row["url"], row["final_url"], row["depth"]) == (site.url(), site.url("/caf%C3%A9"), 0)
    assert (row["redirects"], row["headers"]["x-a"]) == ([site.url(), site.url("/a")], "b")
    assert all(row[name] for name in ("load_time", "nodes", "fetched_at"))
    assert row["parse_time"] is not None


@pytest.mark.parametrize("order", ["fast", "bfs"])
def test_loops_endless_redirects_and_bad_targets_cost_only_themselves(crawl, order):
    routes = {"/self": moved("/self"), "/a": moved("/b"), "/b": moved("/a"), "/bad": moved("http://[x"), "/ok": "ok"}
    routes |= {"/": page("", *routes, "/n0")} | {f"/n{n}": moved(f"/n{n + 1}") for n in range(99)}
    with Site(routes) as site:
        crawled = crawl(site.url(), max_redirects=3, order=order, **QUICK)
    assert crawled.paths == ["/", "/ok"]
    assert sorted(asked(site)) == ["/", "/a", "/b", "/bad", "/n0", "/n1", "/n2", "/n3", "/ok", "/self"]
    assert sorted(refusals(crawled).values()) == ["bad-redirect"] + ["too-many-redirects"] * 3


@pytest.mark.parametrize("order", ["fast", "bfs"])
@pytest.mark.parametrize("by", ["/", "/gate"])
def test_a_bounce_for_a_cookie_is_followed(crawl, order, by):
    def home(handler):
        return "welcome" if handler.headers["Cookie"] == f"id={SECRET}" else gate if by == "/" else moved(by)

    gate = moved("/", **{"set-cookie": f"id={SECRET}"})
    with Site({"/gate": gate, "/": home}) as site:
        assert crawl(site.url(), order=order, **QUICK).paths == ["/"]


def test_a_bounce_that_no_cookie_ends_is_given_up(crawl):
    with Site({"/": page("", "/a"), "/a": moved("/a", **{"set-cookie": "id=1"})}) as site:
        assert refusals(crawl(site.url(), **QUICK)) == {site.url("/a"): "too-many-redirects"}
    assert site.paths.count("/a") == 5


def test_a_site_that_insists_on_session_ids_is_read_once(crawl):
    numbers = itertools.count()

    def route(handler):
        path, _, query = handler.path.partition("?")
        session = f"?PHPSESSID={next(numbers):032x}"
        if path == ROBOTS:
            return None
        return page(f"text of {path}", f"/{session}", f"/a{session}") if query else moved(path + session)

    with Site(route) as site:
        assert [path.partition("?")[0] for path in crawl(site.url(), delay=0).paths] == ["/", "/a"]


def test_a_header_goes_only_to_the_seeds_origin_and_is_never_saved_or_shown(tmp_path):
    header = ["--header", f"X-Token: {SECRET}"]
    with Site({"/": "b"}, "127.0.0.2") as other, Site({"/": "c"}) as port, Site({}) as site:
        site.routes = {"/": page("", "/r", port.url()), "/r": moved(other.url())}
        options = ["--allow", "127.0.0.*", "--delay", 0, "--workers", 1]
        first = clew(site.url(), *options, *header, "--max-pages", 1, cwd=tmp_path)
        refused = clew(site.url(), "--max-pages", 9, cwd=tmp_path)
        last = clew(site.url(), *header, "--max-pages", 9, cwd=tmp_path)
    assert [run.returncode for run in (first, refused, last)] == [0, 1, 0]
    assert "X-Token" in refused.stderr
    assert [arrival.headers["X-Token"] for arrival in site.arrivals] == [SECRET] * 4
    assert [arrival.headers["X-Token"] for arrival in other.arrivals + port.arrivals] == [None] * 6
    assert SECRET.encode() not in saved(tmp_path)
    assert not any(SECRET in run.stdout + run.stderr for run in (first, refused, last))


def test_drips_endless_bodies_and_bombs_cost_one_page_each(crawl):
    bad = {
        "/head": endless(b"X-Slow: ", b"a"),
        "/drip": endless(b"\r\n", b"a"),
        "/flood": endless(b"\r\n", b"a" * 500_000),
        "/bomb": Reply(gzip.compress(b" " * 20_000_000, 1), headers={"content-encoding": "gzip"}),
    }
    with Site({"/": page("", *bad, "/ok"), "/ok": "ok"} | bad) as site:
        crawled = crawl(site.url(), timeout=2, max_bytes=100_000, retries=0, per_host=8, **QUICK)
    assert crawled.paths == ["/", "/ok"]
    assert [refusals(crawled)[site.url(path)] for path in bad] == ["timeout", "timeout", "too-large", "too-large"]


def test_bodies_are_judged_by_their_first_bytes_as_in_a_corpus(crawl):
    def typed(name):
        return f"Content-Type: {name}\r\n\r\n".encode()

    routes = {
        "/film": endless(typed("video/mp4"), b"a"),
        "/blob": endless(typed("application/octet-stream"), bytes(4096)),
        "/zip": endless(b"Content-Length: 999999999\r\n" + typed("text/html") + b"PK\x03\x04", b"a" * 4096),
        "/html": Reply(page("three plain words"), headers={"content-type": "application/octet-stream"}),
        "/notes": Reply("two words", headers={"content-type": "text/markdown"}),
    }
    with Site({"/": page("", *routes)} | routes) as site:
        rows = crawl(site.url(), **QUICK).rows("pages")[1:]
    assert [(row["kind"] == "other", row["words"]) for row in rows] == [(True, 0)] * 3 + [(False, 3), (False, 2)]


@pytest.fixture
def cached():
    def unless(name, value, text, given):
        return lambda handler: Reply(text, 304 if handler.headers[name] == value else 200, {given: value})

    date = "Mon, 01 Jan 2024 00:00:00 GMT"
    routes = {
        "/": unless("If-None-Match", '"v1"', page("home", "/dated", "/plain"), "etag"),
        "/dated": unless("If-Modified-Since", date, "three dated words", "last-modified"),
        "/plain": "old",
    }
    with Site(routes) as site:
        yield site


def conditional(site):
    return [each.path for each in site.arrivals if each.headers["If-None-Match"] or each.headers["If-Modified-Since"]]


def test_a_restart_revalidates_the_previous_crawls_pages(crawl, cached):
    crawl(cached.url(), **QUICK)
    cached.routes["/plain"] = "quite new"
    for _ in range(2):
        cached.arrivals.clear()
        rows = crawl(cached.url(), restart=True, **QUICK).rows("pages")
        assert [(row["status"], row["words"], row["reused"]) for row in rows] == [(200, n, False) for n in (1, 3, 2)]
        assert conditional(cached) == ["/", "/dated"]


def test_a_304_updates_the_stored_headers_but_not_those_of_the_body(crawl):
    first = Reply(page("home", "/a"), headers={"etag": '"1"', "x-kept": "old", "x-list": ["a", "b"]})
    fresh = {"x-robots-tag": "nofollow", "x-list": ["c", "d"], "content-type": "image/png"}
    confirmed = Reply(b"", 304, fresh | {"connection": "x-hop", "x-hop": "1"})
    with Site({"/": lambda handler: confirmed if handler.headers["If-None-Match"] else first, "/a": "a"}) as site:
        before = crawl(site.url(), **QUICK).rows("pages")[0]["headers"]
        (row,) = crawl(site.url(), restart=True, **QUICK).rows("pages")
    assert row["headers"] == before | {"x-robots-tag": "nofollow", "x-list": "c, d"}


def test_pages_younger_than_max_age_are_reused_without_a_request(crawl, cached):
    before = crawl(cached.url(), **QUICK).rows("pages")
    cached.arrivals.clear()
    rows = crawl(cached.url(), restart=True, max_age=1, **QUICK).rows("pages")
    assert cached.paths == ["/sitemap.xml"]
    assert [(row["url"], row["words"], row["fetched_at"], row["reused"]) for row in rows] == [
        (row["url"], row["words"], row["fetched_at"], True) for row in before
    ]
    crawl(cached.url(), restart=True, max_age=1e-9, **QUICK)
    assert asked(cached) == ["/", "/dated", "/plain"]


def test_no_bodies_keeps_the_words_but_nothing_to_revalidate(crawl, cached):
    assert [row["words"] for row in crawl(cached.url(), no_bodies=True, **QUICK).rows("pages")] == [1, 3, 1]
    assert len(crawl(cached.url(), restart=True, max_age=1, **QUICK).paths) == 3
    assert (len(asked(cached)), conditional(cached)) == (6, [])


@pytest.fixture
def names(monkeypatch):
    """example.test and its subdomains are loopback, and no other name is known."""
    look_up = socket.getaddrinfo

    def answer(host, *args, **options):
        if not host.endswith(("example.test", "127.0.0.1")):
            raise socket.gaierror
        return look_up("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", answer)


@pytest.mark.parametrize("twin", ["www.example.test", "new-example.test"])
def test_a_seed_needs_no_scheme_and_may_have_moved(crawl, names, twin):
    def route(handler):
        if not handler.headers["Host"].startswith(twin):
            return moved(f"http://{twin}:{site.port}{handler.path}", 301)
        return star(1).get(handler.path)

    with Site(route) as site:
        rows = crawl(f"example.test:{site.port}", **QUICK).rows("pages")
    assert [row["final_url"] for row in rows] == [f"http://{twin}:{site.port}{path}" for path in ("/", "/p0")]


def test_a_seed_whose_name_is_unknown_is_explained(crawl, names):
    with pytest.raises(ClewError, match=r"first page.*DNS.*nowhere\.test"):
        crawl("nowhere.test", retries=0)


@pytest.fixture
def secure(tmp_path):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Site(star(1), tls=context) as site:
        yield site


def test_an_untrusted_seed_is_explained_and_crawled_once_its_authority_is_given(crawl, secure, tmp_path):
    with Site(lambda handler: moved(secure.url(handler.path), 301)) as plain:
        with pytest.raises(ClewError, match=r"first page.*the certificate is not trusted.*--ca-bundle"):
            crawl(plain.url(), **QUICK)
        assert secure.paths == []
        assert crawl(ca_bundle=tmp_path / "ca.pem").paths == ["/", "/p0"]


@pytest.mark.parametrize(
    ("routes", "words"),
    [
        ({ROBOTS: "User-agent: *\nDisallow: /"}, "robots.txt forbids"),
        ({ROBOTS: Reply("", 500)}, "robots.txt answered 500"),
        ({"/": Reply("", 403)}, "answered 403"),
    ],
)
def test_a_seed_that_cannot_be_fetched_says_why_and_exits_with_1(tmp_path, routes, words):
    with Site(routes) as site:
        run = clew(site.url(), "--delay", 0, "--retries", 0, "--workers", 1, cwd=tmp_path)
    assert run.returncode == 1
    assert words in " ".join(run.stderr.split())


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl names the certificates in a folder")
@pytest.mark.parametrize("place", ["file", "second folder"])
def test_ssl_cert_dir_lists_folders_and_counts_beside_ssl_cert_file(crawl, secure, tmp_path, monkeypatch, place):
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        folder.mkdir()
    if place != "file":
        name = subprocess.check_output(["openssl", "x509", "-noout", "-hash", "-in", tmp_path / "ca.pem"], text=True)
        (tmp_path / "ca.pem").rename(folders[1] / f"{name.strip()}.0")
        trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", os.pathsep.join(map(str, folders)))
    assert crawl(secure.url(), **QUICK).paths == ["/", "/p0"]
