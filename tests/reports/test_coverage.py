"""No figure claims more than was looked at."""

import pytest

import clew
from tests import running
from tests.builders import build
from tests.corpora import HOME, corpus, redirected
from tests.engine.sites import moved
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")


def formats(state):
    return [clew.report(state, format=format).read_text("utf-8") for format in ("text", "html", "json")]


def left_out(crawled, site):
    found = clew.summary(crawled.state)["left_out"]
    for gap in found:
        assert all(
            gap["summary"].rstrip(".") in report and min(gap["urls"]) in report for report in formats(crawled.state)
        )
        assert gap["summary"] in crawled.report.partition("Unique pages")[0]
    return {gap["kind"]: [url.removeprefix(site.origin) for url in gap["urls"]] for gap in found}


def test_the_count_of_broken_links_says_what_it_covers(crawl):
    with Site({"/": page("Home", "/a", "/a.pdf", "/b.pdf", "/busy"), "/a": page("A"), "/busy": Reply("", 429)}) as site:
        crawled = crawl(site.url(), delay=0, retries=0)
    text, html, _ = formats(crawled.state)
    assert " 0 of 1 checked; 1 unverified; 2 not checked\n" in text
    assert "of 1 checked; 1 unverified; 2 not checked" in html


@pytest.mark.parametrize(
    "link", ["/x?utm_campaign=spring", "/x;jsessionid=a1b2", "/x?sessionid=abc&fbclid=1", "/old", "/old?gclid=1"]
)
@pytest.mark.parametrize(("answer", "health"), [(None, "broken"), (page("Here"), "working")])
def test_a_link_has_the_health_of_the_clean_url_fetched_in_its_place(crawl, link, answer, health):
    with Site({"/": page("Home", link), "/old": moved("/x?utm_source=moved"), "/x": answer}) as site:
        crawled = crawl(site.url(), delay=0)
    assert [row["health"] for row in crawled.rows("links")] == [health]
    broken = [(each["url"], each["status"], each["pages"]) for each in clew.summary(crawled.state)["broken_links"]]
    assert broken == [(site.url(link), 404, [site.url()])] * (health == "broken")


def test_an_image_with_a_tracking_parameter_is_checked(crawl):
    with Site({"/": '<img src="/badge?utm_source=home">'}) as site:
        assert [row["health"] for row in crawl(site.url(), delay=0, check_links=True).rows("links")] == ["broken"]


def test_a_corpus_gives_the_health_of_a_clean_url_too(crawl, tmp_path):
    crawled = crawl(corpus(tmp_path, {"/": page("Home", "/a/?utm_source=x"), "/a/": page("A")}))
    assert [row["health"] for row in crawled.rows("links")] == ["working"]


def test_each_limit_that_cut_something_is_named_in_every_format(crawl, monkeypatch):
    monkeypatch.setattr("clew.parsing.links.MAX_LINKS", 6)
    routes = {
        "/": page("Home", "/big", "/loop", "/many", "/titled", "/fault"),
        "/big": page("word " * 2000),
        "/loop": moved("/loop"),
        "/many": page("Many", *(f"mailto:{number}@example.com" for number in range(7))),
        "/titled": page("Titled", title="long " * 300),
        "/fault": Reply("", 500),
    }
    with Site(routes) as site:
        site.routes["/robots.txt"] = f"Sitemap: {site.url('/map')}\n" + "# padding\n" * 60_000
        site.routes["/map"] = b"<urlset><url><loc>"
        crawled = crawl(site.url(), delay=0, retries=0, max_bytes=5000, order="bfs")
    assert left_out(crawled, site) == {
        "too-large": ["/big"],
        "too-many-redirects": ["/loop"],
        "server-error": ["/fault"],
        "cut": ["/many", "/titled"],
        "sitemap": ["/map"],
        "robots": ["/robots.txt"],
    }
    assert "It exceeded a limit" in " ".join(clew.why(site.url("/many"), crawled.state).details)


def test_a_sitemap_left_unread_by_the_depth_limit_is_named_in_the_summary(tmp_path):
    with Site({"/": page("Home")}) as site:
        site.routes["/robots.txt"] = f"Sitemap: {site.url('/map')}"
        shown = running.clew(site.url(), "--delay", 0, "--max-depth", 3, cwd=tmp_path).stdout
    assert "Left out        1 sitemap could not be read, or only in part." in shown


@pytest.mark.parametrize(
    "head, robots",
    [('<meta name="ROBOTS" content="NOINDEX, NOFOLLOW">', ""), ("", "User-agent: *\nDisallow: /in/")],
    ids=["nofollow", "robots.txt"],
)
def test_the_summary_says_when_the_site_forbade_the_rest(tmp_path, head, robots):
    home = f"<html><head>{head}<title>Home</title></head><body><a href=/in/a>A</a> <a href=/in/b>B</a>"
    with Site({"/": home, "/in/a": page("A"), "/in/b": page("B"), "/robots.txt": robots}) as site:
        obeyed = running.clew(site.url(), "--delay", 0, cwd=tmp_path).stdout
        ignored = running.clew("crawl", "--ignore-robots", cwd=tmp_path).stdout
    assert "Forbidden       2 by robots.txt or nofollow" in obeyed
    assert "Unique pages    3 " in ignored
    assert "Forbidden" not in ignored


def test_a_whole_crawl_has_no_caveat_and_pages_from_a_sitemap_have_no_depth(crawl):
    with Site({"/": page("Home"), "/orphan": page("Orphan")}) as site:
        site.routes["/sitemap.xml"] = site.url("/orphan").encode()
        summary = clew.summary(crawl(site.url(), delay=0).state)
    assert (summary["caveats"], summary["left_out"]) == ([], [])
    assert summary["figures"]["depths"] == {"0": 1, "sitemap": 1}


def test_damage_to_an_archive_is_in_the_report(crawl, tmp_path):
    source = build("warc", tmp_path, {HOME: page("Home", "/a"), f"{HOME}a": page("A")})
    source.write_bytes(source.read_bytes()[:-60] + b"junk" * 50)
    assert all("is damaged or cut short" in report for report in formats(crawl(source).state))


def test_the_redirects_of_a_corpus_are_counted_wherever_the_export_shows_them(crawl, tmp_path):
    pages = {
        "/": page("Home", "/folder", "/secure", "/new/", "/old"),
        "/folder": redirected("/folder", "/folder/", page("Folder")),
        "/secure": redirected("/secure", "https://www.ics.uci.edu/secure", page("Secure")),
        "/new/": page("New"),
        "/old": redirected("/old", "/moved", page("Moved")),
    }
    crawled = crawl(corpus(tmp_path, pages))
    summary = clew.summary(crawled.state)
    exported = sorted([*row["redirects"], row["final_url"]] for row in crawled.rows("pages") if row["redirects"])
    assert [[hop["url"] for hop in chain] for chain in summary["redirect_chains"]] == exported
    assert summary["figures"]["fetches"] == {"attempted": 8, "succeeded": 5, "redirected": 3, "failed": 0}
    assert (summary["figures"]["redirect_chains"], summary["figures"]["statuses"]) == (3, {"200": 5, "3xx": 3})


def test_a_repeated_header_is_exported_whole(crawl):
    with Site({"/": Reply(page("Home"), headers={"vary": ["Cookie", "Accept"]})}) as site:
        assert crawl(site.url(), delay=0).rows("pages")[0]["headers"]["vary"] == "Cookie, Accept"


def test_a_trap_counts_with_or_without_a_record_and_the_report_says_so(crawl, tmp_path):
    crawled = crawl(corpus(tmp_path, {"/": page("Home", "/?action=edit", "/absent")}))
    assert [(row["rule"], row["trap"]) for row in crawled.rows("skipped")] == [
        ("action", True),
        ("not-in-corpus", False),
    ]
    assert "whether or not the source holds a page" in " ".join(crawled.report.split())


def test_the_method_says_what_the_crawl_did_without(crawl):
    with Site({"/": page("Home")}) as site:
        assert not {"Rendering", "Sitemaps", "Reused"} & clew.summary(crawl(site.url(), delay=0).state)["method"].keys()
        method = clew.summary(crawl(restart=True, render="never", no_sitemaps=True, max_age=1).state)["method"]
    assert [method[label].split()[0] for label in ("Rendering", "Sitemaps", "Reused")] == ["off,", "not", "1"]


def test_the_summary_counts_server_errors_and_an_export_says_that_a_limit_cut_it(tmp_path):
    with Site({"/": page("Home", "/fault", "/a", "/b"), "/fault": Reply("", 500), "/a": page("A")}) as site:
        shown = running.clew(site.url(), "--delay", 0, "--retries", 0, "--max-pages", 2, cwd=tmp_path).stdout
    assert "Left out        1 URL in scope gave a server error" in shown
    assert "the export is partial" in running.clew("export", "pages", cwd=tmp_path).stderr
