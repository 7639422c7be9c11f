import itertools
import os
from contextlib import suppress

import psutil
import pytest

import clew
from clew.engine import subrequests
from clew.scope import Patterns
from clew.urls import split
from tests.browser.apps import QUICK, data, found, prose, script, shell, showing, words
from tests.browsers import browsers_under, is_gone
from tests.running import PATIENCE, finish, start, wait_for
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("browser")


def site_of(pages, others=None):
    return Site({"/": page(prose("home"), *pages), **pages, **(others or {})})


def test_content_is_waited_for_however_it_comes(crawl):
    tall = '<div style="height: 3000px"></div>'
    pages = {
        "/timer": showing('<a href="/">wait</a>', 'setTimeout(() => show("timed"), 400)'),
        "/xhr": shell('x = new XMLHttpRequest; x.open("GET", "/slow"); x.onload = () => show(x.response); x.send()'),
        "/module": showing('<a href="/">wait</a>', 'import("/moved.js").then((m) => show(m.word))'),
        "/shadow": showing(
            "<x-card><b>slotted</b><i slot=none>unshown</i></x-card>",
            'document.querySelector("x-card").attachShadow({ mode: "open" }).innerHTML ='
            ' "<p>shaded <slot></slot></p><a href=/behind></a>"',
        ),
        "/lazy": showing(
            f'<a href="/">top</a>{tall}<p id="end">end</p>',
            "new IntersectionObserver(([e]) => e.isIntersecting && end.append(' lazily')).observe(end)",
        ),
        "/endless": showing(
            f'<a href="/">top</a>{tall}',
            "onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 50 &&"
            f" document.body.insertAdjacentHTML('beforeend', '<p>batch</p>{tall}')",
        ),
        "/legacy": Reply(showing("", 'show("café")').encode("cp1252"), headers={"content-type": "text/html"}),
    }
    others = {
        "/slow": lambda handler: (handler.pause(0.3), "awaited")[1],
        "/moved.js": Reply("", 302, {"location": "/lib/real.js"}),
        "/lib/real.js": script('export { word } from "./word.js"'),
        "/lib/word.js": script('export const word = "imported"'),
        "/behind": page("reached"),
    }
    with site_of(pages, others) as site:
        counts = words(crawl(site.url(), stopwords="none", **QUICK))
    assert {"timed", "awaited", "imported", "shaded", "slotted", "reached", "lazily", "café"} <= counts.keys()
    assert not {"wait", "unshown"} & counts.keys()
    assert counts["batch"] == 5


def test_a_scripts_navigations_meet_scope_robots_and_the_pace(crawl):
    with Site({"/": page("away")}, host="127.0.0.2") as other:
        pages = {
            "/old": shell('location.replace("/new")'),
            "/sly": shell('location.href = "/private"'),
            "/out": shell(f'location.href = "{other.url()}"'),
            "/frame": showing('framed <iframe src="/private"></iframe>', 'open("/private"); open("/popup")'),
            "/moved": showing("settled", 'history.replaceState(null, "", "/popup")'),
        }
        others = {"/robots.txt": "User-agent: *\nDisallow: /private", "/new": page("new"), "/popup": page("popup")}
        with site_of(pages, others) as site:
            crawled = crawl(site.url(), delay=0.1)
    assert other.paths == []
    assert set(site.paths) == {"/", "/sitemap.xml", *pages, *others}
    assert min(second.time - first.time for first, second in itertools.pairwise(site.arrivals)) >= 0.1
    assert (site.url("/old"), site.url("/new")) in {(row["url"], row["final_url"]) for row in crawled.rows("pages")}
    skipped = {row["url"]: row["rule"] for row in crawled.rows("skipped")}
    assert (skipped[site.url("/private")], skipped[other.url()]) == ("robots", "scope")


def test_a_pages_own_requests_are_bounded(crawl, tmp_path, monkeypatch):
    # Each page must settle by itself: a deadline would cut its requests short on a loaded machine.
    monkeypatch.setattr("clew.browser.tab.SETTLE_SECONDS", PATIENCE)
    monkeypatch.setattr("clew.browser.browser.SETTLE_SECONDS", PATIENCE)
    monkeypatch.setattr("clew.browser.browser.READ_SECONDS", PATIENCE)
    (secret := tmp_path / "secret.txt").write_text("classified")
    pages = {
        "/greedy": showing("greedy", 'for (let n = 0; n < 200; n++) fetch("/api/" + n).catch(() => {})'),
        "/heavy": shell('fetch("/large").then((r) => r.text()).then(() => show("swallowed"), () => show("spared"))'),
        "/rude": showing(
            '<img src="/no/image"><video src="/no/video"></video><style>@font-face { font-family: f; src: url(/no/f) }'
            '</style><a download href="/no/file" style="font-family: f">polite</a>',
            'alert(1); confirm(2); document.querySelector("a").click(); document.querySelector("a").href = "/";'
            'new WebSocket("ws://" + location.host + "/no/socket"); navigator.sendBeacon("/no/beacon");'
            'navigator.serviceWorker.register("/no/worker.js"); fetch("/no/put", { method: "PUT" });'
            f'fetch("/denied"); fetch("/detour"); fetch("{secret.as_uri()}").then((r) => r.text()).then(show)',
        ),
    }
    others = {"/large": "x" * 200_000, "/detour": Reply("", 302, {"location": "/denied"})}
    with site_of(pages, others) as site:
        crawled = crawl(site.url(), deny=["/denied", "/no/file"], max_bytes=100_000, timeout=PATIENCE, **QUICK)
    assert sum(path.startswith("/api/") for path in site.paths) == subrequests.MAX_DATA_REQUESTS
    assert [path for path in site.paths if path.startswith(("/no/", "/denied"))] == []
    assert "/detour" in site.paths
    assert {"greedy", "spared", "polite"} <= words(crawled).keys()
    assert "classified" not in words(crawled)
    assert "Its requests exceeded the limits for one page." in clew.why(site.url("/greedy"), crawled.state).details


def test_cookies_are_shared_and_headers_go_to_the_seeds_origin_alone(crawl, monkeypatch):
    monkeypatch.setattr("tests.server.Handler.do_POST", lambda handler: handler.do_GET(), raising=False)

    def query(handler):
        asked = handler.rfile.read(int(handler.headers["Content-Length"])).decode()
        return data(f'{asked} <a href="/next">on</a>', **{"set-cookie": "api=2; Path=/"})

    with Site({"/lib.js": script("")}) as other:
        code = """document.cookie = "script=3";
            fetch("/api/query", { method: "POST", body: "posted" }).then((r) => r.json()).then(show)"""
        index = shell(code) + f'<script src="{other.url("/lib.js")}"></script>'
        front = Reply(index, headers={"set-cookie": "first=1; Path=/api; HttpOnly"})
        with Site({"/": front, "/api/query": query, "/next": page("next")}) as site:
            crawled = crawl(site.url(), header=["X-Key: secret"], user_agent="Tester/1", **QUICK)
    sent = {arrival.path: arrival.headers for arrival in site.arrivals + other.arrivals}
    assert "posted" in words(crawled)
    assert sent["/api/query"]["Cookie"] == "first=1; script=3"
    assert sorted(sent["/next"]["Cookie"].split("; ")) == ["api=2", "script=3"]
    assert (sent["/api/query"]["X-Key"], sent["/lib.js"]["X-Key"]) == ("secret", None)
    assert sent["/lib.js"]["User-Agent"] == "Tester/1"


@pytest.mark.parametrize(
    ("method", "url", "permitted"),
    [
        ("GET", "https://cdn.test/a", True),
        ("POST", "https://api.site.test/a", True),
        ("POST", "https://cdn.test/a", False),
        ("DELETE", "https://site.test/a", False),
        ("GET", "http://127.0.0.1/a", False),
        ("GET", "http://localhost/a", False),
    ],
)
def test_a_page_may_read_the_web_and_post_to_its_own_site(method, url, permitted):
    assert subrequests.permits(split("https://site.test/"), Patterns(["*.site.test"]), method, split(url)) is permitted


def test_a_script_that_never_ends_or_a_page_that_never_settles_costs_one_page(crawl, monkeypatch):
    monkeypatch.setattr("clew.browser.tab.SETTLE_SECONDS", 2)
    monkeypatch.setattr("clew.browser.browser.SETTLE_SECONDS", 0)
    pages = {
        "/spinning": shell("for (;;);"),
        "/restless": showing("restless", 'setInterval(() => document.body.append(""), 0)'),
        "/good": showing("good"),
    }
    with site_of(pages) as site:
        crawled = crawl(site.url(), **QUICK)
    assert sorted(found(crawled, site)) == ["/", "/good", "/restless"]
    assert {"good", "restless"} <= words(crawled).keys()
    assert clew.why(site.url("/spinning"), crawled.state).rule == "render"
    assert "It had not settled by the deadline." in clew.why(site.url("/restless"), crawled.state).details
    assert browsers_under(os.getpid()) == []


def test_a_browser_that_dies_costs_only_the_page_that_kills_it(crawl):
    def kill(_):
        for process in browsers_under(os.getpid()):
            with suppress(psutil.Error):
                process.kill()

    pages = {"/fatal": shell('fetch("/kill")'), "/a": showing("alpha"), "/b": showing("beta")}
    with site_of(pages, {"/kill": kill}) as site:
        crawled = crawl(site.url(), **QUICK)
    assert sorted(found(crawled, site)) == ["/", "/a", "/b"]
    assert {"alpha", "beta"} <= words(crawled).keys()
    assert clew.why(site.url("/fatal"), crawled.state).details[0] == "It crashed the browser."


def test_a_browser_is_reused_and_then_replaced(crawl, monkeypatch):
    monkeypatch.setattr("clew.browser.browser.MAX_PAGES_PER_BROWSER", 2)
    seen = []

    def note(_):
        seen.append(min(browsers_under(os.getpid()), key=lambda process: len(process.parents())).pid)

    pages = {f"/{name}": showing(prose(name), 'fetch("/note")') for name in "abc"}
    with site_of(pages, {"/note": note}) as site:
        crawl(site.url(), delay=0.01)
    first, second, third = seen
    assert first == second != third


def test_no_browser_outlives_a_killed_crawl(tmp_path):
    code = 'x = new XMLHttpRequest; x.open("GET", "/begun", false); x.send(); for (;;);'
    with Site({"/": shell(code)}) as site:
        process = start(site.url(), "--delay", 0, "--workers", 1, cwd=tmp_path)
        try:
            wait_for(lambda: "/begun" in site.paths)
            assert browsers_under(process.pid)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()
            finish(process)
    wait_for(lambda: all(map(is_gone, children)))


def test_a_seed_keeps_its_hash_route(crawl):
    with Site({"/": shell('show(location.hash == "#/docs" ? "zebrafish" : "home")')}) as site:
        (row,) = crawl(site.url("/#/docs"), **QUICK).rows("documents")
    assert (row["url"], "zebrafish" in row["text"]) == (site.url("/#/docs"), True)
