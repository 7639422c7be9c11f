import pytest

from tests.engine.sites import QUICK, Maze, after, asked, moved, repeated, slow, star
from tests.server import Reply, Site, page

INVENTED = "/qzxvwkjy"  # a link check ends by asking for it, to find soft 404s


@pytest.mark.parametrize(("per_host", "seed"), [(1, 1), (4, 2), (32, 3)])
def test_bfs_order_is_that_of_a_plain_breadth_first_crawl(crawl, per_host, seed):
    maze = Maze(100, seed)
    with Site(maze) as site:
        crawled = crawl(site.url(), order="bfs", per_host=per_host, **QUICK)
    assert crawled.paths == list(maze.breadth_first())
    assert not set(repeated(site)) & maze.links.keys() - {"/"}  # errors are rechecked, after a health check


@pytest.mark.parametrize("order", ["fast", "bfs", "random"])
def test_max_depth_gives_the_pages_of_a_breadth_first_crawl(crawl, order):
    maze = Maze(200)
    with Site(maze) as site:
        for depth in (3, 4):
            crawled = crawl(site.url(), order=order, max_depth=depth, per_host=8, **QUICK)
            found = {row["final_url"]: row["depth"] for row in crawled.rows("pages") if row["status"] == 200}
            assert found == {site.url(path): depth for path, depth in maze.breadth_first(depth).items()}


def test_no_request_waits_for_a_slow_page_and_its_short_way_still_counts(crawl):
    routes = {"/": page("", "/slow", "/a"), "/a": page("", "/b"), "/b": page("", "/c"), "/c": page("", "/d")}
    routes |= {"/slow": after(lambda: "/c" in site.paths, slow(0.3, page("", "/c"))), "/d": page("", "/e"), "/e": "e"}
    with Site(routes) as site:
        assert sorted(crawl(site.url(), max_depth=3, per_host=4, **QUICK).paths) == [
            "/",
            "/a",
            "/b",
            "/c",
            "/d",
            "/slow",
        ]
    assert "/e" not in site.paths


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_host"])
@pytest.mark.parametrize("order", [None, "fast", "random"])
def test_a_page_limit_is_never_overshot_in_requests_and_may_be_raised(crawl, limit, order):
    maze = Maze(100)
    with Site(maze) as site:
        for most in (7, 40):
            crawled = crawl(site.url(), order=order, per_host=16, **{limit: most}, **QUICK)
            assert crawled.result.progress.state == "limited"
            assert len(crawled.paths) == most
            assert sorted({path for path in site.paths if path in maze.links}) == sorted(crawled.paths)
    if (limit, order) == ("max_pages", None):
        assert crawled.paths == list(maze.breadth_first())[:40]


def test_a_redirects_target_does_not_block_the_request_that_holds_the_last_room(crawl):
    with Site({"/p0": "a", "/p1": "b", "/p2": "c"}, "127.0.0.2") as other:
        links = ["/r", *(other.url(path) for path in other.routes)]
        late = after(lambda: asked(other), slow(0.1, moved(other.url("/new"))))
        with Site({"/": page("", *links), "/r": late}) as site:
            options = {"allow": "127.0.0.*", "delay": ["0", "127.0.0.2=0.5"], "per_host": 4, "ignore_robots": True}
            assert crawl(site.url(), max_pages_per_host=2, **options).paths == ["/", "/p0", "/p1"]


def test_random_order_samples_the_whole_queue(crawl):
    with Site(star(300)) as site:
        paths = crawl(site.url(), order="random", max_pages=31, **QUICK).paths
    assert len(set(paths)) == 31
    assert max(int(path[2:]) for path in paths[1:]) >= 150


def test_one_page_comes_with_all_that_it_needs(crawl):
    style = Reply('@import "more.css"; p { background: url(/back.png) }', headers={"content-type": "text/css"})
    with Site({"/lib.js": b"js"}, "127.0.0.2") as other:
        home = f"""<link rel=stylesheet href=/s.css><script src={other.url("/lib.js")}></script><a href=/next>next</a>
            <img srcset="/f(1,2)/a.jpg 1x,/b.jpg 2x"><video src=/v.mp4></video>"""
        with Site({"/": home, "/s.css": style, "/b.jpg": moved("/c.jpg"), "/c.jpg": b"\xff\xd8\xff"}) as site:
            crawled = crawl(site.url(), max_depth=0, assets=True, render="never", **QUICK)
    needed = ["/b.jpg", "/back.png", "/c.jpg", "/f(1,2)/a.jpg", "/more.css", "/s.css", "/v.mp4"]
    assert (sorted({*asked(site)}), asked(other), crawled.paths) == (["/", *needed], ["/lib.js"], ["/"])


def statuses(crawled):
    return {row["target"]: (row["fate"], row["status"]) for row in crawled.rows("links")}


def test_check_links_asks_again_only_after_an_error_and_follows_nothing(crawl):
    with Site({"/ok": page("", "/deeper"), "/shy": Reply("", 429), "/ill": Reply("", 500)}, "127.0.0.2") as other:
        links = [*(other.url(path) for path in ("/ok", "/shy", "/ill", "/gone")), "/file.pdf", "/a"]
        with Site({"/": page("<img src=/i.png>", *links), "/a": page("", *links), "/file.pdf": b"%PDF-1"}) as site:
            crawled = crawl(site.url(), check_links=True, **QUICK)
    assert crawled.paths == ["/", "/a"]
    assert sorted(asked(site)) == ["/", "/a", "/file.pdf", "/i.png", "/i.png", INVENTED]
    assert asked(other) == ["/ok", "/shy", "/ill", "/gone", "/gone", "/shy", "/ill"]
    assert [statuses(crawled)[url] for url in links[:4]] == [("checked", status) for status in (200, 429, 500, 404)]


def test_check_site_asks_for_the_sites_own_files_and_no_other_site(crawl):
    with Site({}, "127.0.0.2") as other:
        home = page(f"<img src=/i.png><img src={other.url('/i.png')}>", other.url(), "moved.pdf")
        with Site({"/docs/": home, "/docs/moved.pdf": Reply("", 302, {"Location": other.url("/a.pdf")})}) as site:
            crawl(site.url("/docs/"), allow=site.url("/docs"), check_site=True, **QUICK)
    assert sorted({*asked(site)}) == ["/docs/", "/docs/moved.pdf", f"/docs{INVENTED}.pdf", "/i.png"]
    assert other.paths == []


@pytest.mark.parametrize("order", ["fast", "bfs"])
def test_a_page_past_max_depth_is_checked_and_fetched_once_the_limit_is_raised(crawl, order):
    with Site({"/": page("", "/a"), "/a": page("", "/b"), "/b": "b"}) as site:
        crawled = crawl(site.url(), check_links=True, max_depth=0, order=order, **QUICK)
        assert (crawled.paths, statuses(crawled)) == (["/"], {site.url("/a"): ("checked", 200)})
        assert crawl(max_depth=1).paths == ["/", "/a"]
    assert asked(site) == ["/", "/a", "/a", "/b", INVENTED]


@pytest.mark.parametrize("order", ["fast", "bfs"])
@pytest.mark.parametrize("max_pages", [1, 3])
def test_links_are_checked_side_by_side_whatever_is_left_of_max_pages(crawl, order, max_pages):
    both = after(lambda: {"/a.png", "/b.png"} <= set(site.paths), b"png")
    with Site({"/": page("<img src=/a.png><img src=/b.png>", "/p"), "/p": "p", "/a.png": both, "/b.png": both}) as site:
        crawled = crawl(site.url(), check_links=True, max_pages=max_pages, order=order, per_host=2, **QUICK)
    assert crawled.paths == ["/", "/p"][:max_pages]
    assert sorted(asked(site)) == sorted([*crawled.paths, "/a.png", "/b.png", *[INVENTED] * (max_pages > 1)])
