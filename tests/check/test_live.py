import itertools

import pytest

import clew
from tests.check.sites import article, framed, paths
from tests.running import clew as run
from tests.server import Reply, Site


def css(text):
    return Reply(text, headers={"content-type": "text/css"})


def test_all_that_the_site_refers_to_is_checked_and_no_other_site_is_asked(check):
    with Site({}, "127.0.0.2") as other:
        long = "/load?" + "m" * 300
        embeds = f"<link rel=stylesheet href=/s.css><img src={other.url('/a.png')}><script src={long}></script>"
        routes = {
            "/": article(
                "home",
                "/s.css",
                "/no.pdf",
                "/no",
                "#late",
                body=embeds + "<link rel=api href=/wp-json/>" + "<script src=/a.js></script>",
            ),
            "/s.css": css("@import '/t.css'; /* url(old.png) */"),
            "/t.css": css(f"a {{ background: url(no.png), url({other.url('/b.png')}) }}"),
            "/a.js": Reply("make().id = 'late'", headers={"content-type": "application/javascript"}),
        }
        with Site(routes) as site:
            found = check(site.url())
    assert (paths(found.faults), paths(found.unverified)) == ([long, "/no", "/no.pdf", "/no.png"], ["/#late"])
    assert (other.paths, {group.kind: group.count for group in found.unchecked}) == ([], {"other-site": 2, "trap": 1})


def test_links_that_work_in_a_browser_are_no_faults(check):
    routes = {
        "/picky": lambda handler: "ok" if "text/html" in handler.headers["Accept"] else None,
        "/wall": Reply("One moment", 503, {"Server": "cloudflare"}),
        "/waf": Reply("", 405, {"x-amzn-waf-action": "captcha"}),
        "/gone": Reply("", 404, {"Server": "cloudflare"}),
        "/huge": "x" * 20_000,
    }
    with Site(routes, "127.0.0.2") as other:
        links = [*map(other.url, routes), other.url("/huge#x"), "/cdn-cgi/l/email-protection#0a1b"]
        with Site({"/": article("home", *links)}) as site:
            found = check(site.url(), external=True, max_bytes=10_000)
    assert (paths(found.faults), paths(found.unverified)) == (["/gone"], ["/waf", "/wall"])
    assert sorted(other.paths) == sorted([*routes, "/robots.txt"])


def lost(handler, count=itertools.count()):  # noqa: B008
    number = next(count)
    tip = f"<p><a href=/a>{'abcdefg'[number % 7] * 5}</a>"
    return framed("Seite fehlt", f"<p>Unter {handler.path} gibt es leider nichts.<p>Anfrage {number}f3a{tip}")


def moved(to, status=302):
    return Reply("", status, {"Location": to})


def photo(handler):
    return framed("Foto", f'<img src="/img/{handler.path.rpartition("/")[2]}.jpg">')


SIGN_IN = framed("Anmelden", "<input type=password>")
SERVERS = {  # what any unknown address gives; further pages; the links; the faults; the unverified
    "in place": (lost, {}, ["/alt", "/b/2020/weg.html", "/weg.pdf"], ["/alt", "/b/2020/weg.html", "/weg.pdf"], []),
    "by a redirect": (moved("/fehlt"), {"/fehlt": lost, "/neu": moved("/a")}, ["/alt", "/neu", "/fehlt"], ["/alt"], []),
    "home": (moved("/"), {"/kurz": moved("/", 301)}, ["/alt", "/kurz", "/index.html"], ["/alt"], []),
    "short real pages": (lost, {"/kurz": framed("Kurz", "<p>Bald mehr.")}, ["/kurz"], [], []),
    "a sign-in wall": (moved("/zugang"), {"/zugang": SIGN_IN}, ["/privat"], [], ["/privat"]),
    "an app": ("<title>App</title><div id=app></div><script>start()</script>", {}, ["/route"], [], ["/route"]),
    "pictures": (lambda h: b"jpg" if "img" in h.path else photo(h), {}, ["/foto/12"], [], []),
    "an ignored ending": (lambda h: article("7") if "/7/" in h.path else None, {}, ["/q/7/slug"], [], []),
    "a query": (
        lambda h: lost(h).replace(h.path, "hier") if "?" in h.path else None,
        {"/p": article("list"), "/p?id=1": article("1")}, ["/p?id=1", "/p?id=2"], ["/p?id=2"], [],
    ),
    "an ignored query": (lambda h: article("b") if h.path[:2] == "/b" else None, {}, ["/b?ref=x"], [], []),
}  # fmt: skip


@pytest.mark.parametrize("server", SERVERS)
def test_dead_pages_that_answer_200_are_told_from_real_ones(check, server):
    unknown, pages, links, faults, unverified = SERVERS[server]
    known = {"/": article("home", "/a", *links), "/a": article("a"), "/robots.txt": None, "/sitemap.xml": None, **pages}
    with Site(lambda handler: known.get(handler.path, unknown)) as site:
        found = check(site.url(), render="never")
    assert (paths(found.faults), paths(found.unverified)) == (faults, unverified)


def test_check_links_finds_soft_404s_and_a_finished_crawl_asks_nothing_more(crawl, threads):
    known = {"/": article("home", "/alt"), "/a": article("a"), "/robots.txt": None, "/sitemap.xml": None}
    with Site(lambda handler: known.get(handler.path, lost)) as site:
        crawled = crawl(site.url(), check_links=True, delay=0)
        asked = site.paths
        crawl()
        assert site.paths == asked
    assert [link["url"] for link in clew.summary(crawled.state)["broken_links"]] == [site.url("/alt")]


@pytest.mark.parametrize(
    ("routes", "options"),
    [
        ({}, {"max_pages": 1}),
        ({"/a": Reply("", 429)}, {}),
        ({"/robots.txt": b"User-agent: *\nDisallow: /a"}, {}),
        ({"/a": Reply("", 403, {"cf-mitigated": "challenge"})}, {}),
        ({"/": "<meta name=robots content=nofollow>" + article("home", "/a")}, {}),
    ],
)
def test_a_check_that_could_not_see_the_whole_site_does_not_pass(check, routes, options):
    with Site({"/": article("home", "/a"), "/a": article("a"), **routes}) as site:
        found = check(site.url(), **options)
    assert (found.faults, len(found.unfinished), found.passed) == ([], 1, False)


def test_an_interrupted_check_resumes_and_a_finished_one_starts_afresh(check, tmp_path):
    def pause(handler):
        (tmp_path / "state/crawl.pause").touch()
        handler.pause(0.3)
        routes["/a"] = article("a", "/b")
        return routes["/a"]

    routes = {"/": article("home", "/a"), "/a": pause, "/b": article("b")}
    with Site(routes) as site:
        assert "paused" in check(site.url()).unfinished[0]
        assert (check(site.url()).passed, site.paths.count("/")) == (True, 1)
        assert (check(site.url()).passed, site.paths.count("/")) == (True, 2)


def test_the_command_prints_each_fault_and_its_exit_status_says_whether_there_was_one(built, tmp_path):
    site = built({"index.html": '<a href="no.pdf">the \x1b[2Jreport</a>'})
    faulty = run("check", site, "--workers", 1, cwd=tmp_path)
    assert (faulty.returncode, "\x1b" in faulty.stdout) == (1, False)
    assert '/no.pdf (the folder has no such file)\n    on /index.html: "the ' in faulty.stdout
    ignored = run("check", site, "--workers", 1, "--ignore", "*.pdf", cwd=tmp_path)
    assert (ignored.returncode, ignored.stdout) == (0, "0 faults in 1 links and anchors on 1 page; 1 ignored.\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["frontier_state", "site"]
