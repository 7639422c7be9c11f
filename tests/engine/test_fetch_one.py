"""--fetch adds one URL to a saved crawl, and what a crawl advises when its first page fails."""

import ssl

import pytest
import trustme

import clew
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")


def routes():
    return {
        "/robots.txt": b"User-agent: *\nDisallow: /private",
        "/": page("Home <img src='/logo.png'>", "/down", "/gone", "/?action=edit", "/a", "/b", "/moved"),
        "/down": Reply("Busy", 503),
        "/a": page("First", "/deep"),
        "/b": page("Second"),
        "/moved": Reply("", 301, {"Location": "/deep"}),
        "/deep": page("Deep", "/deeper"),
        "/unlinked": page("Alone", "/onward", "/?action=delete"),
        "/?action=edit": page("An editor"),
        "/logo.png": Reply(b"PNG", headers={"Content-Type": "image/png"}),
    }


@pytest.mark.parametrize("order", ["bfs", "fast"])
def test_only_the_url_is_fetched_whatever_kept_it_out(crawl, order):
    with Site(routes()) as site:
        state = crawl(site.url(), delay=0, retries=0, max_pages=2, max_depth=1, order=order).state
        site.routes |= {"/down": page("Back again"), "/gone": page("Restored")}
        for path, asked, added in (
            ("/unlinked", ["/unlinked"], 1),
            ("/unlinked", [], 0),
            ("/b", ["/b"], 1),
            ("/moved", ["/moved", "/deep"], 1),
            ("/down", ["/down"], 1),
            ("/gone", ["/gone"], 1),
            ("/?action=edit", ["/?action=edit"], 1),
            ("/logo.png", ["/logo.png"], 0),
            ("/missing", ["/missing"], 0),
            ("/private", [], 0),
        ):
            site.arrivals.clear()
            before = clew.status(state).pages
            crawl(fetch=site.url(path))
            assert (path, site.paths, clew.status(state).pages - before) == (path, asked, added)
        assert clew.why(site.url("/private"), state).rule == "robots"
        assert clew.why(site.url("/?action=delete"), state).fate == "skipped"

        crawl()  # the limits are as they were
        assert site.paths == []


def test_a_url_of_a_closed_family_is_fetched(crawl):
    items = [f"/item?revision={n}" for n in range(150)]
    same = page("One text for every revision", *items)
    with Site({"/": page("Home", "/item")} | dict.fromkeys(["/item", *items], same)) as site:
        state = crawl(site.url(), delay=0).state
        skipped = next(item for item in items if item not in site.paths)
        site.arrivals.clear()
        crawl(fetch=site.url(skipped))
        assert (set(site.paths), clew.why(site.url(skipped), state).fate) == ({skipped}, "downloaded")


def test_the_scope_deny_and_the_login_still_hold(crawl):
    login = {"header": ["Cookie: session=1"]}
    with Site(routes()) as site, Site({}, "127.0.0.2") as other:
        with pytest.raises(clew.UsageError, match="crawl the site first"):
            crawl(site.url(), fetch=site.url("/a"))
        state = crawl(site.url(), delay=0, max_pages=1, deny=["/b"], **login).state
        site.arrivals.clear()
        for url, cause in ((other.url(), "outside"), (site.url("/b"), "--deny"), (site.url("/logout"), "sign")):
            with pytest.raises(clew.UsageError, match=cause):
                crawl(fetch=url, **login)
        assert (site.paths, other.paths, clew.status(state).state) == ([], [], "limited")


def test_a_first_page_that_fails_has_a_next_step(crawl, tmp_path):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Site({"/": Reply("No", 403)}) as site, Site({}, tls=context) as untrusted:
        for name, url, step in (
            ("refused", site.url(), "403: .* start from a public page.* --header"),
            ("plain", site.url().replace("http", "https"), "TLS failed .* try the same URL with http://"),
            ("untrusted", untrusted.url(), "not trusted .* --ca-bundle"),
        ):
            with pytest.raises(clew.ClewError, match=step):
                crawl(url, state=tmp_path / name, delay=0, retries=0, timeout=2)
