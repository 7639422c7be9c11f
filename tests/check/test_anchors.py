import gzip

import pytest

import clew
from tests.check.sites import article, paths
from tests.conftest import ROOT
from tests.server import Reply, Site


def test_fragments_are_matched_as_a_browser_matches_them(check, built):
    fine = [
        "here",
        "named",
        "é",
        "%C3%A9",
        "50%25",
        "a%20b",
        "中",
        "c d",
        "top",
        "TOP",
        "here:~:text=a",
        ":~:text=a",
        "/route",
        "!route",
        "page=2",
    ]
    bad = ["HERE", "field", "gone", "gone:~:text=a", "inert"]
    ids = '<p id=here><a name=named></a><p id=é><p id=50%25><p id="a b"><input name=field>'
    ids += "<p id=%E4%B8%AD><p id=c%20d><template><p id=inert></template>"
    links = [f"a.html#{each}" for each in (*fine, *bad, "")]
    found = check(
        built({"index.html": article("home", *links, "a.pdf#x"), "a.html": article("a", body=ids), "a.pdf": ""})
    )
    assert paths(found.faults) == [f"/a.html#{each}" for each in bad]
    assert (found.unverified, found.unchecked_anchors) == ([], 1)


@pytest.mark.parametrize(
    ("script", "unverified"),
    [
        ("<script>document.write('<p id=\"part-2\">')</script>", True),
        ("<script>for (const n of [1, 2]) make().id = `part-${n}`</script>", True),
        ("<script>['part-2'].forEach(name => make().setAttribute('id', name))</script>", True),
        ("<script>if (location.hash === '#part-2') show()</script>", True),
        ("<script>document.querySelectorAll('h2, h3').forEach(h => h.id = slug(h))</script>", True),
        ("<script src=adds.js></script>", True),
        ("<p id=user-content-part-2>", True),
        ("<script src=other.js></script><script>main.id = 'skip-target'; track()</script>", False),
    ],
)
def test_an_id_that_a_script_may_supply_is_unverified(check, built, script, unverified):
    files = {"adds.js": "box.innerHTML = '<p id=\\'part-2\\'>'", "other.js": "menu.id = 'menu'"}
    found = check(built({"index.html": article("home", "#part-2", "#gone", body=f"<h2>Part 2</h2>{script}"), **files}))
    assert paths(found.unverified) == ["/index.html#part-2"] * unverified
    assert paths(found.faults) == ["/index.html#gone"] + ["/index.html#part-2"] * (not unverified)


def test_any_id_may_appear_in_an_app_that_was_not_rendered(check, built):
    found = check(
        built({"index.html": article("home", "app.html#x"), "app.html": "<div id=app></div><script>start()</script>"})
    )
    assert (found.faults, paths(found.unverified)) == ([], ["/app.html#x"])


def test_every_crawl_reports_anchors_through_redirects(crawl, threads, tmp_path):
    routes = {
        "/": article(
            "home", "/old#here", "/old#gone", "/own#gone", "/stub#here", "/no#x", "/a?utm_source=x#lost", "/a.png"
        ),
        "/old": Reply("", 301, {"Location": "/a"}),
        "/own": Reply("", 301, {"Location": "/a#here"}),
        "/stub": '<meta http-equiv=refresh content="0; url=/a">',
        "/a": article("a", "/old#gone", body="<p id=here>"),
    }
    with Site(routes) as site:
        crawled = crawl(site.url(), delay=0)
    report = clew.summary(crawled.state)
    tracked, moved = report["broken_anchors"]
    assert tracked["url"] == site.url("/a?utm_source=x#lost")
    assert moved.keys() == report["broken_links"][0].keys()
    assert (moved["url"], moved["final_url"]) == (site.url("/old#gone"), site.url("/a#gone"))
    assert (moved["pages"], moved["texts"]) == ([site.url(), site.url("/a")], ["to /old#gone"] * 2)
    assert [(each["kind"], each["urls"]) for each in report["unchecked_links"]] == [("file", [site.url("/a.png")])]
    for text in (crawled.report, clew.report(crawled.state, output=tmp_path / "r.html").read_text("utf-8")):
        assert all(each in text for each in ("Broken anchors", "to /old#gone", "--check-site"))
    rows = [row for row in crawled.rows("links") if (row["source"], row["target"]) == (site.url(), site.url("/old"))]
    assert [(row["fragment"], row["text"]) for row in rows] == [("here", "to /old#here"), ("gone", "to /old#gone")]
    assert [row["health"] for row in rows] == ["working", "broken"]


def test_a_crawl_saved_in_format_1_says_that_its_anchors_are_unchecked(tmp_path):
    (tmp_path / "crawl.sqlite3").write_bytes(
        gzip.decompress((ROOT / "tests/released/format-1.sqlite3.gz").read_bytes())
    )
    assert "30 pages not checked" in clew.report(tmp_path, output=tmp_path / "r.txt").read_text("utf-8")
    assert {(row["text"], row["fragment"]) for row in clew.export("links", tmp_path)} == {("", "")}


def test_another_sites_script_may_add_an_anchor(check, built):
    script = Reply("make().id = 'late'", headers={"content-type": "text/javascript"})
    routes = {"/viewer": article("a", body="<script src=/any.js></script>"), "/plain": article("b"), "/lib.js": script}
    with Site(routes) as other:
        links = other.url("/viewer#L20"), other.url("/plain#L20"), "#late", "#gone"
        page = article("home", *links, body=f"<script src={other.url('/lib.js')}></script>")
        found = check(built({"index.html": page}), external=True)
    assert paths(found.faults) == ["/index.html#gone", "/plain#L20"]
    assert paths(found.unverified) == ["/index.html#late", "/viewer#L20"]


@pytest.mark.parametrize("shown", ["<object data=map.svg></object>", "<iframe src=map.svg></iframe>"])
def test_the_links_in_a_drawing_are_checked(check, built, shown):
    drawing = '<svg><title/><a xlink:href="/#gone"/><a href="/#here"/><a href="no.html"/><image href="no.png"/></svg>'
    home = article("home", body=f"<p id=here>{shown}")
    found = check(built({"index.html": home, "map.svg": drawing}))
    assert (paths(found.faults), found.pages) == (["/index.html#gone", "/no.html", "/no.png"], 1)
    with Site({"/": home, "/map.svg": Reply(drawing, headers={"content-type": "image/svg+xml"})}) as site:
        found = check(site.url())
    assert (paths(found.faults), found.pages) == (["/#gone", "/no.html", "/no.png"], 1)
