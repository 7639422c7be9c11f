"""Site figures and link health, on a live site small enough to count by hand."""

import json
import sqlite3
from contextlib import closing

import pytest

import clew
from clew import api
from clew.reports import links
from clew.reports.why import find
from clew.store.listings import page_rows
from tests.builders import build
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")

DRAWING = "<svg><circle r='1'/></svg>"


def moved(location, status=301):
    return Reply("", status, {"location": location})


@pytest.fixture
def site():
    routes = {
        "/": page(
            f"One two three. <img src='/blank.gif' data-src='/a.png'>{DRAWING}",
            "/a", "/old", "/gone", "/astray", "/twin", "/notes", "http://127.0.0.2:9/", "mailto:a@b.example",
            title="Home",
        ),
        "/a": page(f"Four five. <img src='/a.png'><img src='/b.png'>{DRAWING}", "/gone", "/a", "/b", title="Same"),
        "/old": moved("/older"),
        "/older": moved("/b", 302),
        "/b": page("Six seven eight nine.", "/deep", title="Same"),
        "/deep": page("Ten."),
        "/astray": moved("/fault"),
        "/fault": Reply("Oh", 500),
        "/twin": page("Four five.", title="Same"),
        "/notes": Reply("note " * 300, headers={"content-type": "text/plain"}),
    }  # fmt: skip
    routes["/twin"] = routes["/a"]
    with Site(routes) as site:
        yield site


@pytest.fixture
def crawled(crawl, site):
    return crawl(site.url(), delay=0, retries=0, order="bfs")


def test_the_figures_are_those_counted_by_hand(crawled):
    figures = clew.summary(crawled.state)["figures"]
    assert figures.pop("average_load_time") > 0
    assert figures == {
        "pages": 6,
        "html_pages": 5,
        "anchors": {"working": 0, "broken": 0, "unverified": 0, "unchecked": 0, "pages_unchecked": 0},
        "links": {
            "images": 3,
            "internal": 8,
            "external": 1,
            "working": 6,
            "broken": 2,
            "unverified": 0,
            "unchecked": 3,
        },
        "average_words": (4 + 3 + 5 + 1 + 3) / 5,
        "average_title_length": 16 / 5,
        "fetches": {"attempted": 11, "succeeded": 6, "redirected": 3, "failed": 2},
        "statuses": {"200": 6, "301": 2, "302": 1, "404": 1, "500": 1},
        "content_types": {"text/html": 5, "text/plain": 1},
        "sizes": {"under 1 kB": 5, "1 to 10 kB": 1, "10 to 100 kB": 0, "100 kB to 1 MB": 0, "1 MB and over": 0},
        "depths": {"0": 1, "1": 4, "2": 1},
        "redirect_chains": 2,
        "duplicate_groups": 1,
        "missing_titles": 1,
        "repeated_titles": 1,
    }


def test_the_lists_name_the_pages_concerned(crawled, site):
    written = clew.report(crawled.state, format="json").read_text("ascii")
    assert json.loads(written) == clew.summary(crawled.state)
    found = json.loads(written.replace(site.origin, ""))
    assert (found["format"], found["version"], found["complete"]) == ("clew-report", 1, True)
    assert [(link["url"], link["final_url"], link["status"], link["pages"]) for link in found["broken_links"]] == [
        ("/astray", "/fault", 500, ["/"]),
        ("/gone", "/gone", 404, ["/", "/a", "/twin"]),
    ]
    assert [[(hop["url"], hop["status"]) for hop in chain] for chain in found["redirect_chains"]] == [
        [("/astray", 301), ("/fault", 500)],
        [("/old", 301), ("/older", 302), ("/b", 200)],
    ]
    assert found["duplicate_groups"] == [{"original": "/a", "page_count": 1, "pages": ["/twin"]}]
    assert found["repeated_titles"] == [{"title": "Same", "page_count": 3, "pages": ["/a", "/b", "/twin"]}]
    assert found["missing_titles"] == ["/deep"]
    text = crawled.report.replace(site.origin, "")
    assert "/astray (it redirects to /fault, and it answered 500)\n  on /\n" in text
    assert "/old [301] -> /older [302] -> /b [200]\n" in text
    assert "Average word count:          3.20\n" in text


def test_another_sites_refusal_is_unverified_and_not_broken(crawl):
    statuses = (200, 401, 403, 404, 429)
    with (
        Site({f"/{status}": Reply("", status) for status in statuses}, host="localhost") as other,
        Site({"/robots.txt": Reply("", 500)}, host="localhost") as shy,
        Site({"/": page("Links", *(other.url(f"/{n}") for n in statuses), shy.url("/x"), "/403")}) as site,
    ):
        site.routes["/403"] = Reply("", 403)
        crawled = crawl(site.url(), delay=0, retries=0, check_links=True)
    assert {row["target"]: row["health"] for row in crawled.rows("links")} == {
        other.url("/200"): "working",
        other.url("/401"): "unverified",
        other.url("/403"): "unverified",
        other.url("/404"): "broken",
        other.url("/429"): "unverified",
        shy.url("/x"): "unverified",
        site.url("/403"): "broken",
    }


@pytest.mark.parametrize(
    ("cause", "health"), [("render", "unverified"), ("crash", "unverified"), ("timeout", "broken")]
)
def test_a_page_that_answered_is_not_broken_by_the_crawlers_own_trouble(crawled, site, cause, health):
    with closing(sqlite3.connect(crawled.state / "crawl.sqlite3")) as connection, connection:
        connection.execute("UPDATE urls SET fate = 'failed', rule = ? WHERE url = ?", (cause, site.url("/deep")))
    assert [row["health"] for row in crawled.rows("links") if row["target"] == site.url("/deep")] == [health]


@pytest.mark.parametrize("batch", [1, links.BATCH_BYTES])
def test_a_link_broken_on_every_page_names_the_first_and_counts_all(crawl, monkeypatch, batch):
    monkeypatch.setattr(links, "BATCH_BYTES", batch)
    routes = {f"/{n}": page(f"Page {n}", f"/{min(n + 1, 16)}", "/loop") for n in range(17)} | {"/loop": moved("/loop")}
    with Site(routes) as site:
        crawled = crawl(site.url("/0"), delay=0, traps="off")
    summary = clew.summary(crawled.state)
    [link] = summary["broken_links"]
    assert (link["page_count"], link["pages"]) == (17, [site.url(f"/{n}") for n in range(10)])
    assert "  and 7 more\n" in crawled.report
    assert summary["figures"]["depths"] == {str(depth): 1 for depth in range(15)} | {"15+": 2}
    with api.opened(crawled.state, {}) as (store, settings):
        page_of_links = links.links_into(store, find(store, settings, site.url("/loop")), limit=2, offset=3)
    assert page_of_links == (17, [site.url("/3"), site.url("/4")])


def test_links_into_a_page_come_through_redirects_and_not_from_itself(crawled, site):
    with api.opened(crawled.state, {}) as (store, settings):
        a, b = (find(store, settings, site.url(path)) for path in ("/a", "/b"))
        assert links.links_into(store, b) == (3, [site.url(), site.url("/a"), site.url("/twin")])
        assert links.links_into(store, a) == (2, [site.url(), site.url("/twin")])
        total, out = links.links_out_of(store, b)
        assert (total, [(kind.name, hop.url) for kind, hop in out]) == (1, [("ANCHOR", site.url("/deep"))])


def test_the_table_of_pages_is_searched_sorted_and_paged(crawled, site):
    with api.opened(crawled.state, {}) as (store, _):

        def paths(*arguments, **options):
            total, rows = page_rows(store, *arguments, **options)
            return total, [row.url.removeprefix(site.origin) for row in rows]

        assert paths("same /TW") == (1, ["/twin"])
        assert paths("%") == (0, [])
        assert paths(sort="-words", limit=2, offset=1) == (8, ["/b", "/"])
        assert paths(sort="-depth", limit=1) == (8, ["/deep"])
        with pytest.raises(clew.UsageError):
            paths(sort="1; DROP TABLE pages")


def test_links_into_a_url_are_not_confused_by_bytes_that_straddle_two_ids(tmp_path, crawl, threads):
    """Ids 256 to 511 end in 01 00 00, so one followed by id 256 holds the four bytes of id 1."""
    home = "http://www.ics.uci.edu/"
    pages = {home: page("Home", "/decoy", "/both", *(f"/n{n}" for n in range(4, 300)))}
    pages |= {f"{home}decoy": page("Decoy", "/n257", "/n256"), f"{home}both": page("Both", "/n257", "/n256", "/")}
    with clew.api.opened(crawl(build("cbor", tmp_path, pages), traps="off").state, {}) as (store, _):
        assert store.one("SELECT count(*) FROM contents WHERE instr(links, x'01000000')") == 3
        assert links.links_into(store, 1) == (1, [f"{home}both"])


def test_a_rule_with_many_reasons_gives_the_first_four_and_counts_all(crawled):
    with closing(sqlite3.connect(crawled.state / "crawl.sqlite3")) as connection, connection:
        connection.execute("UPDATE urls SET fate = 'skipped', trap = 1, rule = 'own', reason = 'r' || id WHERE id <= 7")
    assert clew.summary(crawled.state)["answers"]["traps"] == [
        {
            "rule": "own",
            "family": None,
            "reason": "r1; or r2; or r3; or r4; and so on",
            "skipped": 7,
            "downloaded": 0,
            "keep": None,
        }
    ]
