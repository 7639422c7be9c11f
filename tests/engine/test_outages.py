"""Spells in which a host fails everything, and the last try of failures that may pass."""

import pytest

import clew
from clew.downloader import outages, retries, throttle
from clew.errors import ClewError
from tests import running
from tests.engine.sites import QUICK, ROBOTS, in_turn, moved, star
from tests.server import RAW, Reply, Site, page

TREE = {"/": page("home", "/1")} | {
    f"/{at}": page(f"node {at}", *(f"/{child}" for child in (2 * at, 2 * at + 1) if child < 32)) for at in range(1, 32)
}


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.01)
    monkeypatch.setattr(throttle, "MAX_SLOWDOWN", 0.01)
    monkeypatch.setattr(outages, "MAX_CHECK_GAP", 0.01)


MAINTENANCE = page("We will be back soon.", title="Maintenance")


def spell(status, length):
    """From the tenth request on, `length` requests get a status or a reply. robots.txt never does."""
    count = 0

    def route(handler):
        nonlocal count
        if handler.path == ROBOTS:
            return "User-agent: *\nAllow: /"
        if handler.path.startswith("/maintenance"):
            return MAINTENANCE
        count += 1
        if not 10 <= count < 10 + length:
            return TREE.get(handler.path)
        return Reply("", status) if isinstance(status, int) else status

    return route


@pytest.mark.parametrize("order", ["fast", "bfs"])
@pytest.mark.parametrize("status", [500, 429, 408, 522, 403, 404])
def test_a_spell_of_errors_loses_no_page_and_breaks_no_link(crawl, status, order):
    with Site(spell(status, 60)) as site:
        crawled = crawl(site.url(), order=order, **QUICK)
    assert sorted(crawled.paths) == sorted(TREE)
    assert clew.summary(crawled.state)["broken_links"] == []


@pytest.mark.parametrize("length", [2, 4, 40])
@pytest.mark.parametrize(
    "answer", [403, 404, MAINTENANCE, moved("/maintenance"), moved("/")], ids=["403", "404", "200", "302", "302 home"]
)
def test_a_passing_state_of_the_site_loses_no_page(crawl, answer, length):
    with Site(spell(answer, length)) as site:
        crawled = crawl(site.url(), delay=0)
    titles = {row["final_url"].removeprefix(site.origin): row["title"] for row in crawled.rows("pages")}
    assert {path for path, title in titles.items() if not title} == set(TREE)
    assert crawled.result.progress.pages == len(titles) == len(crawled.paths)
    assert "duplicate" not in {row["kind"] for row in crawled.rows("pages")}


def test_a_link_is_broken_only_if_it_stays_so(crawl):
    with Site({"/": page("home", "/blip", "/dead"), "/blip": in_turn(None, "well")}) as site:
        broken = clew.summary(crawl(site.url(), **QUICK).state)["broken_links"]
    assert [link["url"] for link in broken] == [site.url("/dead")]


def test_a_few_passing_errors_are_found_among_many_dead_links(crawl):
    routes = {f"/{n}": in_turn(None, f"page {n}") for n in (31, 32, 33)}
    with Site(routes | {"/": page("home", *(f"/{n}" for n in range(60)))}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", *routes]


def test_retry_failed_asks_again_after_a_final_error(crawl):
    with Site(star(2) | {"/p0": Reply("", 403)}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p1"]
        site.routes = star(2)
        assert crawl(retry_failed=True).paths == ["/", "/p1", "/p0"]


@pytest.mark.parametrize("status", [500, 429, 403])
def test_a_spell_that_lasts_pauses_the_crawl_and_a_later_run_loses_nothing(crawl, monkeypatch, status):
    monkeypatch.setattr(outages, "MAX_OUTAGE_SECONDS", 0.3)
    with Site(spell(status, 10**9)) as site:
        with pytest.raises(ClewError, match="run the same command"):
            crawl(site.url(), **QUICK)
        site.routes = TREE
        assert sorted(crawl().paths) == sorted(TREE)


def test_many_dead_links_in_a_row_are_no_outage(crawl, caplog):
    dead = [f"/gone{at}" for at in range(40)]
    with Site({"/": page("home", *dead)}) as site:
        crawled = crawl(site.url(), **QUICK)
    assert len(clew.summary(crawled.state)["broken_links"]) == 40
    assert (sum(map(site.paths.count, dead)), site.paths.count("/")) == (40 + 14, 5)  # every third is checked again
    assert "stopped answering" not in caplog.text


def test_a_first_page_that_breaks_for_good_does_not_stall_the_crawl(crawl):
    routes = star(3)
    with Site(routes | {"/": in_turn(routes["/"], Reply("", 500)), "/p1": Reply("", 500)}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p0", "/p2"]


@pytest.mark.parametrize("failure", [Reply("", 500), Reply("", 429), RAW], ids=["500", "429", "no answer"])
def test_a_page_that_fails_alone_is_tried_again_at_the_end_and_its_links_followed(crawl, failure):
    def flaky(_):
        return page("well", "/behind") if "/sitemap.xml" in site.paths else failure

    with Site(star(2) | {"/p0": flaky, "/behind": "behind"}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p1", "/p0", "/behind"]


def test_an_error_page_that_turns_into_a_redirect_is_forgotten(crawl):
    with Site(star(2) | {"/p0": in_turn(*[Reply("", 500)] * 3, moved("/p1"))}) as site:
        crawled = crawl(site.url(), **QUICK)
    assert [row["status"] for row in crawled.rows("pages")] == [200, 200]


def test_another_sites_passing_error_is_no_broken_link(crawl):
    with (
        Site({"/": in_turn(Reply("", 503), "well")}, "127.0.0.2") as other,
        Site({"/": page("home", other.url())}) as site,
    ):
        crawled = crawl(site.url(), check_links=True, **QUICK)
    assert (clew.summary(crawled.state)["broken_links"], other.paths.count("/")) == ([], 2)


def test_a_host_whose_robots_txt_was_down_is_asked_again(crawl):
    def robots(_):
        return None if "/sitemap.xml" in site.paths else Reply("", 503)

    with Site({ROBOTS: robots, "/b": "b"}, "127.0.0.2") as other, Site({"/": page("home", other.url("/b"))}) as site:
        assert crawl(site.url(), allow="127.0.0.*", **QUICK).paths == ["/", "/b"]


def test_the_summary_counts_the_failures_that_remain_and_a_second_run_leaves_them(tmp_path):
    with Site(star(3) | {"/p0": Reply("", 500), "/p1": RAW, "/p2": Reply("", 404)}) as site:
        command = site.url(), "--delay=0", "--workers=1", "--retries=1"
        assert "May work later  2 " in running.clew(*command, cwd=tmp_path).stdout
        site.arrivals.clear()
        assert "May work later  2 " in running.clew(*command, cwd=tmp_path).stdout
        assert site.paths == []
        site.routes = star(3)
        assert "May work later" not in running.clew(*command, "--retry-failed", cwd=tmp_path).stdout
