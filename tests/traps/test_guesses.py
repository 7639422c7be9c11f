"""URLs that a rule doubts, and pages that noise makes look new."""

import hashlib
import random
import time
import uuid
from collections import Counter
from urllib.parse import parse_qs, quote, urlsplit

import pytest

import clew
from tests.server import Reply, Site
from tests.traps.zoo import WORDS, article, layout, link, prose

pytestmark = pytest.mark.usefixtures("threads")

DIGESTS = [hashlib.md5(b"%d" % n).hexdigest() for n in range(20)]


def home(paths):
    return {"/": article("home", map(link, paths))}


@pytest.mark.parametrize(
    "paths",
    [
        ["/wiki/Node.js", "/tags/vue.js", "/api/java.sql", "/docs/torch.utils.data", "/docs/stats.norm.pdf"],
        ["/wiki/Login", "/docs/login/", "/docs/cli/logout/", "/stock?share=ACME", "/glossary/trackback/"],
        ["/login", "/logout/", "/api/auth/login/", "/api/auth/logout/", "/account/signin", "/account/signout"],
        ["/docs/en/docs/api/docs/intro", "/a/b/a/b/c"],
        [f"/story.php?sid={digest[:24]}" for digest in DIGESTS],
        [f"/agenda?session={uuid.UUID(digest)}" for digest in DIGESTS],
        [f"/talk?sessionId={451200 + n}" for n in range(20)],
    ],
    ids=["files", "actions", "sign-ins", "loops", "sid", "session", "sessionId"],
)
def test_articles_are_crawled_that_are_named_like(crawl, paths):
    with Site(home(paths) | {path: article(path) for path in paths}) as site:
        assert set(crawl(site.url(), delay=0).paths) == {"/", *paths}


def test_real_files_cost_a_few_requests_and_are_neither_pages_nor_broken_links(crawl):
    files = [f"/{folder}/{word}.{kind}" for folder in WORDS[:10] for word in WORDS[:10] for kind in ("js", "pdf")]
    with Site(
        home(files) | {path: Reply("var a;", 200, {"Content-Type": "text/javascript"}) for path in files}
    ) as site:
        crawled = crawl(site.url(), delay=0)
    assert crawled.paths == ["/"]
    assert {row["rule"] for row in crawled.rows("skipped")} == {"asset"}
    assert 0 < sum(path.endswith(".js") for path in site.paths) <= 4 * 10  # trials in each folder
    assert not any(path.endswith(".pdf") for path in site.paths)


def test_check_links_checks_the_files_that_were_in_doubt(crawl):
    files = [f"/lib/{word}.js" for word in WORDS[:10]]
    with Site(
        home(files) | {path: Reply("", 200, {"Content-Type": "text/javascript"}) for path in files[1:-1]}
    ) as site:
        statuses = {row["target"]: row["status"] for row in crawl(site.url(), delay=0, check_links=True).rows("links")}
    assert [statuses[site.url(path)] for path in files] == [404, *[200] * 8, 404]


def test_links_that_change_something_are_never_requested(crawl):
    actions = ["/logout?token=7", "/post?share=facebook", "/item/7/delete", "/a?action=edit"]
    with Site(home(actions)) as site:
        crawl(site.url(), delay=0)
    assert not set(actions) & set(site.paths)


@pytest.mark.parametrize("changing", [False, True], ids=["one session", "a new one for each link"])
def test_a_true_session_id_gives_each_page_once(crawl, changing):
    def route(handler):
        if (path := urlsplit(handler.path).path) != "/" and not path.startswith("/topic/"):
            return None
        sessions = [uuid.uuid4().hex if changing else DIGESTS[0] for _ in range(30)]
        return article(path, [link(f"/topic/{n}?sid={sid}", f"Topic {n}") for n, sid in enumerate(sessions)])

    with Site(route) as site:
        assert sorted(crawl(site.url(), delay=0).paths) == sorted(["/", *(f"/topic/{n}" for n in range(30))])
    assert sum("sid=" in path for path in site.paths) <= 8


@pytest.mark.parametrize("traps", ["all", "off"])
def test_a_crawl_with_credentials_never_signs_itself_out(crawl, traps):
    exits = ["/logoff.php", "/en/user/signOut", "/index.php?page=logout", "/session/destroy", "/abmelden"]
    routes = {"/": article("home", [*map(link, [*exits, "/a"]), link("/go?to=7", "Log out")]), "/a": article("a")}
    with Site(routes) as site:
        assert crawl(site.url(), delay=0, traps=traps, header="Cookie: member=1").paths == ["/", "/a"]
    assert not {*exits, "/go?to=7"} & set(site.paths)


def test_a_dead_link_that_is_named_like_an_action_is_broken(crawl):
    with Site(home(["/api/auth/login", "/logout"])) as site:
        broken = clew.summary(crawl(site.url(), delay=0).state)["broken_links"]
    assert {link["url"] for link in broken} == {site.url("/api/auth/login"), site.url("/logout")}


@pytest.mark.parametrize("action", ["/en/logout", "/logoff.php", "/account/login/"])
def test_the_trial_of_what_may_be_an_action_neither_carries_nor_changes_cookies(crawl, action):
    routes = {
        "/": Reply(article("home", [link(action), link("/a")]), 200, {"Set-Cookie": "visit=1"}),
        action: Reply("", 302, {"Location": "/", "Set-Cookie": "visit=; Path=/; Max-Age=0"}),
        "/a": article("a", [link("/b")]),
        "/b": article("b"),
    }
    with Site(routes) as site:
        crawl(site.url(), delay=0)
    cookies = {arrival.path: arrival.headers["Cookie"] for arrival in site.arrivals}
    assert (cookies[action], cookies["/b"]) == (None, "visit=1")


def test_a_seed_passes_through_a_sign_in_page_for_its_cookie(crawl):
    def route(handler):
        if handler.path.startswith("/login"):
            back = parse_qs(urlsplit(handler.path).query)["back"][0]
            return Reply("", 302, {"Location": back, "Set-Cookie": "visit=1; Path=/"})
        if handler.path.startswith("/item") and not handler.headers["Cookie"]:
            return Reply("", 302, {"Location": f"/login?back={quote(handler.path, safe='')}"})
        return {"/item?id=1": article(1, [link("/item?id=2")]), "/item?id=2": article(2)}.get(handler.path)

    with Site(route) as site:
        assert crawl(site.url("/item?id=1"), delay=0).paths == ["/item?id=1", "/item?id=2"]


@pytest.mark.parametrize("lag", [0, 25])
def test_one_challenge_page_under_many_addresses_is_left_even_if_the_experiment_lags(crawl, lag):
    files = {
        f"/file/{n}": article(n, [link(f"/blame?name={WORDS[n]}&at={word}") for word in WORDS[:20]]) for n in range(30)
    }
    routes, asked = home(files) | files, Counter()

    def route(handler):
        if "?" not in handler.path:
            return routes.get(handler.path)
        asked[handler.path] += 1
        chance, deadline = random.Random(f"{handler.path} {asked[handler.path]}"), time.monotonic() + 2
        while asked[handler.path] == 2 and len(asked) < 16 + lag and time.monotonic() < deadline:
            time.sleep(0.01)
        drawn = "\n".join("".join(chance.choices("  |/#8X", k=40)) for _ in range(5))
        return layout("Are you a person?", f"<pre>{drawn}</pre>")

    with Site(route) as site:
        assert set(files) <= set(crawl(site.url(), delay=0, per_host=4 if lag else 1).paths)
    assert sum("?" in path for path in site.paths) <= 200


def test_an_endless_calendar_with_a_random_quotation_is_left(crawl):
    def route(handler):
        if not handler.path.startswith("/day/"):
            return (home(["/day/20000"]) | {"/robots.txt": Reply("User-agent: *\nDisallow: /x")}).get(handler.path)
        day = int(handler.path[5:])
        body = f"<p>Nothing is planned.</p><p>{prose(random.random(), 24)}</p>"
        return layout(f"Day {day}", body, [link(f"/day/{day + step}", "go") for step in (-1, 1)])

    with Site(route) as site:
        assert crawl(site.url(), delay=0, max_pages=300).result.progress.state == "finished"
    assert len(site.paths) <= 200


def test_an_invented_address_is_put_to_robots_txt_and_deny(crawl):
    pages = {f"/item/{n}": layout(f"Item {n}", "") for n in range(30)}
    for options, robots in [({}, "Disallow: /item/40"), ({"deny": "/item/40"}, "")]:
        with Site(home(pages) | pages | {"/robots.txt": Reply(f"User-agent: *\n{robots}")}) as site:
            crawl(site.url(), delay=0, restart=True, **options)
        assert {path for path in site.paths if path.startswith("/item/")} == set(pages)
        assert len(site.paths) > len({*site.paths})  # the other experiment was made


def test_events_are_found_beyond_four_empty_years(crawl):
    months = [f"/events/{year}/{month:02}" for year in range(2015, 2022) for month in range(1, 13)]
    events = {n: f"/event/{WORDS[n]}" for n in range(len(months)) if not 12 <= n < 60}
    routes = home(months[:1]) | {path: article(path) for path in events.values()}
    for n, month in enumerate(months):
        routes[month] = layout(month, "", map(link, [*months[n + 1 : n + 2], *([events[n]] if n in events else [])]))
    with Site(routes) as site:
        assert set(events.values()) <= set(crawl(site.url(), delay=0).paths)
