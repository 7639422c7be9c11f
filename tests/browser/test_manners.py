"""A rendered page's own requests are as polite as the crawl's, and waiting costs the page nothing."""

import os
import signal
import socket
import sys
import threading

import pytest

import clew
from clew.downloader import outages
from clew.errors import ClewError
from tests.browser.apps import QUICK, data, prose, script, shell, showing, words
from tests.browsers import browsers_under
from tests.engine.sites import ROBOTS, gaps, in_turn, most_at_once
from tests.running import wait_for
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("browser")

SCRIPTED = '<div id="app"></div><script src="/app.js"></script><link rel="stylesheet" href="/app.css">'
CORS = {"access-control-allow-origin": "*"}


@pytest.fixture
def two_seconds_a_page(monkeypatch):
    monkeypatch.setattr("clew.browser.tab.SETTLE_SECONDS", 2)
    monkeypatch.setattr("clew.browser.browser.SETTLE_SECONDS", 2)
    monkeypatch.setattr("clew.browser.browser.READ_SECONDS", 1)


def test_they_obey_each_hosts_robots_txt_at_every_hop_and_its_pace(crawl):
    routes = {
        ROBOTS: "User-agent: *\nCrawl-delay: 0.2\nDisallow: /private",
        "/detour": Reply("", 302, CORS | {"location": "/private/b"}),
        "/data": data("", **CORS),
    }
    with Site(routes, "127.0.0.2") as other:
        code = f"""for (const origin of ["", "{other.origin}"])
            for (const path of ["/private/a", "/detour", "/data", "/data"]) fetch(origin + path).catch(() => {{}})"""
        with Site(routes | {"/": showing(prose("shown"), code)}) as site:
            crawled = crawl(site.url(), allow=["127.0.0.1", "127.0.0.2"], delay=0, no_sitemaps=True)
    assert sorted(other.paths) == ["/data", "/data", "/detour", ROBOTS]
    assert sorted(site.paths) == ["/", *sorted(other.paths)]
    assert min(gaps(site) + gaps(other)) >= 0.2
    assert "shownaa" in words(crawled)
    assert "obots.txt forbids its request for" in " ".join(clew.why(site.url(), crawled.state).details)


@pytest.mark.parametrize("public", ["127.0.0.1", None])
def test_a_name_that_leads_to_a_private_address_is_refused_to_a_public_page(crawl, monkeypatch, public):
    look_up, names = socket.getaddrinfo, {"inner.test": "127.0.0.2"}
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest, **more: look_up(names.get(host, host), *rest, **more)
    )
    monkeypatch.setattr("clew.downloader.guard.permits", lambda address: address == public)
    with Site({"/data": data("", **CORS)}, "127.0.0.2") as inner:
        code = f'fetch("http://inner.test:{inner.port}/data").catch(() => {{}})'
        with Site({"/": showing(prose("shown"), code)}) as site:
            assert "shownaa" in words(crawl(site.url(), delay=0))
    assert inner.paths == ([] if public else [ROBOTS, "/data"])


def test_they_keep_to_one_at_a_time(crawl):
    app = showing("shown", 'for (let n = 0; n < 4; n++) fetch("/slow?" + n)')
    with Site(lambda handler: app if handler.path == "/" else handler.pause(0.05)) as site:
        crawl(site.url(), delay=0)
    assert (sum(path.startswith("/slow") for path in site.paths), most_at_once(site)) == (4, 1)


def test_waiting_for_the_pace_spends_neither_the_pages_time_nor_its_own_limits(crawl, two_seconds_a_page):
    code = """const stop = new AbortController(), limit = setTimeout(() => stop.abort(), 1600);
        const xhr = (path) => new Promise((done, fail) => {
            const x = new XMLHttpRequest; x.open("GET", path); x.timeout = 500;
            x.onload = done; x.ontimeout = fail; x.send() });
        Promise.all([0, 1, 2, 3].map((n) => fetch("/data?" + n, { signal: stop.signal })).concat(
            fetch("/data?4", { signal: AbortSignal.timeout(500) }), xhr("/data?5"),
        )).then(() => (clearTimeout(limit), show("patient")))"""
    with Site({"/": shell(code)}) as site:
        crawled = crawl(site.url(), delay=0.6, ignore_robots=True)
    assert "patient" in words(crawled)
    assert "settled" not in " ".join(clew.why(site.url(), crawled.state).details)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")
def test_a_browser_that_gets_no_processor_fails_no_page(crawl, two_seconds_a_page):
    def starve():
        processes = browsers_under(os.getpid())
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        threading.Timer(4, lambda: [process.send_signal(signal.SIGCONT) for process in processes]).start()

    routes = {"/": shell('fetch("/begun").then(() => show("survived"))'), "/begun": lambda _: starve()}
    with Site(routes) as site:
        assert "survived" in words(crawl(site.url(), **QUICK))


def test_scripts_and_styles_are_fetched_once_though_the_browser_closes_between_pages(crawl, monkeypatch):
    monkeypatch.setattr("clew.browser.source.IDLE_SECONDS", 0.1)

    def once_it_has_closed(_):
        wait_for(lambda: not browsers_under(os.getpid()))
        return SCRIPTED

    code = 'app.innerHTML = `<a href="/b">at${location.pathname.slice(1)}page</a>`'
    style = Reply("", headers={"content-type": "text/css"})
    with Site({"/a": SCRIPTED, "/b": once_it_has_closed, "/app.js": script(code), "/app.css": style}) as site:
        assert {"atapage", "atbpage"} <= words(crawl(site.url("/a"), **QUICK)).keys()
    assert (site.paths.count("/app.js"), site.paths.count("/app.css")) == (1, 1)


def test_one_that_fails_for_a_moment_is_retried(crawl):
    app = shell('fetch("/data").then((r) => r.json()).then(show)')
    with Site({"/": app, "/data": in_turn(Reply("", 500), data("arrived"))}) as site:
        assert "arrived" in words(crawl(site.url(), delay=0))


def test_a_page_that_polls_a_silent_server_is_read_all_the_same(crawl):
    app = showing("polling", 'const poll = () => fetch("/silent").catch(() => setTimeout(poll, 100)); poll()')
    with Site({"/": app, "/silent": lambda handler: handler.pause(60)}) as site:
        assert "polling" in words(crawl(site.url(), delay=0, timeout=2))
    assert site.paths.count("/silent") == 1


def test_an_outage_in_mid_page_leaves_the_page_queued(crawl, monkeypatch):
    monkeypatch.setattr(outages, "MAX_OUTAGE_SECONDS", 0.3)

    def break_down(_):
        site.routes = lambda _: Reply("", 500)
        return Reply("", 500)

    routes = {"/": page("home", "/app"), "/app": shell('fetch("/data").then((r) => r.json()).then(show)')}
    with Site(routes | {"/data": break_down}) as site:
        with pytest.raises(ClewError, match="run the same command"):
            crawl(site.url(), **QUICK)
        site.routes = routes | {"/data": data("arrived")}
        assert "arrived" in words(crawl())


def test_pages_that_fill_the_memory_for_waiting_ones_still_get_their_answers(crawl, monkeypatch):
    monkeypatch.setattr("clew.engine.web.MAX_BACKLOG_BYTES", 1)
    pages = {f"/{name}": shell(f'fetch("/data").then(() => show("{prose(name)}"))') for name in "abc"}
    with Site({"/": page("home", *pages), **pages}) as site:
        assert {"aaa", "baa", "caa"} <= words(crawl(site.url(), delay=0.05)).keys()


def test_a_secret_that_a_script_shows_is_not_stored(crawl):
    secret = "k7heron4711"
    code = """fetch("/me").then(answer => answer.text()).then(token => fetch(`/data?k=${token}`))
        .then(answer => answer.text()).then(text => document.body.append(`${text} ${document.cookie}`))"""
    routes = {
        "/": Reply(showing(prose("shown"), code), headers={"set-cookie": f"copy={secret}"}),
        "/me": secret,
        f"/data?k={secret}": "welcome",
    }
    with Site(routes) as site:
        (row,) = crawl(site.url(), header=[f"X-Token: {secret}"], **QUICK).rows("documents")
    assert ("welcome copy=redacted" in row["text"], secret in str(row)) == (True, False)


def test_latin_1_cookies_pass_through_the_browser_unchanged(crawl):
    latin = {"set-cookie": ["first=caf\xe9", "plain=1"]}
    routes = {
        "/": Reply(showing(prose("shown") + "<a href=/next>on</a>", "fetch('/data')"), headers=latin),
        "/data": Reply("", headers={"set-cookie": "second=th\xe9"}),
        "/next": "next",
    }
    with Site(routes) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/next"]
    sent = {each.path: each.headers["Cookie"] for each in site.arrivals}
    assert (sent["/data"], sent["/next"]) == ("first=caf\xe9; plain=1", "first=caf\xe9; plain=1; second=th\xe9")
