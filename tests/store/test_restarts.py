"""--restart costs nothing unless it gets a page, and keeps the saved options when no source is named."""

import contextlib
import itertools
import os
import shutil
import sqlite3

import pytest

import clew
from clew import rules
from clew.starter import BaseCrawler
from tests import running
from tests.corpora import HOME, chain, corpus, page
from tests.engine.sites import QUICK, after, asked, star
from tests.server import Reply, Site

pytestmark = pytest.mark.usefixtures("threads")


@pytest.fixture
def site():
    with Site(star(4)) as site:
        yield site


@pytest.fixture
def twice(crawl, site):
    """A crawl of 5 pages, with a previous one of 2."""
    crawl(site.url(), max_pages=2, **QUICK)
    return crawl(site.url(), restart=True, **QUICK)


def standing(state):
    report = (state.parent / "analytics.txt").read_text("utf-8")
    return clew.status(state).pages, clew.status(state / "previous").pages, report


def pause_when(condition, state):
    return lambda progress: condition(progress) and (state / "crawl.pause").touch()


@pytest.mark.parametrize("trouble", ["mistyped", "down", "forbidden"])
def test_a_restart_that_gets_no_page_changes_nothing(crawl, site, twice, trouble):
    if trouble == "down":
        site.stop()
    elif trouble == "forbidden":
        site.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /")
    for _ in range(2):
        with pytest.raises(clew.ClewError, match="The earlier crawl and its report are as they were"):
            crawl(site.url("/tpyo" if trouble == "mistyped" else "/"), restart=True, retries=0, **QUICK)
        assert standing(twice.state) == (5, 2, twice.report)
    assert not (twice.state / "replaced").exists()


def test_a_first_crawl_that_gets_no_page_leaves_the_report_alone(crawl, site, twice, tmp_path):
    with pytest.raises(clew.ClewError):
        crawl(site.url("/tpyo"), state=tmp_path / "second", **QUICK)
    assert standing(twice.state) == (5, 2, twice.report)
    crawl(site.url(), state=tmp_path / "second", restart=True, **QUICK)
    assert not (tmp_path / "second" / "previous").exists()


def test_a_restart_paused_before_its_first_page_changes_nothing(crawl, site, twice, monkeypatch):
    monkeypatch.setattr("clew.engine.live.PAUSE_WAIT_SECONDS", 0)
    site.routes["/"] = after(lambda: False, None)
    paused = crawl(restart=True, on_progress=pause_when(lambda _: True, twice.state))
    assert paused.result.progress.state == "paused"
    assert standing(twice.state) == (5, 2, twice.report)


def test_a_restart_killed_before_its_first_page_changes_nothing(site, twice):
    site.routes["/slow"] = after(lambda: False, None)
    process = running.start(site.url("/slow"), "--restart", "--state", "state", cwd=twice.state.parent)
    running.wait_for(lambda: "/slow" in site.paths)
    assert (clew.status(twice.state).state, clew.status(twice.state).pages) == ("running", 0)
    process.kill()
    running.finish(process)
    assert standing(twice.state) == (5, 2, twice.report)


@pytest.mark.parametrize(("path", "outcomes"), [("/tpyo", {(5, 2)}), ("/p0", {(5, 2), (1, 5)})])
def test_the_folder_is_whole_before_and_after_every_rename(crawl, site, twice, tmp_path, monkeypatch, path, outcomes):
    """A copy of the folder holds what a kill at that moment would leave."""
    copies, numbers, rename = [], itertools.count(), os.replace

    def copy():
        copies.append(shutil.copytree(twice.state, tmp_path / f"copy{next(numbers)}"))

    def watched(*paths):
        copy()
        rename(*paths)
        copy()

    with monkeypatch.context() as patch, contextlib.suppress(clew.ClewError):
        patch.setattr("os.replace", watched)
        crawl(site.url(path), restart=True, **QUICK)
    assert {standing(each)[:2] for each in copies} == outcomes


def test_the_old_crawl_is_the_previous_one_as_soon_as_the_new_has_saved_a_page(crawl, site, twice):
    site.routes["/p3"] = after(lambda: clew.status(twice.state / "previous").pages == 5, page("last"))
    assert len(crawl(restart=True).paths) == 5


def test_restarting_an_interrupted_restart_keeps_the_whole_crawl_before_it(crawl, site, twice, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("clew.engine.live.PAUSE_WAIT_SECONDS", 0)
        patch.setitem(site.routes, "/p3", after(lambda: False, None))
        paused = crawl(restart=True, on_progress=pause_when(lambda progress: progress.pages, twice.state))
    assert 0 < paused.result.progress.pages < 5
    crawl(restart=True)
    assert standing(twice.state)[:2] == (5, 5)


def test_with_no_source_it_keeps_the_saved_options_and_takes_new_ones(crawl, site):
    crawl(site.url(), deny="/p0", delay=[0, "example.com=9"], user_agent="Mine/1", max_pages=2)
    site.arrivals.clear()
    crawled = crawl(restart=True, max_pages=9, delay="example.org=8")
    assert asked(site) == ["/", "/p1", "/p2", "/p3"]
    assert {arrival.headers["User-Agent"] for arrival in site.arrivals} == {"Mine/1"}
    with clew.api.opened(crawled.state, {}) as (_, settings):
        assert settings.delays == {"": 0, "example.com": 9, "example.org": 8}
    assert "/p0" in crawl(site.url(), restart=True, delay=0).paths


def test_with_no_source_a_corpus_keeps_its_scope_unless_given_another(crawl, tmp_path):
    other = "http://www.cs.uci.edu/"
    first = crawl(corpus(tmp_path, {"/": page("/1", other), "/1": page(), other: page()}), stem=True)
    assert crawl(restart=True).report == first.report
    assert crawl(restart=True, allow="*.uci.edu").result.progress.pages == 3
    assert crawl(restart=True).result.progress.pages == 3
    assert crawl(restart=True, seed=HOME + "1").paths == ["/1"]


def test_with_no_source_it_drops_neither_a_header_nor_edited_rules(crawl, site, tmp_path):
    class Crawler(BaseCrawler):
        RULES = (*rules.DEFAULT_RULES, rules.Length(limit=99))

    crawl(site.url(), header="X-Key: secret", **QUICK)
    with pytest.raises(clew.ClewError, match="X-Key"):
        crawl(restart=True)
    crawl(restart=True, header="X-Key: secret", crawler=Crawler)
    with pytest.raises(clew.ClewError, match="edited crawler"):
        crawl(restart=True, header="X-Key: secret")


def test_a_restart_that_stalls_is_not_to_be_resumed_with_the_same_command(crawl, site, twice, monkeypatch):
    monkeypatch.setattr("clew.downloader.outages.MAX_OUTAGE_SECONDS", 0.5)
    site.routes["/p2"] = lambda _: site.stop() or Reply("")
    with pytest.raises(clew.ClewError, match=r"Nothing has come.*Leave out --restart"):
        crawl(restart=True)


def test_an_old_sqlite_is_refused_before_anything_is_touched(crawl, tmp_path, monkeypatch):
    source = corpus(tmp_path, chain(2))
    state = crawl(source).state
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    for attempt in (
        lambda: crawl(source, restart=True),
        lambda: crawl(source, state=tmp_path / "new"),
        lambda: clew.summary(state),
    ):
        with pytest.raises(clew.ClewError, match=r"needs SQLite 3\.35.*use a Python"):
            attempt()
    assert not any(path.exists() for path in (tmp_path / "new", state / "previous", state / "replaced"))
