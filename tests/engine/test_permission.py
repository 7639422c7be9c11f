import gzip

import pytest

from clew.downloader import retries
from clew.downloader import robots as robots_cache
from tests.engine.sites import QUICK, ROBOTS, asked, in_turn, moved, refusals, repeated, star
from tests.server import Reply, Site, page

FORBID = "User-agent: *\nDisallow: /p0"


def urlset(*urls, tags=("urlset", "url")):
    whole, each = tags
    return f"\n<?xml version='1.0'?><{whole}>{''.join(f'<{each}><loc>{u}</loc></{each}>' for u in urls)}</{whole}>"


def test_robots_txt_is_read_once_and_obeyed_after_a_resume(crawl):
    with Site(star(2) | {ROBOTS: FORBID}) as site:
        crawl(site.url(), max_pages=1, **QUICK)
        crawled = crawl(max_pages=9)
    assert site.paths == [ROBOTS, "/", "/p1", "/sitemap.xml"]
    assert refusals(crawled) == {site.url("/p0"): "robots"}


@pytest.mark.parametrize("answer", [Reply(FORBID, 401), Reply(FORBID, 403), moved(ROBOTS), moved("ftp://a.test/")])
def test_a_4xx_or_a_redirect_to_nowhere_allows_all(crawl, answer):
    with Site(star(1) | {ROBOTS: answer}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p0"]


def test_nothing_is_fetched_until_a_failing_robots_txt_is_well(crawl, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.01)
    with Site(star(2) | {ROBOTS: in_turn(Reply("", 503), Reply("", 500), Reply("", 502), FORBID)}) as site:
        crawl(site.url(), **QUICK)
    assert site.paths == [ROBOTS] * 4 + ["/", "/p1", "/sitemap.xml"]


def test_a_host_whose_robots_txt_stayed_unwell_is_tried_again_by_the_next_run(crawl):
    with Site({"/": "home"}) as first, Site({ROBOTS: in_turn(Reply("", 503), None), "/": "b"}, "127.0.0.2") as second:
        crawled = crawl(first.url(), seed=[first.url(), second.url()], retries=0, **QUICK)
        assert (refusals(crawled), asked(second)) == ({second.url(): "robots-unavailable"}, [])
        assert crawl().paths == ["/", "/"]


def test_robots_txt_may_redirect_to_another_host(crawl):
    with Site({"/rules": FORBID}, "127.0.0.2") as other, Site(star(2) | {ROBOTS: moved(other.url("/rules"))}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p1"]
    assert other.paths == ["/rules"]


def test_an_expired_robots_txt_is_read_again(crawl, monkeypatch):
    monkeypatch.setattr(robots_cache, "LIFETIME", 0.5)
    with Site(star(2) | {ROBOTS: in_turn("", FORBID)}) as site:
        assert crawl(site.url(), delay=0.55).paths == ["/", "/p1"]


def test_scope_and_robots_txt_apply_at_every_hop(crawl):
    with Site({ROBOTS: FORBID}, "127.0.0.2") as inside, Site({}, "127.0.0.3") as outside:
        hops = {"/a": moved("/p0"), "/b": moved(inside.url("/p0")), "/c": moved(outside.url())}
        with Site({"/": page("", *hops), ROBOTS: FORBID} | hops) as site:
            crawled = crawl(site.url(), allow=["127.0.0.1", "127.0.0.2"], **QUICK)
    assert refusals(crawled) == {site.url("/p0"): "robots", inside.url("/p0"): "robots", outside.url(): "scope"}
    assert (asked(site), inside.paths, outside.paths) == (["/", "/a", "/b", "/c"], [ROBOTS], [])


@pytest.mark.parametrize(
    "home",
    [
        '<meta name="robots" content="noindex, nofollow"><a href="/p0">on</a>',
        Reply(page("home", "/p0"), headers={"x-robots-tag": "nofollow"}),
    ],
)
def test_nofollow_is_obeyed_until_robots_are_ignored(crawl, home):
    with Site(star(1) | {"/": home}) as site:
        assert refusals(crawl(site.url(), **QUICK)) == {site.url("/p0"): "nofollow"}
        assert asked(site) == ["/"]
        assert crawl(ignore_robots=True).paths == ["/", "/p0"]


def test_ignore_robots_does_not_even_ask(crawl):
    with Site(star(1) | {ROBOTS: FORBID}) as site:
        crawl(site.url(), ignore_robots=True, **QUICK)
    assert site.paths == ["/", "/p0"]


@pytest.fixture
def mapped():
    with Site(
        {"/": page("", "/a"), "/a": page("", "/b"), "/b": "b", "/x": page("", "/z"), "/y": "y", "/z": "z"}
    ) as site:
        maps = [site.url("/one.xml.gz"), site.url("/old"), site.url("/index.xml"), site.url("/lost.xml")]
        site.routes |= {
            ROBOTS: "Sitemap: /index.xml",
            "/index.xml": urlset(*maps, tags=("sitemapindex", "sitemap")),
            "/one.xml.gz": gzip.compress(urlset(site.url("/x"), site.url("/a"), "http://127.0.0.9/").encode()),
            "/old": moved("/two.txt"),
            "/two.txt": Reply(gzip.compress(site.url("/y").encode()), headers={"content-encoding": "gzip"}),
        }
        yield site


@pytest.mark.parametrize("order", ["fast", "bfs"])
def test_pages_that_only_sitemaps_list_come_after_the_linked_ones(crawl, mapped, order):
    paths = crawl(mapped.url(), order=order, **QUICK).paths
    assert (paths[:3], sorted(paths[3:])) == (["/", "/a", "/b"], ["/x", "/y", "/z"])
    assert mapped.paths[:5] == [ROBOTS, "/", "/a", "/b", "/index.xml"]
    assert repeated(mapped) == ["/lost.xml"]  # an error is checked again


def test_sitemaps_outlast_a_stop_and_are_read_once(crawl, mapped):
    crawl(mapped.url(), max_pages=2, **QUICK)
    assert "/index.xml" not in mapped.paths
    assert len(crawl(max_pages=4).paths) == 4
    assert sorted(crawl(max_pages=99).paths) == ["/", "/a", "/b", "/x", "/y", "/z"]
    assert repeated(mapped) == ["/lost.xml"]  # an error is checked again


def test_no_sitemaps_reads_none(crawl, mapped):
    crawl(mapped.url(), no_sitemaps=True, **QUICK)
    assert asked(mapped) == ["/", "/a", "/b"]
