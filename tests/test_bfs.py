import random
import threading
from itertools import pairwise

import pytest

from clew.bfs import HtmlFetcher, HttpFetcher, crawl
from clew.downloader.http import close
from clew.errors import ClewError
from tests.server import Reply, Site, page

S = "http://site.test"


class Web:
    def __init__(self, links):
        self.links, self.calls = links, []

    def get_urls(self, url):
        self.calls.append(url)
        links = self.links.get(url.removeprefix(S), [])
        return links() if callable(links) else links


@pytest.fixture(autouse=True)
def closed_connections():
    yield
    close()


def test_pages_come_in_breadth_first_order():
    web = Web({"/": ["/a", "http://other.com/", "/b"], "/a": ["/c", "/#top"]})
    assert isinstance(web, HtmlFetcher)
    assert crawl(f"{S}/#start", web) == web.calls == [f"{S}/", f"{S}/a", f"{S}/b", f"{S}/c"]


def test_urls_keep_their_spelling_and_the_exact_hostname():
    kept = ["HTTP://Site.test:80/A/../b?", f"{S}/é x", "https://site.test:8/", f"{S}/", f"{S}/a/a/a/a/a/a"]
    left = ["http://www.site.test/", "http://site.test@other.test/", "http://[x", "mailto:a@site.test", "#x"]
    assert crawl(S, Web({"": left + kept})) == [S, *kept]


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("limit", [0, 1, 17, 1000])
def test_any_workers_give_the_same_list_and_never_fetch_past_the_limit(workers, limit):
    chance = random.Random(1)
    links = {f"/{n}": [f"/{chance.randrange(80)}" for _ in range(3)] for n in range(80)}
    order = ["/0"]
    for path in order:
        order += [link for link in dict.fromkeys(links[path]) if link not in order]
    web = Web(links)
    urls = crawl(f"{S}/0", web, limit, workers=workers)
    assert urls == [S + path for path in order[:limit]]
    assert sorted(web.calls) == sorted(urls)


def test_workers_fetch_at_the_same_time():
    both = threading.Barrier(2, timeout=10)

    def meet():
        both.wait()
        return ["/c"]

    assert crawl(f"{S}/", Web({"/": ["/a", "/b"], "/a": meet, "/b": meet}), workers=2)[-1] == f"{S}/c"


@pytest.mark.parametrize("workers", [1, 3])
def test_a_page_that_raises_costs_only_its_links(workers, caplog):
    web = Web({"/": ["/a", "/b"], "/a": lambda: 1 / 0, "/b": ["/c"]})
    assert crawl(f"{S}/", web, workers=workers) == [f"{S}/", f"{S}/a", f"{S}/b", f"{S}/c"]
    assert caplog.messages == [f"No links from {S}/a: division by zero"]


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="absolute URL"):
        crawl("site.test", Web({}))
    with pytest.raises(ValueError, match="workers"):
        crawl(S, Web({}), workers=0)
    with pytest.raises(AttributeError, match="get_urls"):
        crawl(S, object())


def test_links_are_resolved_against_where_redirects_led():
    routes = {
        "/old": Reply("", 301, {"Location": "/new/", "Set-Cookie": "a=1"}),
        "/new/": page("<img src='i.png'>", "next#top", "http://[x", "next"),
    }
    with Site(routes) as site:
        assert crawl(site.url("/old"), HttpFetcher(delay=0)) == [site.url("/old"), site.url("/new/next")]
    assert site.paths == ["/robots.txt", "/old", "/new/", "/new/next"]
    assert site.arrivals[2].headers["Cookie"] == "a=1"
    assert site.arrivals[2].headers["User-Agent"].startswith("Clew/")


@pytest.mark.parametrize(
    ("path", "message"), [("/door", "robots.txt forbids"), ("/loop", "more than 10"), ("/no", "answered 404")]
)
def test_a_page_that_cannot_be_had_raises_with_the_reason(path, message):
    routes = {
        "/robots.txt": b"User-agent: clew\nDisallow: /private",
        "/door": Reply("", 302, {"Location": "/private"}),
        "/loop": Reply("", 302, {"Location": "/loop"}),
    }
    with Site(routes) as site, pytest.raises(ClewError, match=message):
        HttpFetcher(delay=0).get_urls(site.url(path))
    assert "/private" not in site.paths


def test_nothing_is_fetched_while_robots_txt_is_unavailable():
    with Site({"/robots.txt": Reply("", 500)}) as site, pytest.raises(ClewError, match="answered 500"):
        HttpFetcher(delay=0).get_urls(site.url())
    assert site.paths == ["/robots.txt"]


def test_files_and_nofollow_pages_have_no_links():
    routes = {
        "/file": Reply(page("", "/a"), headers={"Content-Type": "application/pdf"}),
        "/shy": Reply(page("", "/a"), headers={"X-Robots-Tag": "nofollow"}),
    }
    with Site(routes) as site:
        assert [HttpFetcher(delay=0).get_urls(site.url(path)) for path in routes] == [[], []]


@pytest.mark.parametrize(("delay", "robots"), [(0.1, b""), (0, b"User-agent: *\nCrawl-delay: 0.1")])
def test_workers_share_a_hosts_delay(delay, robots):
    with Site({"/robots.txt": robots, "/": page("", "/a", "/b", "/c")}) as site:
        crawl(site.url(), HttpFetcher(delay=delay), workers=3)
    assert len(site.arrivals) == 5
    assert min(b.time - a.time for a, b in pairwise(site.arrivals)) >= 0.1


def test_retry_after_holds_the_host():
    with Site({"/": page("", "/a", "/b"), "/a": Reply("", 429, {"Retry-After": 1})}) as site:
        crawl(site.url(), HttpFetcher(delay=0))
    assert site.arrivals[-1].time - site.arrivals[-2].time >= 1


def test_a_failure_that_may_pass_is_tried_again_and_no_other(monkeypatch):
    monkeypatch.setattr("clew.downloader.retries.FIRST_BACKOFF", 0.001)
    answers = iter([Reply("", 502), page("", "/gone")])
    with Site({"/": lambda _: next(answers)}) as site:
        assert crawl(site.url(), HttpFetcher(delay=0, retries=2)) == [site.url(), site.url("/gone")]
    assert site.paths == ["/robots.txt", "/", "/", "/gone"]


def test_links_past_the_limit_are_warned_of(monkeypatch, caplog):
    monkeypatch.setattr("clew.parsing.links.MAX_LINKS", 2)
    with Site({"/": page("", "/a", "/b", "/c")}) as site:
        assert len(HttpFetcher(delay=0).get_urls(site.url())) == 2
    assert f"{site.url()} passed a limit" in caplog.text
