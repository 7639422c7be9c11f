"""Pages that no anchor leads to."""

import gzip
import json

import pytest

import clew
from tests.engine.sites import QUICK, ROBOTS, moved
from tests.server import RAW, Reply, Site, page

MAP = "/sitemap.xml"


def typed(body, media_type="application/xml"):
    return Reply(body, headers={"content-type": media_type})


def urlset(*urls):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>"


def index(*urls):
    return f"<sitemapindex>{''.join(f'<sitemap><loc>{url}</loc></sitemap>' for url in urls)}</sitemapindex>"


def zipped(text, media_type="application/gzip"):
    return typed(gzip.compress(text.encode(), compresslevel=0), media_type)


@pytest.fixture
def site():
    with Site({"/": page("home"), "/x": page("x", "/z"), "/y": page("y"), "/z": page("z")}) as site:
        yield site


@pytest.mark.parametrize("robots", [None, "User-agent: *\nDisallow: /private"])
@pytest.mark.parametrize("order", ["fast", "bfs"])
def test_the_usual_place_is_tried_once_when_robots_txt_names_no_sitemap(crawl, site, robots, order):
    site.routes |= {ROBOTS: robots, MAP: moved("/all.xml"), "/all.xml": typed(index("/1")), "/1": urlset("/x", "/y")}
    assert sorted(crawl(site.url(), order=order, **QUICK).paths) == ["/", "/x", "/y", "/z"]
    assert crawl().result.idle
    assert site.paths.count(MAP) == 1


@pytest.mark.parametrize(
    ("robots", "options"),
    [
        ("Sitemap: /other.xml", {}),
        ("User-agent: *\nDisallow: /sitemap", {}),
        (None, {"deny": ["127.0.0.1/sitemap.xml"]}),
        (None, {"no_sitemaps": True}),
        (None, {"max_depth": 3}),
        (None, {"max_pages": 1}),
        (None, {"max_pages_per_host": 1}),
    ],
)
def test_no_guess_is_made_where_it_is_needless_or_forbidden(crawl, site, robots, options):
    site.routes |= {ROBOTS: robots, MAP: urlset("/x")}
    crawled = crawl(site.url(), **QUICK, **options)
    assert MAP not in site.paths
    assert (crawled.result.progress.queued, crawled.rows("skipped")) == (0, [])


@pytest.mark.parametrize(
    "answer",
    [
        None,
        Reply("", 403),
        Reply("", 500),
        page("Welcome", "/x"),
        "Notice: no such file\n<html><body>\nhttp://127.0.0.1:9/\n</body></html>",
        moved("/y"),
        moved(MAP),
        lambda _: RAW,
    ],
    ids=range(8),
)
def test_a_wrong_guess_shows_nowhere(crawl, site, tmp_path, caplog, answer):
    def outcome(name, **options):
        crawled = crawl(site.url(), state=tmp_path / name, output=str(tmp_path / f"{name}.txt"), retries=0, **options)
        report = json.loads(
            clew.report(crawled.state, format="json", output=str(tmp_path / f"{name}.json")).read_text()
        )
        assert "sitemap.xml" not in crawled.report + (crawled.state / "crawl.log").read_text()
        return crawled.result.progress, crawled.rows("skipped"), report["answers"], report["figures"]["statuses"]

    site.routes[MAP] = answer
    assert outcome("guessed", **QUICK) == outcome("plain", no_sitemaps=True, **QUICK)
    assert MAP in site.paths
    assert not [record for record in caplog.records if record.levelname != "INFO"]


PADDING = f"<!--{' ' * 80_000}-->"
SEEDS = {
    "sitemap": lambda _: typed(urlset("/x", "/y")),
    "served as HTML": lambda _: urlset("/x", "/y"),
    "gzip": lambda _: zipped(urlset("/x", "/y")),
    "long gzip of no type": lambda _: zipped(urlset("/x", "/y") + PADDING, "application/octet-stream"),
    "text": lambda site: typed(f"{site.url('/x')}\r\n\r\n{site.url('/y')}\r\n", "text/plain"),
    "gzipped text": lambda site: zipped(f"{site.url('/x')}\n{site.url('/y')}"),
    "index": lambda _: typed(index("/part")),
    "redirect": lambda _: moved("/part"),
    "rss": lambda _: typed("<rss><channel><item><link>/x</link></item><item><link>/y</link></item></channel></rss>"),
    "atom": lambda _: typed("<feed><entry><link href='x'/></entry><entry><link href='y'/></entry></feed>"),
}


@pytest.mark.parametrize("form", SEEDS)
def test_a_seed_may_be_a_sitemap_or_a_feed(crawl, site, form):
    site.routes |= {MAP: SEEDS[form](site), "/part": zipped(urlset("/x", "/y")), ROBOTS: "Sitemap: /part"}
    if form not in ("index", "redirect"):
        site.routes[ROBOTS] = None
    assert sorted(crawl(site.url(MAP), max_depth=1, **QUICK).paths) == ["/x", "/y"]
    crawled = crawl(max_depth=9)
    assert {row["url"]: row["depth"] for row in crawled.rows("pages")} == {
        site.url("/x"): 1,
        site.url("/y"): 1,
        site.url("/z"): 2,
    }


@pytest.mark.parametrize("robots", [None, f"Sitemap: {MAP}"])
def test_a_sitemap_that_is_the_seed_is_read_once(crawl, site, robots):
    site.routes |= {MAP: typed(urlset("/y")), ROBOTS: robots}
    assert crawl(site.url(MAP), **QUICK).paths == ["/y"]
    assert site.paths == [ROBOTS, MAP, "/y"]


def test_a_seed_sitemap_may_be_larger_than_a_page(crawl, site):
    site.routes[MAP] = typed(urlset("/y") + PADDING)
    assert crawl(site.url(MAP), max_bytes=10_000, **QUICK).paths == ["/y"]


@pytest.mark.parametrize(
    "answer",
    [typed("Notes\nhttp://127.0.0.1:9/y\nand more notes", "text/plain"), typed("<notes>a b</notes>"), zipped("notes")],
)
def test_any_other_seed_is_still_a_page(crawl, site, answer):
    site.routes["/file"] = answer
    assert crawl(site.url("/file"), **QUICK).paths == ["/file"]


def test_a_seed_feed_with_nothing_in_scope_says_so(crawl, site):
    site.routes["/feed"] = typed(urlset("http://127.0.0.9:9/"))
    with pytest.raises(clew.ClewError, match=r"lists no page in scope.*--allow"):
        crawl(site.url("/feed"), **QUICK)


@pytest.mark.parametrize("seed", ["/", MAP])
def test_indexes_nest_three_deep(crawl, site, seed):
    site.routes |= {MAP: index("/1"), "/1": index("/2"), "/2": index("/3", "/m"), "/3": index("/4"), "/m": urlset("/y")}
    crawled = crawl(site.url(seed), **QUICK)
    assert "/y" in crawled.paths
    assert [(row["url"], row["rule"]) for row in crawled.rows("skipped")] == [(site.url("/4"), "sitemap-nesting")]


def test_a_sitemap_that_was_not_read_whole_shows_in_the_report(crawl, site):
    site.routes |= {ROBOTS: "Sitemap: /map", "/map": urlset("/y", "/x")[:-20]}
    crawled = crawl(site.url(), **QUICK)
    assert crawled.paths == ["/", "/y"]
    assert "sitemap-incomplete" in crawled.report


@pytest.mark.parametrize(
    "home",
    [
        "<link rel=alternate hreflang=fr href=/x>",
        Reply(
            "", headers={"link": '</y>; rel=alternate; type="application/rss+xml", </x>; rel=alternate; hreflang=fr'}
        ),
        Reply("", headers={"refresh": "0; url=/x"}),
        Reply(b"Moved", headers={"refresh": "5;URL='x'", "content-type": "text/plain"}),
        Reply(page("", "/x"), headers={"content-type": ["text/html", "text/html"]}),
        Reply(page("", "/x"), headers={"content-type": "text/html, text/html"}),
    ],
    ids=range(6),
)
def test_translations_refreshes_and_repeated_types_lead_on(crawl, site, home):
    site.routes["/"] = home
    assert crawl(site.url(), **QUICK).paths == ["/", "/x", "/z"]


@pytest.mark.parametrize("agent", ["Finder/2.0", "Mozilla/5.0 (compatible; Finder/2.0; +http://finder.test)"])
@pytest.mark.parametrize(("name", "paths"), [("FINDER", ["/"]), ("clew", ["/", "/y"]), ("find", ["/", "/y"])])
@pytest.mark.parametrize("header", [False, True])
def test_robots_directives_are_those_for_the_user_agent(crawl, site, agent, name, paths, header):
    site.routes["/"] = (
        Reply(page("", "/y"), headers={"x-robots-tag": f"{name}: nofollow"})
        if header
        else f"<meta name={name} content=nofollow><a href=/y></a>"
    )
    assert crawl(site.url(), user_agent=agent, **QUICK).paths == paths
    assert len(clew.HttpFetcher(delay=0, user_agent=agent).get_urls(site.url())) == len(paths) - 1


def test_scripts_and_menus_lead_on_but_are_not_out_links(crawl, site, tmp_path):
    site.routes |= {
        "/": '<script>location.href = "/main"</script>',
        "/main": "<select><option value=/y></select><form action=/read><select name=n><option>1</select></form>",
        "/read?n=1": page("story"),
    }
    crawled = crawl(site.url(), **QUICK)
    assert sorted(crawled.paths) == ["/", "/main", "/read?n=1", "/y"]
    assert {row["out_links"] for row in crawled.rows("pages")} == {0}
    clew.export_corpus(tmp_path / "frozen", crawled.state)
    assert sorted(crawl(tmp_path / "frozen", state=tmp_path / "again").paths) == sorted(crawled.paths)
