"""The pages in a real browser, used as a newcomer would use them."""

from html import escape

import pytest

from tests.browsers import chromium
from tests.running import PATIENCE
from tests.server import Site, page
from tests.web.serving import TOKEN, Server, Trail

HOSTILE = '</title><script>window.owned=1</script><img src=x onerror="window.owned=1">{{ 7*7 }}'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Whatever a test does, no page may break its policy, raise an error or load from another site."""
    tab, noise, origins = browser.new_page(viewport={"width": 375, "height": 800}), [], set()
    tab.set_default_timeout(PATIENCE * 1000)
    tab.on("console", lambda message: "Content Security Policy" in message.text and noise.append(message.text))
    tab.on("pageerror", noise.append)
    tab.on("request", lambda request: origins.add(request.url.split("/")[2]))
    yield tab
    tab.close()
    assert (noise, len(origins)) == ([], 1)


def press(tab, name, role="button"):
    with tab.expect_navigation():
        tab.get_by_role(role, name=name, exact=True).click()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.owned")


def texts(tab, selector):
    tab.locator(selector).first.wait_for(state="attached")
    return tab.locator(selector).all_text_contents()


def test_start_watch_pause_kill_the_server_resume_read_change_the_site_and_compare(tmp_path, tab):
    trail = Trail()
    fixed = {
        "/": page("Harbour office", "/tides", "/fees", "/?action=edit", "/step1", title="Home"),
        "/tides": page("High water at noon", "/fees", title=escape(HOSTILE)),
        "/fees": page("Mooring costs", title="Fees"),
    }
    with Site(lambda handler: fixed.get(handler.path) or trail(handler)) as site, Server(tmp_path) as server:
        tab.goto(server.origin)
        tab.get_by_label("URL").fill(site.url())
        tab.get_by_label("Pages").fill("5000")
        tab.get_by_text("More options").click()
        tab.get_by_label("Delay").fill("0")
        tab.get_by_label("Rendering").select_option("never")
        press(tab, "Start crawl")
        tab.wait_for_selector("#figures")  # with no reload
        assert texts(tab, ".badge") == ["Running"]

        server.kill()
        tab.wait_for_selector("#offline")
        server.start()
        tab.wait_for_selector("#offline", state="hidden")
        press(tab, "Pause")
        tab.wait_for_selector(".badge.paused")
        asked = len(site.paths)
        server.kill()
        server.start()
        tab.reload()
        assert (texts(tab, ".badge"), len(site.paths)) == (["Paused"], asked)

        trail.end()
        press(tab, "Resume")
        tab.wait_for_selector(".badge.completed")
        assert texts(tab, "#answers .big")[0] == f"{3 + trail.last} on 1 host"
        assert [site.paths.count(path) for path in ("/", "/tides", "/step1")] == [1, 1, 1]
        (log,) = tmp_path.glob("clew_jobs/*/job.json")
        assert log.with_name("crawl.log").read_text().count("resumes") == 1  # the first kill did not stop it

        press(tab, "Pages", "link")
        tab.get_by_label("Search the pages").fill("tides")
        press(tab, "Search")
        assert texts(tab, "tbody bdi") == [HOSTILE]
        press(tab, site.url("/tides"), "link")
        assert [texts(tab, part) for part in ("h2", "#in a", "#out a")] == [
            [HOSTILE],
            [site.url()],
            [site.url("/fees")],
        ]
        press(tab, "Traps", "link")
        tab.locator(".trap summary").click()
        press(tab, site.url("/?action=edit"), "link")
        assert texts(tab, ".card h3")[0] == "Skipped"
        press(tab, "Downloads", "link")
        with tab.expect_download() as saved:
            tab.get_by_label("pages.csv").click()
        assert site.url("/fees") in saved.value.path().read_text("utf-8")

        del fixed["/fees"]
        press(tab, "Crawl again")
        press(tab, "Compare", "link")
        assert texts(tab, "#differences details > summary") == ["Links newly broken 1", "Pages gone 1"]
        press(tab, "Findings", "link")
        assert texts(tab, "#findings details[open] > ul > li > a") == [site.url("/fees")]

        tab.once("dialog", lambda dialog: dialog.dismiss())
        tab.get_by_role("button", name="Delete").click()
        tab.once("dialog", lambda dialog: dialog.accept())
        press(tab, "Delete")
        assert texts(tab, ".jobs .badge") == ["Completed"]


def test_a_shared_link_outlasts_signing_in_and_mistakes_keep_what_was_typed(tmp_path, tab):
    with Site({}) as down:
        url = down.url()
    with Server(tmp_path, "--max-pages=50", "--allow-address=127.0.0.1", env={"CLEW_TOKEN": TOKEN}) as server:
        tab.goto(f"{server.origin}/?url={url}&pages=6")
        tab.get_by_label("Access token").fill(TOKEN)
        press(tab, "Sign in")
        assert [tab.input_value("#url"), tab.input_value("#pages")] == [url, "6"]

        tab.fill("#url", '"><b>no url')
        tab.fill("#pages", "51")
        press(tab, "Start crawl")
        assert [tab.input_value("#url"), tab.input_value("#pages")] == ['"><b>no url', "51"]
        assert "is not a URL" in tab.text_content("#url-note")
        assert tab.text_content("#pages-note") == "Pages must be a whole number from 1 to 50."

        tab.fill("#url", url)
        tab.fill("#pages", "6")
        press(tab, "Start crawl")
        assert "the connection was refused" in texts(tab, ".notice.failure")[0]
        press(tab, "Change the URL and try again", "link")
        assert [tab.input_value("#url"), tab.input_value("#pages"), *texts(tab, "#latest .badge")] == [
            url,
            "6",
            "Failed",
        ]
