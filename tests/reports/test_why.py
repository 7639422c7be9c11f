import shutil

import pytest

import clew
from tests import running
from tests.archives import build
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")

HOME = "http://www.ics.uci.edu/"
PAGES = {
    HOME: page("Home", "/a", "/absent", "mailto:a@uci.edu", "http://[bad", "https://elsewhere.example/"),
    f"{HOME}a": page("Some words", "/b", "/w?action=edit", "/$(x)?action=edit"),
    f"{HOME}b": page("Deep"),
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
        (f"{HOME}unseen?utm_source=x", None, "tracking", f"{HOME}unseen would be queued in its place"),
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
        [f"It redirects (301) to {site.url('/a')}, which is downloaded."],
        ["It answered 404, and is not counted as a page."],
        ["It is past a limit; raise that and run again."],
    ]
