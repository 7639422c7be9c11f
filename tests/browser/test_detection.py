import pytest

from clew.browser.detection import look_at, scores
from clew.models import Look, Page, Rendered, Response
from clew.parsing import parse
from clew.urls import normalise, split
from tests.browser.apps import prose

BUNDLE = '<script src="/assets/index-4f2a.js"></script>'
MENU = "".join(f'<a href="/{at}">menu</a> ' for at in range(8))


def score(html):
    body = html.encode()
    look = look_at(parse(Response("http://site.test/", 200, (("content-type", "text/html"),), body)), body)
    return look.score if look else 0


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (f'<div id="root"></div>{BUNDLE}', 0.7),
        (f"<DIV class=x ID=app>\n</DIV>{BUNDLE}", 0.7),
        (f'<div id="app"><div class="spinner"><p>Loading…</p></div></div>{BUNDLE}', 0.7),
        ('<app-root></app-root><script src="polyfills.js"></script>', 0.9),
        ('<body ng-app="x"><a href="#!/a">a</a><div ng-view></div><script src="a.js"></script>', 1.0),
        ('<body data-sveltekit-preload-data><script type="module" src="/_app/start.js"></script>', 0.5),
        (f'<meta name="shop/config/environment" content="x">{BUNDLE}', 0.5),
        ('<a href="#/a">a</a><script src="/backbone-min.js"></script>', 0.7),
        (f'<div id="content">Wait</div>{BUNDLE}', 0.3),
        (f'{MENU}<div id="root"></div><p>{prose("footer", 60)}</p>{BUNDLE}', 0.4),
    ],
)
def test_shells_are_scored_by_their_signs(html, expected):
    assert score(html) == expected


@pytest.mark.parametrize(
    "html",
    [
        f'<div id="root" data-reactroot><p>{prose("served", 300)}</p></div><script src="/react.js"></script>',
        f'<div id="root" data-reactroot><h1>Hi</h1><p>{prose("served")}</p></div><script src="/react.js"></script>',
        f'<div id="root"><div><img src="a"></div><div>{prose("served")}</div></div><script src="/react.js"></script>',
        f'<p>React, Vue and pushState(): {prose("essay")} <code>&lt;div id="root"&gt;&lt;/div&gt;</code>{BUNDLE}',
        f'<!-- <div id="app"></div> --><p>{prose("plain")}</p>{BUNDLE}',
        f'<img src="photo.jpg">{MENU}{BUNDLE}',
        '<div id="app"></div>',
        f'<p>Hi</p><script type="application/ld+json">{prose("data")}</script>',
    ],
)
def test_pages_that_their_server_wrote_are_static(html):
    assert score(html) < 0.3


@pytest.mark.parametrize("piece", ["<script ", "<!--", "<div id=app>", "<a href=", "<noscript>", "<div "])
def test_broken_markup_is_scored_like_any_other(piece):
    assert look_at(Page(is_html=True), (BUNDLE + piece * 5000).encode()).score >= 0.3


@pytest.mark.parametrize(
    ("static", "words", "requests", "expected"),
    [(0.3, 60, 0, (0.8, 0.6, True)), (0.6, 5, 1, (0.2, 0.36, False)), (0.7, 5, 0, (0, 0.28, True))],
)
def test_the_two_scores_are_mixed(static, words, requests, expected):
    found = scores(Rendered(Look(static), words=5, data_requests=requests), Page(word_count=words))
    assert (found["dynamic"], found["score"], found["app"]) == expected


def test_a_hash_route_reads_as_a_path_and_a_query():
    address = split("http://site.test/app#/a/b?c=1")
    assert (address.path, address.parameters) == ("/app#/a/b", [("c", "1")])
    assert address.document == "http://site.test/app"
    kept = [normalise(f"http://site.test/{end}", route=True)[17:] for end in ("#/a", "#!/a", "#/", "#!/", "#top")]
    assert kept == ["#/a", "#!/a", "", "", ""]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<router-outlet></router-outlet>", 0.6),
        ("<router-view></router-view>", 0.6),
        ("<ui-view></ui-view>", 0.4),
        ("<div data-ng-view></div>", 0.4),
        ('<router-link to="/a">a</router-link>', 0.2),
        ('<a href="/app#!/a">a</a>', 0.2),
        ('<div class="list-view"></div><a href="#/">top</a>', 0),
    ],
)
def test_views_and_routes_are_told_from_names_like_theirs(markup, expected):
    assert score(f"{MENU}{markup}{BUNDLE}") == expected
