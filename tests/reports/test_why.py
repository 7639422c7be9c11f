import shutil

import pytest

import clew
from clew import rules
from clew.starter import BaseCrawler
from tests import running
from tests.builders import build
from tests.engine.sites import moved
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")

HOME = "http://www.ics.uci.edu/"
PAGES = {
    HOME: page("Home", "/a", "/absent", "mailto:a@uci.edu", "http://[bad", "https://elsewhere.example/"),
    f"{HOME}a": page("Some words", "/b", "/w?action=edit", "/$(x)?action=edit"),
    f"{HOME}b": page("Deep"),
    f"{HOME}unseen": page("Unlinked"),
}


@pytest.fixture
def state(crawl, tmp_path):
    return crawl(build("cbor", tmp_path / "corpus", PAGES)).state


def test_each_fate_is_explained(state):
    for url, fate, rule, words in [
        (HOME, "downloaded", None, "It is a seed."),
        (f"{HOME}a", "downloaded", None, "prose, with 2 words"),
        (f"{HOME}absent", "missing", "not-in-corpus", "It is not in the corpus."),
        (f"{HOME}w?action=edit", "skipped", "action", '--keep "www.ics.uci.edu/w?action=edit"'),
        (f"{HOME}$(x)?action=edit", "skipped", "action", "--keep 'www.ics.uci.edu/$(x)?action=edit'"),
        ("elsewhere.example", "skipped", "scope", "The rule scope refused it"),
        ("mailto:a@uci.edu", "skipped", "scheme", "The rule scheme refused it"),
        ("http://[bad", "skipped", "malformed", "it is not a URL"),
        (f"{HOME}unseen", None, None, "it would be queued"),
        (f"{HOME}nowhere", None, "not-in-corpus", "but it is not in the corpus"),
        (f"{HOME}unseen?utm_source=x", None, "tracking", f"{HOME}unseen would be queued in its place"),
        (f"{HOME}b?utm_source=x", None, "tracking", f"{HOME}b, which answered 200"),
        ("ftp://www.ics.uci.edu/a", None, "scheme", "It would be skipped"),
    ]:
        found = clew.why(url, state)
        assert (found.fate, found.rule) == (fate, rule), url
        assert words in " ".join(found.details)


def test_any_spelling_finds_a_page_even_once_the_corpus_has_gone(state, tmp_path):
    shutil.rmtree(tmp_path / "corpus")
    for typed in ("www.ics.uci.edu/b", " HTTPS://WWW.ics.uci.edu/b/#top ", "http://www.ics.uci.edu:80/a/../b"):
        assert clew.why(typed, state).chain == [HOME, f"{HOME}a", f"{HOME}b"]


def test_text_that_is_no_url_is_refused(state):
    with pytest.raises(clew.UsageError, match="is not a URL"):
        clew.why("two words", state)


def test_the_command_shows_the_way_there(state, tmp_path):
    shown = running.clew("why", f"{HOME}a", "--state", state, cwd=tmp_path).stdout
    assert shown.startswith(f"{HOME}a: downloaded\n")
    assert shown.endswith(f"The way there:\n   0  {HOME}\n   1  {HOME}a\n")


def test_redirects_errors_and_limits_are_explained(crawl):
    routes = {"/": page("Home", "/old", "/gone"), "/old": Reply("", 301, {"location": "/a"}), "/a": page("A", "/far")}
    with Site(routes) as site:
        state = crawl(site.url(), delay=0, max_depth=1).state
    assert [clew.why(site.url(path).removeprefix("http://"), state).details for path in ("/old", "/gone", "/far")] == [
        [f"It redirects (301) to {site.url('/a')}, which answered 200."],
        ["It answered 404, and is not counted as a page."],
        ["It is past the limit of --max-depth 1; raise that and run again."],
    ]


def said(site, path, state):
    return " ".join(clew.why(site.url(path), state).details).replace(site.origin, "")


def test_the_end_of_a_chain_is_given_with_its_status_or_reason(crawl):
    routes = {"/": page("Home", "/one", "/away", "/ad?utm_medium=mail"), "/one": moved("/two"), "/two": moved("/lost")}
    with Site(routes | {"/away": moved("/file.pdf")}) as site:
        state = crawl(site.url(), delay=0).state
    assert said(site, "/one", state) == "It redirects (302) to /two, then to /lost, which answered 404."
    assert "/file.pdf, which is skipped: a .pdf file is not a page" in said(site, "/away", state)
    assert "It is replaced by /ad, which answered 404." in said(site, "/ad?utm_medium=mail", state)


@pytest.mark.parametrize(("limit", "value"), [("max_pages", 1), ("max_pages_per_host", 1), ("max_depth", 0)])
def test_robots_txt_and_the_limits_are_heeded_for_queued_and_unseen_urls(crawl, limit, value):
    with Site({"/": page("Home", "/next", "/staff/a"), "/robots.txt": "User-agent: *\nDisallow: /staff/"}) as site:
        state = crawl(site.url(), delay=0, **{limit: value}).state
    flag = f"--{limit.replace('_', '-')} {value}"
    for path, words in {
        "/next": flag,
        "/far": flag,
        "/far?gclid=1": flag,
        "/staff/a": "robots",
        "/staff/b": "robots",
    }.items():
        assert words in said(site, path, state)
        assert "would be queued" not in said(site, path, state)


def test_it_says_when_it_lacks_a_robots_txt_or_the_crawls_own_rules(crawl):
    class Crawler(BaseCrawler):
        RULES = rules.DEFAULT_RULES[:-1]

    with Site({"/": page("Home")}) as site:
        state = crawl(site.url(), delay=0, crawler=Crawler).state
    assert "other rules" in said(site, "/wp-json/", state)
    assert clew.why(site.url("/wp-json/"), state, crawler=Crawler).details[1:] == [
        "It passes the scope and every URL rule, so it would be queued."
    ]
    assert "has not read its site's robots.txt" in clew.why(site.url().replace("http", "https"), state).details[-1]


def test_a_depth_limit_that_cut_nothing_is_not_blamed(crawl):
    with Site({"/": page("Home")}) as site:
        state = crawl(site.url(), delay=0, max_depth=3).state
    assert "would be queued" in said(site, "/unlinked", state)
