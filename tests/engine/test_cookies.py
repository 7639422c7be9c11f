import os

import pytest

import clew
from clew.reports.exports import EXPORTS
from tests import running
from tests.engine.sites import QUICK, after, moved, star
from tests.engine.test_mishaps import saved_pages
from tests.server import Reply, Site, page

SECRET = "hunter2-hunter2"
posix = pytest.mark.skipif(os.name != "posix", reason="Windows files have no modes")


def members_only(count):
    """Only the home page gives the cookie that the others need."""
    routes = star(count)

    def route(handler):
        if handler.path == "/":
            return Reply(routes["/"], headers={"set-cookie": f"id={SECRET}; HttpOnly"})
        is_known = handler.headers["Cookie"] == f"id={SECRET}"
        return routes.get(handler.path) if is_known or handler.path not in routes else moved("/")

    return route


def holders(folder, secret=SECRET):
    return [path for path in folder.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def modes(paths):
    return {path.stat().st_mode & 0o777 for path in paths}


def test_a_resumed_crawl_has_its_cookies_and_a_restarted_one_has_none(crawl):
    with Site(members_only(3)) as site:
        crawl(site.url(), max_pages=2, **QUICK)
        assert crawl(max_pages=9).paths == list(star(3))
        site.arrivals.clear()
        crawl(site.url(), restart=True, **QUICK)
    assert site.arrivals[0].headers["Cookie"] is None


def test_a_cookie_that_the_site_removed_stays_removed(crawl):
    routes = {
        "/": Reply(page("", "/a", "/b"), headers={"set-cookie": ["one=1", "two=2"]}),
        "/a": Reply("a", headers={"set-cookie": "one=; Max-Age=0"}),
    }
    with Site(routes) as site:
        crawl(site.url(), max_pages=2, **QUICK)
        crawl(max_pages=9)
    assert site.arrivals[site.paths.index("/b")].headers["Cookie"] == "two=2"


@posix
def test_a_killed_crawl_has_its_cookies_in_files_that_only_their_owner_reads(crawl, tmp_path):
    state, route = tmp_path / "state", members_only(3)
    with Site(lambda handler: after(lambda: handler.path != "/p1", route)) as site:
        process = running.start(site.url(), "--state", state, "--delay=0", "--traps=off", "--workers=1", cwd=tmp_path)
        running.wait_for(lambda: saved_pages(state) == 2)
        process.kill()
        running.finish(process)
        assert modes([*holders(tmp_path), *state.glob("crawl.sqlite3*")]) == {0o600}
        site.routes = route
        assert crawl().paths == list(star(3))
        crawl(site.url(), restart=True, **QUICK)
    assert state / "previous" / "crawl.sqlite3" in holders(tmp_path)
    assert modes(holders(tmp_path)) == {0o600}


@posix
def test_a_crawl_that_others_could_read_is_made_private_before_it_gets_a_cookie(crawl, tmp_path):
    with Site(star(1) | {"/p0": Reply("a", headers={"set-cookie": f"id={SECRET}"})}) as site:
        crawl(site.url(), max_pages=1, **QUICK)
        (tmp_path / "state" / "crawl.sqlite3").chmod(0o664)
        crawl(max_pages=2)
    assert modes(holders(tmp_path)) == {0o600}


def test_no_report_export_or_log_holds_a_cookie(crawl, tmp_path):
    with Site(members_only(2)) as site:
        crawled = crawl(site.url(), **QUICK)
    clew.export_warc(tmp_path / "a.warc", crawled.state)
    clew.export_corpus(tmp_path / "corpus", crawled.state)
    for format in ("html", "json"):
        done = running.clew("report", "--state=state", "--format", format, "--output", f"r.{format}", cwd=tmp_path)
        done.check_returncode()
    assert SECRET not in str([crawled.rows(what) for what in EXPORTS])
    assert holders(tmp_path) == [crawled.state / "crawl.sqlite3"]


@pytest.mark.parametrize("header", [f"Cookie: a=1; id={SECRET}", f"Authorization: Bearer {SECRET}"])
def test_a_headers_value_is_not_saved_when_the_site_sets_it_as_a_cookie(crawl, tmp_path, header):
    home = Reply(page("", "/a"), headers={"set-cookie": [f"id={SECRET}; Max-Age=60", "theme=midnight"]})
    with Site({"/": home, "/a": "a"}) as site:
        crawl(site.url(), header=[header], **QUICK)
    assert (holders(tmp_path), len(holders(tmp_path, "midnight"))) == ([], 1)


def test_a_renewed_cookie_replaces_the_users_and_is_not_saved(crawl, tmp_path):
    with Site({"/": Reply(page("", "/a"), headers={"set-cookie": f"id={SECRET}"}), "/a": "a"}) as site:
        crawl(site.url(), header=["Cookie: id=first; lang=en"], **QUICK)
    assert site.arrivals[site.paths.index("/a")].headers["Cookie"] == f"lang=en; id={SECRET}"
    assert holders(tmp_path) == []


def test_reused_pages_come_with_the_cookies_that_they_set(crawl):
    with Site(members_only(3)) as site:
        crawl(site.url(), max_pages=1, **QUICK)
        crawl(site.url(), restart=True, max_age=1, max_pages=2, **QUICK)
        assert crawl(max_pages=9).paths == list(star(3))
    assert site.paths.count("/") == 1


def test_no_page_is_reused_after_signing_in_or_out(crawl):
    with Site({"/": lambda handler: f"<title>{'Members' if handler.headers['Cookie'] else 'Sign in'}</title>"}) as site:
        logins = [], ["Cookie: id=1"], []
        crawls = (crawl(site.url(), header=header, restart=True, max_age=1, **QUICK) for header in logins)
        assert [each.rows("pages")[0]["title"] for each in crawls] == ["Sign in", "Members", "Sign in"]


def test_a_cookie_goes_back_byte_for_byte_even_after_a_pause(crawl):
    cookies = ["latin=caf\xe9", "utf8=caf\xc3\xa9"]  # the server reads and writes headers as Latin-1
    with Site({"/": Reply(page("", "/a", "/b"), headers={"set-cookie": cookies}), "/a": "a", "/b": "b"}) as site:
        crawl(site.url(), max_pages=2, **QUICK)
        crawl(max_pages=9)
    assert [each.headers["Cookie"] for each in site.arrivals if each.path in ("/a", "/b")] == ["; ".join(cookies)] * 2
