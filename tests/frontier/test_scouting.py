"""Workers appraise links for the loop, which must come to the same rows as it would alone."""

from unittest.mock import Mock

import pytest

import crawler
from clew import rules
from clew.frontier.decisions import LinkDecider
from clew.frontier.policy import Hooks, Policy
from clew.frontier.scouting import brief
from clew.settings import Settings
from tests.corpora import HOME, corpus, page, prose, tangle
from tests.engine.sites import asked
from tests.server import Site
from tests.states import everything_stored

ODD = [
    *("/login", "/a.pdf", "/a/b/a/b/", "/news/1?sid=" + "f0" * 16, "/wiki/2;jsessionid=1", "mailto:me@example.org"),
    *("http://[bad", f"{HOME}café au lait", "/" + "x" * 20_000, "http://elsewhere.example/1", "/logo.png"),
]


@pytest.fixture
def source(tmp_path):
    pages = tangle(1)
    parts = [f"/part-{number}" for number in range(2, 9)]
    pages["/"] += page(*ODD) + '<img src="/logo.png"><img src="/other.png">'
    pages["/"] += "".join(f'<a rel=next href="{part}"></a>' for part in parts)
    return corpus(tmp_path, pages | dict.fromkeys(parts, page("/")) | {"/login": page("/", text=prose(0))})


@pytest.fixture
def appraised_here(monkeypatch):
    """Counts the links that this process appraises."""
    spy = Mock(wraps=LinkDecider.link)
    monkeypatch.setattr(LinkDecider, "link", lambda *arguments: spy(*arguments))
    return spy


@pytest.mark.parametrize("options", [{}, {"deny": "/wiki", "keep": "/login"}, {"traps": "off", "allow": "*"}])
def test_workers_appraise_links_as_the_loop_would(crawl, source, tmp_path, monkeypatch, appraised_here, options):
    helped = crawl(source, state=tmp_path / "helped", workers=2, crawler=crawler.Crawler, **options)
    with_help = appraised_here.call_count
    monkeypatch.setattr("clew.engine.pipeline.Pipeline.prefetch", lambda *_: None)
    alone = crawl(source, state=tmp_path / "alone", **options)
    assert everything_stored(helped.state) == everything_stored(alone.state)
    assert with_help < (appraised_here.call_count - with_help) / 2


@pytest.mark.parametrize("limit", ["MAX_AT_ONCE", "MAX_LINKS_A_PAGE", "MAX_TOLD", "MAX_BRIEF_BYTES"])
def test_what_is_past_a_scouts_limit_is_left_to_the_loop(crawl, threads, source, tmp_path, monkeypatch, limit):
    usual = crawl(source, state=tmp_path / "usual")
    monkeypatch.setattr(f"clew.frontier.scouting.{limit}", 3)
    assert everything_stored(crawl(source).state) == everything_stored(usual.state)


def test_no_worker_overrules_the_users_own_rules(crawl, threads, source):
    class Lenient(crawler.Crawler):
        RULES = tuple(rule for rule in rules.DEFAULT_RULES if not isinstance(rule, rules.Action))

    assert "/login" in crawl(source, crawler=Lenient).paths


@pytest.mark.parametrize("option", ["assets", "check_links"])
def test_workers_know_what_a_live_crawl_is_to_fetch(crawl, threads, option):
    with Site({"/": page("/a.pdf") + '<img src="/logo.png">'}) as site:
        crawl(f"http://127.0.0.1:{site.port}/", delay=0, render="never", **{option: True})
    fetched = {"assets": {"/logo.png"}, "check_links": {"/logo.png", "/a.pdf"}}[option]
    assert {*asked(site)} & {"/logo.png", "/a.pdf"} == fetched


def test_a_brief_holds_no_secret():
    settings = Settings(header=("Authorization: hunter2",), deny=("/private",))
    packed = brief(Policy(settings, ["example.org"], Hooks()), settings)
    assert b"/private" in packed
    assert b"hunter2" not in packed
