import selectors
import time
from contextlib import ExitStack
from email.utils import formatdate
from itertools import pairwise

import pytest

import clew
from clew.downloader import hosts, retries
from clew.engine import live
from clew.errors import ClewError
from tests.engine.sites import QUICK, ROBOTS, after, asked, gaps, in_turn, most_at_once, moved, slow, star, times
from tests.server import RAW, Reply, Site, page


def test_by_default_a_host_is_asked_every_half_second_over_one_connection(crawl):
    with Site(star(1)) as site:
        assert crawl(site.url()).paths == ["/", "/p0"]
    assert site.paths == [ROBOTS, "/", "/p0", "/sitemap.xml"]
    assert min(gaps(site)) >= 0.5
    assert {arrival.connection for arrival in site.arrivals} == {1}
    assert site.arrivals[0].headers["User-Agent"].startswith("Clew/")


def test_the_delay_holds_across_hang_ups_retries_and_redirects(crawl, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    routes = {"/": page("", "/a", "/r"), "/a": in_turn(RAW, Reply("", 500), "a"), "/r": moved("/b"), "/b": "b"}
    with Site(routes) as site:
        assert sorted(crawl(site.url(), delay=0.15).paths) == ["/", "/a", "/b"]
    assert sorted(asked(site)) == ["/", "/a", "/a", "/a", "/b", "/r"]
    assert min(gaps(site)) >= 0.15


def test_the_delay_holds_across_a_resume_and_a_restart(crawl):
    with Site(star(1)) as site:
        crawl(site.url(), delay=0.8, max_pages=1, ignore_robots=True)
        crawl(max_pages=2)
        crawl(site.url(), delay=0.8, max_pages=1, ignore_robots=True, restart=True)
    assert site.paths == ["/", "/p0", "/"]
    assert min(gaps(site)) >= 0.8


def test_a_hosts_own_delay_holds_up_no_other_host(crawl):
    with Site(star(1)) as first, Site(star(10), "127.0.0.2") as second:
        crawl(first.url(), seed=[first.url(), second.url()], delay=["0", "127.0.0.1=1"], traps="off")
    assert min(gaps(first)) >= 1
    assert len(asked(second)) == 11
    assert min(gaps(second)) < 0.5


@pytest.mark.parametrize(("options", "most"), [({}, 1), ({"per_host": 3}, 3), ({"per_host": 8, "concurrency": 2}, 2)])
def test_requests_at_a_time_reach_their_limit_and_no_more(crawl, options, most):
    routes = star(9)
    routes |= {path: after(lambda: len(asked(site)) > most, slow(0.03, "leaf")) for path in routes if path != "/"}
    with Site(routes) as site:
        assert len(crawl(site.url(), **QUICK, **options).paths) == 10
    assert most_at_once(site) == most


def test_concurrency_is_shared_by_all_hosts(crawl):
    with ExitStack() as stack:
        sites = [stack.enter_context(Site({"/": slow(0.1, "home")}, f"127.0.0.{n}")) for n in range(1, 7)]
        assert len(crawl(sites[0].url(), seed=[site.url() for site in sites], concurrency=2, **QUICK).paths) == 6
    assert most_at_once(*sites) <= 2


def test_crawl_delay_is_obeyed(crawl):
    with Site(star(1) | {ROBOTS: "User-agent: *\nCrawl-delay: 0.3"}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p0"]
    assert min(gaps(site)) >= 0.3


def test_another_port_does_not_cancel_a_hosts_crawl_delay(crawl):
    with Site(star(2)) as other, Site(star(2) | {ROBOTS: "User-agent: *\nCrawl-delay: 0.2"}) as site:
        assert len(crawl(site.url(), seed=other.url(), **QUICK).paths) == 6
    last = sorted(arrival.time for arrival in site.arrivals + other.arrivals)[-6:]  # after both robots.txt files
    assert min(later - earlier for earlier, later in pairwise(last)) >= 0.2


def test_a_long_crawl_delay_is_waited_out_in_full_and_the_user_is_told(crawl, caplog, tmp_path):
    def pause_once_told(_):
        if "asks in its robots.txt for 86400 seconds" in caplog.text:
            (tmp_path / "state" / "crawl.pause").touch()

    with Site(star(1) | {ROBOTS: "User-agent: *\nCrawl-delay: 86400"}) as site:
        assert crawl(site.url(), on_progress=pause_once_told, **QUICK).result.progress.state == "paused"
    assert site.paths == [ROBOTS]


def test_a_crawl_does_not_wait_out_the_delay_after_its_last_request(crawl):
    with Site({"/": "home"}) as site:
        assert crawl(site.url(), delay=86_400, ignore_robots=True).paths == ["/"]


@pytest.mark.parametrize("status", [429, 503, 302])
def test_retry_after_is_obeyed(crawl, status):
    first = Reply("", status, {"retry-after": "1", "location": "/next"})
    with Site({"/": in_turn(first, "home"), "/next": "home"}) as site:
        assert len(crawl(site.url(), **QUICK).paths) == 1
    assert gaps(site)[1] >= 1


@pytest.mark.parametrize("wait", ["3600", "9" * 400, formatdate(2**32, usegmt=True)], ids=["an hour", "ages", "a date"])
def test_a_long_retry_after_pauses_the_crawl_and_says_when_to_resume(crawl, tmp_path, wait):
    with Site(star(2) | {"/p0": Reply("", 429, {"retry-after": wait})}) as site:
        for _ in range(2):
            with pytest.raises(ClewError, match=r"asked crawlers to wait: run the same command after 2\d{3}-\d\d-"):
                crawl(site.url(), **QUICK)
    assert asked(site) == ["/", "/p0"]
    assert (clew.status(tmp_path / "state").state, clew.status(tmp_path / "state").queued) == ("paused", 2)


def test_another_site_that_asks_for_a_long_wait_is_left_alone_and_its_links_are_unverified(crawl):
    other = Site(lambda _: Reply("", 429, {"retry-after": "3600"}), "127.0.0.2")
    with other, Site({"/": page("", other.url("/a"), other.url("/b"))}) as site:
        found = clew.summary(crawl(site.url(), check_links=True, ignore_robots=True, **QUICK).state)
    assert (other.paths, found["broken_links"], len(found["unverified_links"])) == (["/a"], [], 2)


def test_other_hosts_go_on_while_one_is_waited_for_and_the_wait_outlasts_the_run(crawl, tmp_path):
    def pause_at(pages, seconds):
        until = time.monotonic() + seconds
        request = tmp_path / "state" / "crawl.pause"
        return lambda now: now.pages >= pages and time.monotonic() > until and request.touch()

    with Site({"/": Reply("", 429, {"retry-after": "200"})}) as busy, Site(star(5), "127.0.0.2") as other:
        other.routes["/"] = after(lambda: asked(busy), other.routes["/"])
        assert len(crawl(busy.url(), seed=[busy.url(), other.url()], on_progress=pause_at(6, 0), **QUICK).paths) == 6
        assert crawl(on_progress=pause_at(6, 1)).result.progress.queued == 1
    assert asked(busy) == ["/"]


def test_a_host_that_errs_gets_more_room(crawl):
    with Site(star(4) | {f"/p{n}": Reply("", 501) for n in range(4)}) as site:  # final, so no probe comes between
        crawl(site.url(), retries=0, **QUICK)
    assert all(gap >= least for gap, least in zip(gaps(site)[2:6], [0.1, 0.2, 0.25, 0.25], strict=True))


def test_a_host_that_slows_down_gets_more_room(crawl):
    routes = star(22)
    with Site(routes | {"/p20": slow(1, "slow")}) as site:
        crawl(site.url(), **QUICK)
    assert times(site, "/p21")[0] - times(site, "/p20")[0] >= 2


def test_the_loop_sleeps_while_it_waits(crawl, monkeypatch):
    turns, select = [], selectors.DefaultSelector.select
    monkeypatch.setattr(selectors.DefaultSelector, "select", lambda *given: turns.append(0) or select(*given))
    start = time.monotonic()
    with Site(star(2) | {"/p0": slow(0.4, "slow"), "/p1": in_turn(Reply("", 500), "well")}) as site:
        crawl(site.url(), delay=0.2, concurrency=1)
    assert 0 < len(turns) < 200 + 10 * (time.monotonic() - start) / live.POLL_SECONDS


def test_thousands_of_one_page_hosts_are_forgotten_when_they_are_done(crawl, monkeypatch):
    monkeypatch.setattr(live, "MAX_LINES", 40)
    monkeypatch.setattr(hosts, "MAX_IDLE_HOSTS", 20)
    held, new = [], hosts.Hosts.__missing__
    monkeypatch.setattr(hosts.Hosts, "__missing__", lambda self, host: held.append(len(self)) or new(self, host))
    homes = [f"http://h{number}.test/" for number in range(2000)]
    with Site(lambda handler: page("", *homes) if handler.path == homes[0] else "leaf") as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        crawled = crawl(homes[0], allow="*.test", ignore_robots=True, **QUICK)
    assert crawled.result.progress.pages == 2000
    assert sorted(proxy.paths) == sorted(homes)
    assert max(held) <= 120
