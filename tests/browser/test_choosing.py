import json

import pytest

import clew
from clew.browser import finding
from clew.errors import ClewError
from tests.browser.apps import QUICK, found, prose, script, shell, showing, words
from tests.running import clew as command
from tests.server import Reply, Site, page


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setattr(finding, "_candidates", list)


def test_one_host_holds_static_pages_and_an_app(browser, crawl):
    def doubtful(name):
        return f'<p>{name} caption</p><script src="/count.js"></script><script>fetch("/ran/{name}")</script>'

    names = ["one", "two", "three", "four", "five"]
    routes = {
        "/": page(prose("home"), "/app", "/essay", "/essay#/part", *(f"/{name}" for name in names)),
        "/app": showing(f'<p>{prose("inner")}</p><a href="/unsure">on</a>'),
        "/unsure": showing(f"<p>{prose('proved')}</p>", "onpopstate = null", mount="<div>Wait</div>"),
        "/essay": f'<div id="root"><p>{prose("essay")}</p></div><script>ReactDOM.x; fetch("/ran/essay")</script>',
        "/count.js": script(""),
    }
    with Site(routes | {f"/{name}": doubtful(name) for name in names}) as site:
        crawled = crawl(site.url(), delay=0.01)
    assert sorted(found(crawled, site)) == sorted(["/", "/app", "/unsure", "/essay", *(f"/{name}" for name in names)])
    assert {"inneraa", "provedaa", "essayaa"} <= words(crawled).keys()
    assert [path for path in site.paths if "/ran/" in path] == ["/ran/one", "/ran/two", "/ran/three"]
    assert "0.80, and the two together 0.68; it is taken for an app" in str(
        clew.why(site.url("/unsure"), crawled.state).details
    )


def test_always_renders_a_static_page_but_keeps_its_fragments_out(browser, crawl):
    html = f'<p>{prose("plain", 300)}</p><a href="#/a">a</a><script>document.body.append(" added")</script>'
    with Site({"/": html}) as site:
        crawled = crawl(site.url(), render="always", **QUICK)
    assert found(crawled, site) == ["/"]
    assert words(crawled)["added"] == 1


def test_never_leaves_an_app_as_it_is(crawl):
    with Site({"/": showing('<a href="/a">hidden</a>')}) as site:
        crawled = crawl(site.url(), render="never", **QUICK)
    assert site.paths == ["/robots.txt", "/", "/sitemap.xml"]
    assert "JavaScript app" not in crawled.report


def test_without_a_browser_apps_are_named_once_and_in_the_report(no_browser, crawl, caplog):
    with Site({"/": page("Home", "/a", "/b"), "/a": shell(""), "/b": shell("")}) as site:
        crawled = crawl(site.url(), **QUICK)
    assert sorted(found(crawled, site)) == ["/", "/a", "/b"]
    (warning,) = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert warning.startswith("127.0.0.1 looks like a JavaScript app")
    assert "Pages on 127.0.0.1 look like JavaScript apps" in " ".join(crawled.report.split())
    assert clew.summary(crawled.state)["unrendered_hosts"] == ["127.0.0.1"]


def test_always_fails_before_it_starts_without_a_browser(no_browser, crawl, tmp_path):
    with Site({"/": page("Home")}) as site, pytest.raises(ClewError, match=r"cannot be rendered.*install"):
        crawl(site.url(), render="always")
    assert (site.paths, list(tmp_path.iterdir())) == ([], [])


def test_a_static_crawl_never_imports_playwright(tmp_path):
    with Site({"/": page(prose("home"))}) as site:
        done = command(site.url(), "--delay", 0, "--workers", 1, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert "clew.engine.apps" in done.stderr
    assert "playwright" not in done.stderr


def test_hash_routes_meet_the_rules_and_form_families(browser, crawl, tmp_path):
    code = f"""
        const route = location.hash.slice(1), day = Number(route.split("/")[2]);
        if (!route) show(`{prose("home")} <a href="#/days/1">a</a> <a href="#/logout">b</a> <a href="#/admin/x">c</a>
            <a href="#!/about?utm_source=x">d</a> <a href="#top">e</a>`);
        else if (day) show(`Nothing is planned for this day <a href="#/days/${{day + 1}}">on</a>`);
        else show("{prose("about")}");
    """
    with Site({"/": shell(code)}) as site:
        crawled = crawl(site.url(), deny=["/#/admin"], **QUICK)
    skipped = {row["url"].removeprefix(site.origin): row["rule"] for row in crawled.rows("skipped")}
    assert (skipped["/#/logout"], skipped["/#/admin/x"]) == ("action", "deny")
    pages = found(crawled, site)
    days = [url for url in pages if "days" in url]
    assert set(pages) - set(days) == {"/", "/#!/about"}
    assert 20 <= len(days) <= 150
    assert clew.why(site.url(f"/#/days/{len(days) + 1}"), crawled.state).family.endswith("/#/days/<n>")
    dropped = clew.export_corpus(tmp_path / "corpus", crawled.state)
    assert sorted(url for _, url in dropped) == sorted(site.url(url) for url in pages[1:])
    clew.export_warc(tmp_path / "crawl.warc", crawled.state)
    assert site.url("/#!/about").encode() in (tmp_path / "crawl.warc").read_bytes()


def test_a_second_crawl_renders_again_unless_it_may_reuse_pages(browser, crawl):
    index = shell('fetch("/news").then((r) => r.json()).then((text) => show(location.hash ? "inner" : text))')

    def front(handler):
        return Reply(index, 304 if handler.headers["If-None-Match"] else 200, {"etag": '"1"'})

    with Site({"/": front, "/news": json.dumps('old <a href="#/a">link</a>')}) as site:
        crawl(site.url(), **QUICK)
        site.routes["/news"] = json.dumps('fresh <a href="#/a">link</a>')
        assert "fresh" in words(crawl(site.url(), restart=True, **QUICK))
        asked = len(site.paths)
        reused = crawl(site.url(), restart=True, max_age=1, **QUICK)
    assert site.paths[asked:] == ["/sitemap.xml"]  # a guess that gave nothing is not kept
    assert found(reused, site) == ["/", "/#/a"]
    assert {"fresh", "inner"} <= words(reused).keys()


@pytest.mark.parametrize("again", [{"retry_failed": True}, {"restart": True, "max_age": 1}])
def test_a_page_whose_data_failed_to_load_is_rendered_again(browser, crawl, again):
    index = shell('fetch("/news").then((r) => r.json()).then(show, () => show("sorry"))')
    with Site({"/": index, "/news": Reply("", 500), "/a": page("A")}) as site:
        assert "sorry" in words(crawl(site.url(), **QUICK))
        site.routes["/news"] = json.dumps('fresh <a href="/a">link</a>')
        mended = crawl(site.url(), **again, **QUICK)
    assert (found(mended, site), "fresh" in words(mended)) == (["/", "/a"], True)
