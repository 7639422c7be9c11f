import json

import pytest

import clew
from clew.reports.compare import SECTIONS, rendered
from tests import running
from tests.builders import build
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")

KEPT = ("/same", "/title", "/text", "/gone", "/fault", "/moved", "/private", "/fixed", "/still", "/back")


@pytest.fixture
def site():
    routes = {path: page(f"About {path}", title="Old") for path in KEPT if path not in ("/fixed", "/still")}
    routes |= {"/": page("Home", *KEPT, "/dropped", "/typo"), "/dropped": page("Dropped"), "/back": Reply("", 500)}
    with Site(routes) as site:
        yield site


@pytest.fixture
def again(crawl, site):
    crawl(site.url(), delay=0, retries=0)
    return lambda **options: crawl(site.url(), delay=0, retries=0, restart=True, **options).state


def listed(found, site):
    lists = {name: [item.url.removeprefix(site.origin) for item in getattr(found, name)] for name in SECTIONS}
    return {name: paths for name, paths in lists.items() if paths}


def gate(state, *arguments):
    return running.clew("compare", "--state", state, "--fail-on", "broken", *arguments, cwd=state.parent)


def test_each_difference_is_filed_under_its_own_name(site, again):
    site.routes |= {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", headers={"content-type": "text/plain"}),
        "/": page("Home", *KEPT, "/new"),
        "/title": page("About /title", title="<b>New\u202e"),
        "/text": page("About /text, and more", title="Old"),
        "/gone": Reply("", 410),
        "/fault": Reply("", 500),
        "/moved": Reply("", 301, {"location": "/same"}),
        "/fixed": page("Fixed"),
        "/back": page("Back"),
        "/new": page("New"),
    }
    state = again()
    found = clew.compare(new=state)
    assert listed(found, site) == {
        "newly_broken": ["/fault", "/gone"],
        "mended": ["/back", "/fixed", "/typo"],
        "added": ["/fixed", "/new"],
        "gone": ["/gone"],
        "changed": ["/", "/back", "/fault", "/moved", "/text", "/title"],
        "unlinked": ["/dropped"],
        "skipped": ["/private"],
    }
    assert [item.changes for item in found.changed] == [
        {}, {"status": [500, 200]}, {"status": [200, 500]}, {"status": [200, 301]},
        {"text": [3, 5]}, {"title": ["Old", "<b>New\u202e"]},
    ]  # fmt: skip
    text, html = ("".join(rendered(found, format)) for format in ("text", "html"))
    assert ["Unique", "pages", "9", "7", "-2"] in map(str.split, text.splitlines())
    assert "&lt;b&gt;New" in html
    assert "\u202e" not in text + html

    ended = gate(state, "--format", "json")
    assert (ended.returncode, ended.stderr) == (1, "Error: Found 2 newly broken links.\n")
    document = json.loads(ended.stdout)
    assert (document["version"], document["newly_broken"][1]["pages"]) == (1, [site.url()])
    with running.start("compare", "--state", state, "--fail-on", "broken", cwd=state.parent) as unread:
        unread.stdout.close()
        assert unread.wait() == 1


def test_links_that_were_already_broken_pass_the_gate(again):
    ended = gate(again())
    assert ended.returncode == 0
    assert "No page has changed" in ended.stdout


def test_an_unfinished_crawl_fails_the_gate_and_loses_and_mends_nothing(site, again):
    state = again(max_pages=1)
    assert list(listed(clew.compare(new=state), site)) == ["not_reached"]
    ended = gate(state)
    assert ended.returncode == 1
    assert "not finished" in ended.stderr


def test_a_first_crawl_has_nothing_to_compare_with(crawl, site):
    with pytest.raises(clew.ClewError, match="--restart"):
        clew.compare(new=crawl(site.url(), delay=0, max_pages=1).state)


def test_two_editions_of_a_corpus_do_not_differ(crawl, tmp_path):
    pages = {"http://www.ics.uci.edu/": page("Home", "/a/"), "http://www.ics.uci.edu/a/": page("A")}
    states = [crawl(build(name, tmp_path / name, pages), state=tmp_path / f"{name}s").state for name in ("raw", "warc")]
    ended = running.clew("compare", *states, cwd=tmp_path)
    assert "No page has changed" in ended.stdout


@pytest.fixture
def compared(crawl):
    """`compared(routes, changes)` crawls a site before and after, and gives the lists."""

    def run(routes, changes, first=None, **options):
        options |= {"delay": 0, "retries": 0}
        with Site(routes) as site:
            crawl(site.url(), **options, **first or {})
            site.routes = routes | changes
            return listed(clew.compare(new=crawl(site.url(), restart=True, **options).state), site)

    return run


GUIDE = {"/": page("Home", "/guide"), "/guide": page("Guide", "/dead", "/part"), "/part": page("Part", "/dead2")}


@pytest.mark.parametrize(
    "change",
    [
        {"/guide": Reply("", 403)},
        {"/guide": Reply("", 302, {"location": "/login"})},
        {"/robots.txt": "User-agent: *\nDisallow: /guide"},
    ],
)
def test_what_lies_behind_a_page_that_could_not_be_read_is_neither_mended_nor_unlinked(compared, change):
    found = compared(GUIDE, change)
    assert (found["not_reached"], found.keys() & {"mended", "unlinked"}) == (["/part"], set())


def test_a_temporary_redirect_that_moves_hides_nothing(compared):
    routes = {"/": page("Home", "/latest"), "/one": page("One", "/dead"), "/two": page("Two")}
    before, after = ({"/latest": Reply("", 302, {"location": path})} for path in ("/one", "/two"))
    found = compared(routes | before, after)
    assert [found[name] for name in ("added", "unlinked", "mended")] == [["/two"], ["/one"], ["/dead"]]
    assert found["changed"] == ["/latest"]


def test_links_go_with_a_page_that_is_gone(compared):
    found = compared(GUIDE, {"/guide": None})
    assert (found["mended"], found["unlinked"]) == (["/dead", "/dead2"], ["/part"])


@pytest.mark.parametrize("first", [{"max_pages": 1}, {"max_depth": 0}, {"deny": "/guide"}])
def test_a_page_that_the_older_crawl_did_not_get_to_is_not_added(compared, first):
    changes = {"/": page("Home", "/guide", "/new"), "/new": page("New", "/newer"), "/newer": page("Newer")}
    found = compared(GUIDE, changes, first)
    assert (found["added"], found["newly_reached"]) == (["/new", "/newer"], ["/guide", "/part"])


def test_the_pages_of_a_sitemap_that_could_not_be_read_are_not_unlinked(crawl):
    with Site({"/": page("Home"), "/orphan": page("Orphan")}) as site:
        site.routes |= {"/robots.txt": f"Sitemap: {site.url('/map')}", "/map": site.url("/orphan").encode()}
        crawl(site.url(), delay=0)
        site.routes["/map"] = Reply("", 403)
        assert listed(clew.compare(new=crawl(restart=True).state), site) == {"not_reached": ["/orphan"]}


def test_a_dead_link_is_one_link_whatever_its_session_id_or_campaign(compared):
    before = {"/": page("Home", "/old?PHPSESSID=a1", "/fixed?utm_source=a")}
    after = {"/": page("Home", "/old?PHPSESSID=b2", "/new?utm_campaign=spring")}
    assert compared(before, after) == {
        "newly_broken": ["/new?utm_campaign=spring"], "mended": ["/fixed?utm_source=a"], "changed": ["/"]
    }  # fmt: skip


def test_a_newly_dead_anchor_fails_the_gate(crawl):
    with Site({"/": page("Home", "/a#one", "/a#two", "/a#never"), "/a": page('<b id="one">A</b>')}) as site:
        crawl(site.url(), delay=0)
        site.routes["/a"] = page('<b id="two">A</b>')
        state = crawl(restart=True).state
    assert listed(clew.compare(new=state), site) == {"newly_broken": ["/a#one"], "mended": ["/a#two"]}
    assert gate(state).returncode == 1


def test_it_says_how_many_links_were_not_checked(crawl):
    with Site({"/": page("Home", "/", "/a.pdf", "/b.pdf")}) as site:
        crawl(site.url(), delay=0)
        found = clew.compare(new=crawl(restart=True).state)
    for format in ("text", "html", "json"):
        assert "1 checked; 2 not checked" in "".join(rendered(found, format))


def test_the_gate_fails_until_a_page_that_could_not_be_read_has_been(crawl):
    with Site({"/": page("Home", "/guide"), "/guide": page("Guide")}) as site:
        crawl(site.url(), delay=0, max_bytes=5000)
        site.routes["/guide"] = page("word " * 2000)
        state = crawl(restart=True).state
        assert listed(clew.compare(new=state), site) == {"unread": ["/guide"]}
        ended = gate(state)
        assert (ended.returncode, "could not read 1 page" in ended.stderr) == (1, True)
        assert "In the newer crawl: 1 URL in scope exceeded the limit on size" in ended.stdout
        assert gate(crawl(retry_failed=True, max_bytes=50_000).state).returncode == 0


OLD = ("/deleted", "/kept", "/moved", "/forbidden", "/denied")


@pytest.fixture
def unlinked(crawl):
    """A site that has been crawled, and whose home page then lost its links."""
    with Site({"/": page("Home", *OLD), **{path: page(f"About {path}", "/") for path in OLD}}) as site:
        crawl(site.url(), delay=0)
        site.routes |= {
            "/": page("Home"),
            "/deleted": None,
            "/moved": Reply("", 301, {"location": "/new"}),
            "/robots.txt": "User-agent: *\nDisallow: /forbidden",
        }
        site.arrivals.clear()
        yield site


def asked(site):
    return [path for path in site.paths if path in (*OLD, "/new")]


def test_a_page_that_is_no_longer_linked_is_requested_once_and_changes_no_answer(crawl, unlinked, tmp_path):
    state = crawl(unlinked.url(), delay=0, restart=True, deny="/denied").state
    crawl()
    assert asked(unlinked) == ["/deleted", "/kept", "/moved"]
    assert listed(clew.compare(new=state), unlinked) == {
        "gone": ["/deleted"], "changed": ["/", "/moved"], "unlinked": ["/denied", "/forbidden", "/kept"]
    }  # fmt: skip
    fresh = crawl(unlinked.url(), delay=0, deny="/denied", state=tmp_path / "fresh").state
    reports = [clew.report(each, output=tmp_path / "report.txt").read_text() for each in (state, fresh)]
    assert reports[0] == reports[1]


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_host"])
def test_the_requests_for_unlinked_pages_stay_within_a_limit(crawl, unlinked, limit):
    crawl(unlinked.url(), delay=0, restart=True, **{limit: 2})
    assert asked(unlinked) == ["/deleted"]
