import pytest

import clew
from clew.browser.scripts import files_needed
from tests.browser.apps import QUICK, found, prose, script, words
from tests.server import Reply, Site, page

FILE = '<script src="App.js"></script>'
FILL = script(f'document.querySelector("div").innerHTML = "{prose("filled")}"')


def needing(*files, mount='<div id="app"></div>'):
    return mount + "".join(f'<script src="{file}"></script>' for file in files)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (FILE, ["/a/App.js"]),
        (f'{FILE}<base href="/b/"><base href="/c/"><SCRIPT SRC=x?a&amp;b></SCRIPT>', ["/a/App.js", "/b/x?a&b"]),
        (f'<body onload="start()">{FILE}<script>window.chunks = []; mount("#app")</script>', ["/a/App.js"]),
        (f'{FILE}<a onclick="window.open(this.href)">the document</a>', ["/a/App.js"]),
    ],
)
def test_a_page_needs_its_files_when_its_own_code_can_do_nothing(html, expected):
    assert files_needed("http://site.test/a/#/b", html.encode()) == [f"http://site.test{path}" for path in expected]


@pytest.mark.parametrize(
    "more",
    [
        "<script>window.Vue || document.write(spare)</script>",
        '<script>app.innerHTML = "a"</script>',
        '<script>app.append("a")</script>',
        '<script>location = "/a"</script>',
        '<script type="module">import "/a.js"</script>',
        r'<script>window["\x64ocument"].title = "a"</script>',
        "<body onload=\"location = '/a'\">",
        '<script src="data:text/javascript,run()"></script>',
        '<script src="/café.js"></script>',
        '<script src="/a.js"/>',
        '<!--><script src="/a.js"></script>--><!-- <script src="/b.js"></script> -->',
        '<script>app.innerHTML = "unclosed"',
        " " * 200_000,
    ],
    ids=lambda html: html[:50],
)
def test_every_doubt_goes_to_the_browser(more):
    assert files_needed("http://site.test/", (FILE + more).encode()) == []


def test_no_browser_starts_for_pages_whose_scripts_cannot_load(browser, crawl, monkeypatch):
    monkeypatch.setattr("clew.browser.source._renderer", None)
    broken = needing("/lost.js", "/denied.js", "/gone.js")
    routes = {"/": page(prose("home"), "/a", "/b"), "/a": f"one {broken}", "/b": f"two {broken}"}
    with Site(routes | {"/gone.js": Reply("", 410)}) as site:
        crawled = crawl(site.url(), deny=["/denied.js"], **QUICK)
    assert sorted(found(crawled, site)) == sorted(routes)
    assert [path for path in site.paths if path.endswith(".js")] == ["/lost.js", "/gone.js"]
    details = clew.why(site.url("/a"), crawled.state).details
    assert "None of its script files could be loaded, so it was not rendered." in details


def test_broken_pages_do_not_hide_an_app_that_looks_like_them(browser, crawl):
    pages = {f"/{at}": needing("/lost.js", mount=f"<div>Wait {at}</div>") for at in range(4)}
    pages["/sound"] = needing("/lost.js", "/moved.js", mount="<div>Wait</div>")
    files = {"/moved.js": Reply("", 302, {"location": "/fill.js"}), "/fill.js": FILL}
    with Site({"/": page(prose("home"), *pages), **pages, **files}) as site:
        assert "filledaa" in words(crawl(site.url(), delay=0.01))


@pytest.mark.parametrize(("needed", "given"), [("Cookie", {"set-cookie": "a=1"}), ("Referer", {})])
def test_a_script_that_is_hidden_from_strangers_is_run(browser, crawl, needed, given):
    def hidden(handler):
        return FILL if handler.headers[needed] else Reply("", 404)

    with Site({"/": Reply(needing("/fill.js"), headers=given), "/fill.js": hidden}) as site:
        assert "filledaa" in words(crawl(site.url(), **QUICK))


def test_always_renders_a_page_whose_scripts_cannot_load(browser, crawl):
    with Site({"/": needing("/lost.js")}) as site:
        crawled = crawl(site.url(), render="always", **QUICK)
    assert "Its text and links are as rendered." in clew.why(site.url(), crawled.state).details
