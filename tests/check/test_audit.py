import random
import re
from xml.etree import ElementTree

import networkx
import numpy
import pytest

import clew
from tests.check.sites import article
from tests.running import clew as run
from tests.server import Reply, Site

ADDRESS = "https://docs.test"


def sound(name, *links, head="", body=""):
    return f'<meta name=description content="About {name}">{head}' + article(name, *links, body=body)


def canonical(url):
    return f'<link rel=canonical href="{url}">'


def translation(url):
    return f'<link rel=alternate hreflang=de href="{url}">'


def sitemap(origin, *paths):
    listed = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in paths)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>'


def short(url):
    return re.sub(r"^https?://[^/]+|\.html$", "", url)


def audited(state):
    found = clew.summary(state)["audit"]
    assert all(each["count"] == len(each["urls"]) and each["summary"] for each in found)
    return {each["kind"]: sorted(map(short, each["urls"])) for each in found}


def listed_in(xml):
    return [each.text for each in ElementTree.fromstring(xml).iterfind(".//{*}loc")]


DECORATED = '<img src=/a.png alt><img src=/a.png role=presentation><noscript><meta http-equiv=refresh content="0;/">'
LINKED = {
    "/fine": sound("fine", head=canonical("/fine") + translation("/gut"), body=DECORATED),
    "/gut": sound("gut", head=translation("/fine")),
    "/slow": sound("slow", head='<meta http-equiv=refresh content="600; url=/">'),
    "/hidden": "<meta name=robots content=noindex>" + article("hidden"),
    "/copy": sound("copy", head=canonical("/fine")),
    "/to-dead": sound("to-dead", head=canonical("/dead")),
    "/to-moved": sound("to-moved", head=canonical("/moved")),
    "/one-way": sound("one-way", head=translation("/gut")),
    "/bare": article("bare"),
    "/twin-a": sound("twin-a").replace("About twin-a", "Twin"),
    "/twin-b": sound("twin-b").replace("About twin-b", "Twin"),
    "/headless": sound("headless").replace("h1>", "h2>"),
    "/two-heads": sound("two-heads", body="<h1>Again</h1>"),
    "/photo": sound("photo", body="<img src=/a.png>"),
    "/stub": sound("stub", head='<meta http-equiv=refresh content="0; url=/behind">'),
}
PAGES = {**LINKED, "/orphan": sound("orphan", "/orphan"), "/behind": sound("behind"), "/new": sound("new")}
LISTED = "/", "/fine", "/behind", "/new", "/orphan", "/hidden", "/dead", "/moved", "/forbidden"
ROBOTS = "User-agent: *\nDisallow: /forbidden"
SLIPS = {
    "noindex": ["/hidden"],
    "canonical-elsewhere": ["/copy", "/to-dead", "/to-moved"],
    "canonical-broken": ["/to-dead"],
    "canonical-redirected": ["/to-moved"],
    "hreflang-one-way": ["/one-way"],
    "orphan": ["/orphan"],
    "sitemap-forbidden": ["/forbidden"],
    "sitemap-broken": ["/dead"],
    "sitemap-redirected": ["/moved"],
    "sitemap-noindex": ["/hidden"],
    "missing-description": ["/bare"],
    "repeated-description": ["/twin-a", "/twin-b"],
    "missing-h1": ["/headless"],
    "several-h1": ["/two-heads"],
    "missing-alt": ["/photo"],
    "redirected-link": ["/moved", "/stub"],
}


def test_the_audit_of_a_live_site_names_each_slip_and_no_sound_page(crawl, threads, tmp_path):
    home = sound("home", *LINKED, "/moved", "/index.html")
    routes = {**PAGES, "/": home, "/index.html": home, "/moved": Reply("", 301, {"Location": "/new"})}
    with Site(routes) as site:
        routes |= {"/robots.txt": ROBOTS.encode(), "/sitemap.xml": sitemap(site.url(""), *LISTED).encode()}
        crawled = crawl(site.url(), delay=0, no_bodies=True)
    assert audited(crawled.state) == SLIPS
    for text in (crawled.report, clew.report(crawled.state, output=tmp_path / "r.html").read_text("utf-8")):
        assert all(words in text for words in ("no page links to", site.url("/orphan"), "Top pages by PageRank"))
    indexable = {row["final_url"] for row in crawled.rows("pages") if row["indexable"]}
    left_out = {"/hidden", "/stub", *SLIPS["canonical-elsewhere"]}
    assert indexable == set(map(site.url, {"/", *PAGES} - left_out))
    assert sorted(listed_in(clew.export_sitemap(state=crawled.state))) == sorted(indexable)


def test_a_folder_has_the_same_audit(check, built, tmp_path):
    files = {f"{path[1:]}.html": text for path, text in PAGES.items()} | {
        "index.html": sound("home", *LINKED, "/moved"),
        "404.html": canonical("/404/") + "Not found",
        "_redirects": "/moved /new",
        "robots.txt": ROBOTS,
        "sitemap.xml": f"<sitemapindex><sitemap><loc>{ADDRESS}/en/sitemap.xml</loc></sitemap></sitemapindex>",
        "en/sitemap.xml": sitemap(ADDRESS, *LISTED[:-1], "/forbidden/"),
        "forbidden/index.html": "<meta http-equiv=refresh content=0>" + sound("forbidden"),
    }
    check(built(files | {"new.html": sound("new", "/forbidden/")}), base_url=ADDRESS)
    assert audited(tmp_path / "state") == SLIPS | {"sitemap-forbidden": ["/forbidden/index"]}
    listed = listed_in(clew.export_sitemap(state=tmp_path / "state"))
    assert (listed[0], f"{ADDRESS}/fine" in listed, len(listed)) == (f"{ADDRESS}/", True, 14)


def test_a_folder_with_no_address_knows_its_own_canonical_links(check, built, tmp_path):
    pages = {"index.html": "/v1/", "a/index.html": "/v1/a/", "b.html": "/v1/b", "c.html": "/v1/a/"}
    check(built({name: sound(name, head=canonical(ADDRESS + path)) for name, path in pages.items()}))
    assert audited(tmp_path / "state") == {"canonical-elsewhere": ["/c"]}
    with pytest.raises(clew.ClewError, match="--base-url"):
        clew.export_sitemap(state=tmp_path / "state")


def test_no_page_is_an_orphan_while_others_are_unread(crawl, threads):
    routes = {"/a": sound("a"), "/b": sound("b", "/a")}
    with Site(routes) as site:
        routes["/sitemap.xml"] = sitemap(site.url(""), "/a", "/b").encode()
        assert audited(crawl(site.url("/sitemap.xml"), delay=0, max_pages=1).state) == {}
        assert audited(crawl(max_pages=9).state) == {"orphan": ["/b"]}


def test_pagerank_and_in_links_agree_with_networkx(check, built, tmp_path):
    chosen, names = random.Random(1), [f"p{number}" for number in range(40)]
    links = {name: chosen.choices(names, k=chosen.randrange(6)) for name in names}
    files = {
        f"{name}.html": "".join(f"<a href={chosen.choice(['/', '/old/'])}{to}#x>a</a>" for to in [*targets, name, "no"])
        for name, targets in links.items()
    }
    check(built(files | {"_redirects": "/old/* /:splat"}))
    graph = networkx.DiGraph({name: set(targets) - {name} for name, targets in links.items()})
    ranks = numpy.linalg.matrix_power(networkx.google_matrix(graph, 0.85, nodelist=names), 500)[0]
    rows = {short(row["final_url"])[1:]: row for row in clew.export("pages", tmp_path / "state")}
    assert [rows[name]["pagerank"] for name in names] == pytest.approx(ranks, abs=1e-7)
    assert [rows[name]["in_links"] for name in names] == [graph.in_degree(name) for name in names]
    assert (rows["no"]["pagerank"], rows["no"]["in_links"], rows["no"]["indexable"]) == (0, 40, False)
    assert short(clew.summary(tmp_path / "state")["top_pages"][0]["url"]) == f"/{names[ranks.argmax()]}"


def test_a_sitemap_is_escaped_and_past_its_limit_becomes_an_index(check, built, tmp_path, monkeypatch):
    check(built(dict.fromkeys(("a&b.html", "c[1].html", "é.html"), "text")), base_url=ADDRESS)
    urls = [f"{ADDRESS}/{name}.html" for name in ("a&b", "c%5B1%5D", "%C3%A9")]
    assert listed_in(run("export", "sitemap", "--state", "state", cwd=tmp_path).stdout) == urls
    monkeypatch.setattr("clew.reports.exports.MAX_SITEMAP_URLS", 2)
    with pytest.raises(clew.ClewError, match="--output"):
        clew.export_sitemap(state=tmp_path / "state")
    clew.export_sitemap(tmp_path / "map.xml", tmp_path / "state")
    written = [listed_in((tmp_path / name).read_text()) for name in ("map.xml", "map-1.xml", "map-2.xml")]
    assert written == [[f"{ADDRESS}/map-1.xml", f"{ADDRESS}/map-2.xml"], urls[:2], urls[2:]]


def test_a_sitemap_of_no_pages_is_refused(check, built, tmp_path):
    check(built({"index.html": "<meta name=robots content=noindex>"}))
    with pytest.raises(clew.ClewError, match="No page is indexable"):
        clew.export_sitemap(state=tmp_path / "state")
