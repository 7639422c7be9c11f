"""The pages in a real browser, used as a newcomer would use them. The tests share one browser and one server."""

import re
import ssl
from html import escape

import pytest
import trustme

from tests.browsers import chromium
from tests.running import PATIENCE, wait_for
from tests.server import Reply, Site, page
from tests.web.nginx import nginx
from tests.web.serving import TOKEN, Server, Trail, prose

HOSTILE = '</title><script>window.owned=1</script><img src=x onerror="window.owned=1">{{ 7*7 }}'
AUTHORITY = trustme.CA()
CERTIFICATE = AUTHORITY.issue_cert("127.0.0.1", "127.0.0.2")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
    env = {"CLEW_TOKEN": TOKEN, "REQUESTS_CA_BUNDLE": str(folder / "ca.pem")}
    with Server(folder, "--allow-address=127.0.0.0/30", env=env) as server:
        yield server


@pytest.fixture
def stranger(browser, server):
    """A tab that has not signed in. No page may raise an error, or break the policy that keeps other sites out."""
    tab, noise = browser.new_page(viewport={"width": 375, "height": 800}, ignore_https_errors=True), []
    tab.set_default_timeout(PATIENCE * 1000)
    tab.on("console", lambda message: "Content Security Policy" in message.text and noise.append(message.text))
    tab.on("pageerror", noise.append)
    yield tab
    tab.close()
    for job in api(server, "GET", "")["jobs"]:
        if "cancel" in job["actions"]:  # or it would keep the next test's crawl waiting
            api(server, "POST", f"/{job['id']}/cancel")
    assert noise == []


@pytest.fixture
def tab(stranger, server):
    stranger.request.post(f"{server.origin}/login", form={"token": TOKEN}, max_redirects=0)
    return stranger


def api(server, method, path, **fields):
    answer = server.ask(method, f"/api/jobs{path}", json=fields or None, headers={"Authorization": f"Bearer {TOKEN}"})
    assert answer.ok, answer.text
    return answer.json()


def crawled(server, tab, url, **fields):
    """Start a job, and open its page."""
    id = api(server, "POST", "", url=url, **{"delay": 0} | fields)["id"]
    tab.goto(f"{server.origin}/jobs/{id}/")
    return id


def press(tab, name, role="button"):
    """Whatever screen it leads to must fit a phone, run no crawled script and give no advice for a terminal."""
    with tab.expect_navigation():
        tab.get_by_role(role, name=name, exact=True).first.click()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.owned")
    assert not re.search(r" --[a-z]|[Rr]un (it )?again|same command", tab.text_content("body"))


def texts(tab, selector):
    tab.locator(selector).first.wait_for(state="attached")
    return [" ".join(text.split()) for text in tab.locator(selector).all_text_contents()]


def figure(tab, label):
    return texts(tab, f".figures div:has(dt:text-is('{label}'), dt a:text-is('{label}')) dd")[0]


def sign_in(tab, token=TOKEN):
    tab.get_by_label("Access token").fill(token)
    press(tab, "Sign in")


def test_start_watch_kill_the_server_pause_resume_read_change_the_site_and_compare(server, tab):
    trail = Trail()
    fixed = {
        "/": page("Harbour office", "/tides", "/fees", "/step1", title="Home"),
        "/tides": page("<h2>High water</h2> at noon", "/fees", title=escape(HOSTILE)),
        "/fees": page("Mooring costs", title="Fees"),
    }
    with Site(lambda handler: fixed.get(handler.path) or trail(handler)) as site:
        tab.goto(server.origin)
        tab.get_by_label("URL").fill(site.url())
        tab.get_by_label("Pages").fill("10,000")
        tab.get_by_text("More options").click()
        tab.get_by_label("Delay").fill("0,0")
        press(tab, "Start crawl")
        tab.wait_for_selector("#figures")  # with no reload
        id = tab.url.split("/")[4]

        server.kill()
        tab.wait_for_selector("#offline")
        server.start()
        tab.wait_for_selector("#offline", state="hidden")
        press(tab, "Pause")
        tab.wait_for_selector(".badge.paused")

        trail.end()
        api(server, "POST", f"/{id}/resume")  # by someone else
        tab.wait_for_selector(".badge.completed")
        tab.wait_for_selector(f"#answers .big:text-matches('^{3 + trail.last} ')")
        assert [site.paths.count(path) for path in ("/", "/tides", "/step1")] == [1, 1, 1]
        log = server.folder / "clew_jobs" / id / "crawl.log"
        assert log.read_text().count("resumes") == 1  # the kill did not stop it

        press(tab, "Pages", "link")
        tab.get_by_label("Search the pages").fill("tides")
        press(tab, "Search")
        assert texts(tab, "tbody bdi") == [HOSTILE]
        press(tab, site.url("/tides"), "link")
        assert [texts(tab, part)[0] for part in ("h2", "#in a", "#out a")] == [HOSTILE, site.url(), site.url("/fees")]
        press(tab, "Read its own text", "link")
        assert texts(tab, "#text") == ["## High water at noon"]
        press(tab, "Search", "link")
        tab.get_by_label("Search the pages' text").fill("NOON")
        press(tab, "Search")
        assert [texts(tab, "#hits b"), texts(tab, "#hits mark")] == [[HOSTILE], ["noon"]]
        press(tab, "Downloads", "link")
        with tab.expect_download() as saved:
            tab.get_by_label("pages.csv").click()
        assert site.url("/fees") in saved.value.path().read_text("utf-8")

        fixed["/"] = page("Harbour master", "/tides", "/fees", title="Home")
        fixed["/fees"] = Reply("Gone", 404)
        with tab.expect_navigation():
            tab.get_by_role("button", name="Crawl again").dblclick()
        press(tab, "Compare", "link")
        assert {"Links newly broken 1", "Pages gone 1"} <= set(texts(tab, "#differences details > summary"))
        assert texts(tab, "del") == ["Harbour office", f"Link: {site.url('/step1')}"]
        assert [texts(tab, "ins"), texts(tab, "mark")] == [["Harbour master"], ["office", "master"]]
        assert [job["url"] for job in api(server, "GET", "")["jobs"]].count(site.url()) == 2


def test_an_https_site_is_crawled_once_from_the_form_with_its_own_files_and_then_with_other_sites(server, tab):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    CERTIFICATE.configure_cert(context)
    with Site({"/here": page("Pilots")}, "127.0.0.2", tls=context) as other, Site({}, tls=context) as site:
        site.routes["/"] = page("Harbour <img src='/logo.png'>", "/fees.pdf", *map(other.url, ("/here", "/gone")))
        tab.goto(f"{server.origin}/?url={site.url()}&delay=0")
        with tab.expect_navigation():
            tab.get_by_role("button", name="Start crawl").dblclick()
        tab.wait_for_selector("#check")
        assert (figure(tab, "Broken links"), other.paths) == ("2 of 2 checked", [])
        assert [job["url"] for job in api(server, "GET", "")["jobs"]].count(site.url()) == 1

        asked_before = site.paths
        press(tab, "Check other sites too")
        tab.wait_for_selector("dd:has-text('3 of 4 checked')")
        assert other.url().startswith("https://") and {"/here", "/gone"} <= set(other.paths)
        press(tab, "Broken links", "link")
        assert set(texts(tab, "#list > ul > li > a")) == {
            site.url("/logo.png"),
            site.url("/fees.pdf"),
            other.url("/gone"),
        }
        assert site.paths.count("/") == asked_before.count("/")


def test_every_page_and_finding_can_be_reached_and_a_trap_fetched_after_all(server, tab):
    dead = [f"/dead/{n:03}.png" for n in range(105)]
    rooms = [f"/room-{letter}" for letter in "abcdefghijkl"]
    routes = {room: page(prose(room), "/gone", "/about.html#nowhere", title="Room") for room in rooms}
    routes["/room-z"] = page("Another", "/about.html")
    routes |= {
        "/": page("".join(f"<img src='{src}'>" for src in dead), *rooms, "/room-z", "/loop", "/?action=edit"),
        "/about.html": page("Pastry " * 500, title="Éclairs"),
        "/loop": Reply("", 302, {"Location": "/loop"}),
        "/?action=edit": page("An editor"),
    }
    with Site(routes) as site:
        crawled(server, tab, site.url())
        tab.wait_for_selector("#check")
        assert figure(tab, "Broken links") == "2 of 16 checked"
        press(tab, "Check the site’s own files")
        tab.wait_for_selector("dd:has-text('of 121 checked')")
        assert figure(tab, "Failed") == "107"
        press(tab, "1 could not be fetched", "link")
        assert texts(tab, "#list a") == [site.url("/loop")]
        tab.go_back()
        press(tab, "Failed", "link")
        assert texts(tab, "h2") == ["Failed fetches: 107"]

        press(tab, "Findings", "link")
        tab.click("#broken summary")
        press(tab, "See all 107", "link")
        tab.wait_for_selector("#list")
        press(tab, "Next", "link")
        assert texts(tab, "#list > ul > li > a") == [site.url(path) for path in (*dead[100:], "/gone", "/loop")]
        press(tab, "and 2 more", "link")
        assert texts(tab, "#in a") == [site.url(room) for room in rooms]
        press(tab, "Findings", "link")
        tab.click("#repeated summary")
        tab.click("#repeated a:text('and 2 more')")
        assert texts(tab, "#list a") == [site.url(room) for room in rooms]
        press(tab, "Overview", "link")
        press(tab, "Broken anchors", "link")
        tab.click("#list a:text('and 2 more')")
        tab.wait_for_selector("h2:text('Links to one anchor')")
        assert texts(tab, "#list a") == [site.url(room) for room in rooms]

        press(tab, "Pages", "link")
        press(tab, "Size", "link")
        assert texts(tab, "tbody bdi")[0] == "Éclairs"
        for words, path in (("éclairs", "/about.html"), ("404", "/gone")):
            tab.get_by_label("Search the pages").fill(words)
            press(tab, "Search")
            assert texts(tab, "tbody a") == [site.url(path)]
        tab.get_by_label("Search the pages").fill("")
        with tab.expect_navigation():
            tab.select_option("[name=status]", label="No answer")
        assert texts(tab, "tbody .page :is(a, .note)") == [site.url("/loop"), "its redirects go round in a loop"]

        press(tab, "Why?", "link")
        for typed, heading in (("/about.html", "Éclairs"), ("about.html", "Éclairs"), ("?action=edit", None)):
            tab.get_by_label("The URL to explain").fill(typed)
            press(tab, "Explain")
            assert texts(tab, "h2") == [heading or site.url("/?action=edit")]
        press(tab, "Fetch this URL")
        tab.wait_for_selector(".standing:has(.completed) b:text('16 pages')")
        assert site.paths.count("/?action=edit") == 1


def test_a_stopped_crawl_looks_partial_everywhere_and_can_be_taken_further(server, tab):
    trail = Trail()
    with Site(trail) as site:
        id = crawled(server, tab, site.url(), pages=500)
        tab.wait_for_selector("#figures")
        press(tab, "Stop and keep")
        tab.wait_for_selector(".badge.stopped")
        press(tab, "Link to share", "link")
        assert texts(tab, "#latest .notice")[0].startswith("PARTIAL: this crawl was stopped early")
        assert texts(tab, f".jobs a[href*='{id}'] .badge") == ["Stopped", "Stopped"]
        for name in ("report.html", "report.txt", "report.json"):
            text = tab.request.get(f"{server.origin}/api/jobs/{id}/files/{name}").text()
            assert "stopped early" in text and not re.search("[Pp]aused|--restart", text)

        pages = api(server, "GET", f"/{id}")["progress"]["pages"]
        job = api(server, "PATCH", f"/{id}?wait=120", check_links=True)
        assert (job["state"], job["partial"], job["progress"]["pages"]) == ("completed", True, pages)

        trail.end()
        tab.goto(f"{server.origin}/jobs/{id}/")
        press(tab, "Crawl more")
        tab.wait_for_selector(".badge.completed")
        assert api(server, "GET", f"/{id}")["partial"] is False


def test_a_stopped_crawl_from_the_form_gets_its_link_check_and_fewer_pages_and_a_step_is_cancelled(server, tab):
    trail = Trail()
    with Site(lambda h: page("Home <img src='/logo.png'>", "/step1") if h.path == "/" else trail(h)) as site:
        tab.goto(f"{server.origin}/?url={site.url()}&delay=0&pages=1000")
        press(tab, "Start crawl")
        tab.wait_for_selector("#figures")
        id = tab.url.split("/")[4]
        press(tab, "Stop and keep")
        tab.wait_for_selector(".badge.stopped")
        pages = api(server, "GET", f"/{id}")["progress"]["pages"]
        press(tab, "Finish the link check")
        job = api(server, "GET", f"/{id}?wait=120")
        assert (job["progress"]["pages"], job["figures"]["links"]["broken"]) == (pages, 1)

        tab.reload()
        tab.get_by_label("Pages in all").fill("0")
        press(tab, "Crawl more")
        assert texts(tab, ".notice.failure")[0].startswith("Pages must be")
        assert tab.reload().status != 405
        assert (tab.goto(tab.url).status, tab.url) == (200, f"{server.origin}/jobs/{id}/")

        tab.get_by_label("Pages in all").fill(str(pages + 2))
        press(tab, "Crawl more")
        tab.wait_for_selector(f".standing:has(.completed) b:text-is('{pages + 2} pages')")
        tab.get_by_label("Pages in all").fill("1000")
        press(tab, "Crawl more")
        wait_for(lambda: api(server, "GET", f"/{id}")["progress"]["pages"] > pages + 2)
        tab.once("dialog", lambda dialog: dialog.accept())
        press(tab, "Undo")
        tab.wait_for_selector(f".standing:has(.completed) b:text-is('{pages + 2} pages')")

        tab.goto(f"{server.origin}/?url={site.url()}&delay=0&pages=1000")
        assert texts(tab, f"#latest a[href='/jobs/{id}/'] .badge") == ["Completed"]


def test_why_fetches_the_very_url_and_shows_what_came(server, tab):
    routes = {"/robots.txt": b"User-agent: *\nDisallow: /private", "/": page("Home", "/failed", "/a", "/b", "/past")}
    with Site(routes | {"/a": page("First"), "/failed": Reply("", 302, {"Location": "/failed"})}) as site:
        crawled(server, tab, site.url(), pages=2)
        tab.wait_for_selector(".badge.completed")
        press(tab, "Why?", "link")
        for path in ("/unlinked", "/past", "/failed"):
            site.routes[path] = page(prose(path), "/onward", title=f"Title of {path}")
            site.arrivals.clear()
            tab.get_by_label("The URL to explain").fill(path)
            press(tab, "Explain")
            press(tab, "Fetch this URL")
            tab.wait_for_selector("[role=status]")
            assert (texts(tab, "h2"), figure(tab, "Status"), site.paths) == ([f"Title of {path}"], "200", [path])
        for path in ("/failed", "/private", "http://127.0.0.2/"):
            tab.get_by_label("The URL to explain").fill(path)
            press(tab, "Explain")
            assert tab.locator("#fetch").count() == 0


def test_a_crawl_that_gets_one_page_or_none_says_why_beside_its_status(server, tab):
    strict = {"/robots.txt": b"User-agent: *\nAllow: /$\nDisallow: /", "/": page("Home", "/a", "/b")}
    for routes, scheme, reason in (
        (strict, "http", "The site's robots.txt forbids 2 more pages."),
        ({"/": page("Home")}, "http", "The first page leads to no other page"),
        ({"/": Reply("No", 403)}, "http", "start from a public page, or ask its owner to let Clew in."),
        ({}, "https", "try the same URL with http://"),
    ):
        with Site(routes) as site:
            crawled(server, tab, site.url().replace("http", scheme))
            assert reason in texts(tab, ".standing .notice:not(#waiting)")[0]
            assert tab.locator(".badge:is(.limited, .failed)").count() == 1


def test_a_crawl_says_what_it_is_waiting_for(server, tab):
    slow = {"/robots.txt": b"User-agent: *\nCrawl-delay: 60"}
    with Site(slow, "127.0.0.2") as strict, Site(Trail()) as site:
        first = api(server, "POST", "", url=strict.url())["id"]
        crawled(server, tab, site.url(), pages=500)
        tab.wait_for_selector("#figures")
        site.stop()
        tab.wait_for_selector("#waiting:has-text('127.0.0.1 has stopped answering')")
        tab.goto(f"{server.origin}/jobs/{first}/")
        assert texts(tab, "#waiting") == ["127.0.0.2 asks in its robots.txt for 60 seconds between requests."]
        assert texts(tab, ".badge") == ["Waiting"]


def test_a_late_button_and_a_deletion_say_what_happened(server, tab):
    trail = Trail()
    with Site(trail) as site:
        id = crawled(server, tab, site.url(), pages=500)
        tab.route(
            "**/jobs/*/", lambda route: route.continue_() if route.request.is_navigation_request() else route.abort()
        )
        trail.end()
        api(server, "GET", f"/{id}?wait=120")
        tab.once("dialog", lambda dialog: dialog.accept())
        press(tab, "Cancel")
        assert texts(tab, "[role=alert]:visible")[0].endswith("it was not cancelled, and nothing was discarded.")
        tab.unroute_all()

    tab.once("dialog", lambda dialog: dialog.dismiss())
    tab.get_by_role("button", name="Delete").click()
    with Site(Trail()) as site:
        id = crawled(server, tab, site.url(), pages=500)

        def after_a_poll_has_missed_it(route):
            with tab.expect_response(lambda response: response.status == 404):
                answer = route.fetch(max_redirects=0)
            route.fulfill(response=answer)

        tab.route("**/delete", after_a_poll_has_missed_it)
        tab.once("dialog", lambda dialog: dialog.accept())
        press(tab, "Delete")
        assert (texts(tab, "[role=status]"), id in tab.content()) == (["The crawl was deleted."], False)


def test_a_shared_link_outlasts_signing_in_and_mistakes_keep_what_was_typed(server, stranger):
    tab = stranger
    with Site({}) as down:
        closed = down.url()
    with Site(lambda handler: Reply("", 301, {"Location": closed + handler.path[1:]})) as site:
        tab.goto(f"{server.origin}/?url={site.url()}&pages=6&delay=1e-05")
        sign_in(tab)
        assert [tab.input_value("#url"), tab.input_value("#pages")] == [site.url(), "6"]

        tab.fill("#url", '"><b>no url')
        tab.fill("#pages", "10,001")
        press(tab, "Start crawl")
        assert [tab.input_value("#url"), tab.input_value("#pages")] == ['"><b>no url', "10,001"]
        assert texts(tab, "#url-note")[0].endswith("is not a URL. Write a URL like https://example.com/.")
        assert texts(tab, "#pages-note") == ["Pages must be a whole number from 1 to 10,000."]

        tab.fill("#url", site.url())
        tab.fill("#pages", "7")
        tab.uncheck("#check_links")
        tab.context.clear_cookies()
        press(tab, "Start crawl")
        sign_in(tab)
        assert [tab.input_value("#url"), tab.input_value("#pages"), tab.is_checked("#check_links")] == [
            site.url(), "7", False,
        ]  # fmt: skip
        press(tab, "Start crawl")
        assert f"redirects to {closed}robots.txt, and the connection was refused" in texts(tab, ".notice.failure")[0]
        press(tab, "Change the URL and try again", "link")
        assert [tab.input_value("#url"), *texts(tab, "#latest .badge")] == [site.url(), "Failed"]


def test_a_live_page_that_is_signed_out_keeps_what_was_typed(server, tab):
    with Site(Trail()) as site:
        api(server, "POST", "", url=site.url(), pages=500)
        tab.goto(server.origin)
        tab.fill("#url", "typed.example")
        tab.context.clear_cookies()
        sign_in(tab)
        assert tab.input_value("#url") == "typed.example"


def test_signing_in_and_out_behind_nginx(server, stranger, tmp_path):
    tab = stranger
    with nginx(tmp_path, CERTIFICATE, server.origin) as origin:
        tab.goto(f"{origin}/login")
        sign_in(tab, "not the token")
        sign_in(tab)
        assert (tab.url, texts(tab, "h1")) == (f"{origin}/", ["Crawl a site"])
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in tab.context.cookies()] == [(True, True)]
        press(tab, "Start crawl")
        assert texts(tab, "#url-note")[0].startswith("Give the URL")
        cookies = tab.context.cookies()
        press(tab, "Sign out")
        tab.context.add_cookies(cookies)
        assert (texts(tab, "[role=status]"), tab.goto(origin).status) == (["You are signed out."], 401)


def test_two_servers_on_one_host_keep_their_own_sign_ins(server, tab, tmp_path):
    with Server(tmp_path, env={"CLEW_TOKEN": TOKEN[::-1]}) as second:
        tab.goto(second.origin)
        sign_in(tab, TOKEN[::-1])
        assert [tab.goto(each.origin).status for each in (server, second)] == [200, 200]


def test_records_are_previewed_and_downloaded(server, tab):
    name = escape(HOSTILE)
    items = {f"/item/{n}": f"<h1>{name} {n}</h1><p class=price>${n}</p><div>{prose(n)}</div>" for n in range(6)}
    with Site({"/": page(prose("home"), *items), **items}) as site:
        id = crawled(server, tab, site.url())
        api(server, "GET", f"/{id}?wait=120")
    press(tab, "Records", "link")
    assert tab.get_by_role("row", name="$0").get_by_role("cell").first.inner_text() == f"{HOSTILE} 0"
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.owned")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="item.csv").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert (lines[0], len(lines)) == ("url,table,heading,price,text", 7)
