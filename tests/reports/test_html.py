"""The HTML report of a hostile site, in a real browser."""

import re
from html import escape, unescape

import pytest

import clew
from clew.models import Response
from clew.reports.html import environment
from tests.browsers import chromium
from tests.builders import build
from tests.server import page

HOME = "http://www.ics.uci.edu/"
TITLE = '</script><script>window.owned=1</script><img src=x onerror="window.owned=1"><!-- {{ 7*7 }}'
TRAPS = [f"{HOME}?action=edit&n={n}" for n in range(150)]
ODD = f"{HOME}x'onmouseover='window.owned=1/{'long' * 40}"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    pages = {f"{HOME}p{n}": page(f"w{n} " * n, title=f"Page {n}") for n in range(1, 31)}
    pages |= {ODD: page("Odd", title=escape(TITLE)), f"{HOME}twin": page("Another", title=escape(TITLE))}
    pages[HOME] = page("Home", ODD, *pages, "javascript:window.owned=1", *TRAPS, "/gone", title="Home\u202e")
    pages[f"{HOME}gone"] = Response(f"{HOME}gone", 404)
    clew.run(build("cbor", folder, pages), state=folder / "state", output=folder / "a.txt", workers=1, traps="rules")
    return clew.report(folder / "state", format="html")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, report):
    """Whatever a test does, the report must load nothing else, break no policy and raise no error."""
    tab, noise = browser.new_page(), []
    tab.on("console", lambda message: noise.append(message.text))
    tab.on("pageerror", noise.append)
    tab.on("request", lambda request: request.url.startswith(("data:", report.as_uri())) or noise.append(request.url))
    tab.goto(report.as_uri())
    yield tab
    assert noise == []
    tab.close()


def titles(tab):
    return tab.locator(".pages tbody bdi").all_text_contents()


def test_hostile_titles_and_urls_are_shown_as_text(tab):
    assert titles(tab)[:2] == ["Home\ufffd", TITLE]
    assert tab.locator(".finding bdi").all_text_contents() == [TITLE]
    link = tab.locator(".pages tbody a").nth(1)
    link.hover()
    assert (link.text_content(), link.get_attribute("href")) == (ODD, ODD)
    assert tab.evaluate("window.owned") is None
    assert tab.locator("img, [style], [onmouseover], a:not([href^='#'], [href^='http'])").count() == 0


def test_it_holds_what_a_student_hands_in(tab):
    assert tab.text_content("#downloaded h2") == "Downloaded URLs (34)"
    assert tab.text_content(".trap pre").split() == TRAPS
    assert "alphabetical" in tab.text_content(".card:has(h3:text('Subdomains')) .note")
    tab.get_by_role("link", name="Broken links").click()
    assert tab.locator("#broken > ul > li > a:visible").all_text_contents() == [f"{HOME}gone"]
    tab.get_by_role("link", name="Failed").click()
    assert tab.locator("#failed > ul > li > a:visible").all_text_contents() == [f"{HOME}gone"]


def test_a_corpus_report_starts_with_the_assignments_answers_and_each_is_in_the_menu(tab, report, tmp_path):
    def check(*asked):
        cards = tab.locator("#answers .card").evaluate_all("cards => cards.map(card => card.id)")
        menu = tab.locator("nav a").evaluate_all("links => links.map(link => link.hash.slice(1))")
        assert cards[: len(asked)] == menu[: len(asked)] == [*asked]

    tab.set_viewport_size({"width": 340, "height": 700})
    check("subdomains", "out-links", "urls", "longest", "words")
    assert tab.locator("#subdomains").bounding_box()["y"] < 350
    other = clew.report(report.parent / "state", output=tmp_path / "other.html", edition="cache-server")
    tab = tab.context.browser.new_page()
    tab.goto(other.as_uri())
    check("pages", "longest", "words", "subdomains")
    tab.close()


def test_a_report_too_small_for_every_url_says_where_the_rest_are(report, tmp_path, monkeypatch):
    monkeypatch.setattr("clew.reports.html.MAX_URLS", 30)
    text = clew.report(report.parent / "state", output=tmp_path / "short.html").read_text("utf-8")
    assert re.search(r"<pre[^>]*>(.*?)</pre>", unescape(text), re.S)[1].split() == TRAPS[:30]
    assert "These are the first 30. The text report" in text and "This table holds the first 30. The text" in text


def test_only_web_urls_become_links():
    url = environment().get_template("parts.html").module.url
    assert url("javascript:alert('<')") == '<span class="url">javascript:alert(&#39;&lt;&#39;)</span>'


def test_the_table_is_searched_sorted_and_paged_from_the_keyboard(tab):
    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)

    status = tab.get_by_role("status")
    assert status.text_content() == "1–25 of 34"
    tab.get_by_role("searchbox").focus()
    tab.keyboard.type("PAGE /p")
    assert status.text_content() == "1–25 of 30"
    press("Tab", "Tab", "Enter", "Enter")
    assert titles(tab) == [f"Page {n}" for n in range(26, 31)]
    press(*["Tab"] * 5, "Enter")
    assert tab.locator("[aria-sort=descending]").text_content() == "Words"
    assert titles(tab) == [f"Page {n}" for n in range(30, 5, -1)]
    press("Space")
    assert titles(tab) == [f"Page {n}" for n in range(1, 26)]
    tab.get_by_role("searchbox").fill("nowhere")
    assert (status.text_content(), titles(tab)) == ("No page matches", [])


def test_it_fits_a_phone_follows_dark_mode_and_prints_light(tab):
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.evaluate("document.querySelectorAll('details').forEach(list => list.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") == 340
    ink = "getComputedStyle(document.body).color"
    on_light = tab.evaluate(ink)
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(ink) != on_light
    tab.emulate_media(media="print")
    assert tab.evaluate(ink) == on_light


def test_without_scripts_it_shows_the_same_first_pages(browser, report, tab):
    plain = browser.new_page(java_script_enabled=False)
    plain.goto(report.as_uri())
    assert plain.locator("#pages .big").text_content() == "33 on 1 host"
    cells = ".pages tbody td"
    assert plain.locator(cells).all_text_contents() == tab.locator(cells).all_text_contents()
    plain.close()
