import os
import threading
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil
import pytest

from clew.browser import finding
from tests.browser.apps import QUICK, data, prose, shell, showing, words
from tests.browsers import browsers_under
from tests.server import Reply, Site, page


def renderers():
    found = []
    for process in browsers_under(os.getpid()):
        with suppress(psutil.Error):
            if "--type=renderer" in " ".join(process.cmdline()):
                found.append(process.pid)
    return found


def test_a_few_pages_share_one_tab_and_one_renderer(browser, crawl, monkeypatch):
    monkeypatch.setattr("clew.browser.browser.TAB_WAIT_SECONDS", 60)
    seen = []
    pages = {f"/{name}": showing(prose(name), 'fetch("/note")') for name in "abcd"}
    with Site({"/": page("Home", *pages), **pages, "/note": lambda _: seen.append(renderers())}) as site:
        assert {"aaa", "baa", "caa", "daa"} <= words(crawl(site.url(), **QUICK)).keys()
    assert [len(each) for each in seen] == [1, 1, 1, 1]


@pytest.mark.parametrize(("few", "seconds"), [(10, 0.1), (1, 60)], ids=["slow pages", "many pages"])
def test_another_tab_opens_when_one_is_not_enough(browser, crawl, monkeypatch, few, seconds):
    monkeypatch.setattr("clew.browser.browser.SMALL_CRAWL_PAGES", few)
    monkeypatch.setattr("clew.browser.browser.TAB_WAIT_SECONDS", seconds)
    both = threading.Barrier(2, timeout=60)
    pages = {f"/{name}": shell(f'fetch("/meet?{name}").then(() => show("{prose(name)}"))') for name in "ab"}
    meetings = {f"/meet?{name}": lambda _: str(both.wait()) for name in "ab"}
    with Site({"/": page("Home", *pages), **pages, **meetings}) as site:
        assert {"aaa", "baa"} <= words(crawl(site.url(), **QUICK)).keys()


def test_a_data_request_survives_a_preflight_and_a_redirect(browser, crawl, monkeypatch):
    """It does not without a feature that Playwright turns off, in a list that ours replaces."""
    cors = {"access-control-allow-origin": "*", "access-control-allow-headers": "*"}
    api = {"/old": Reply("", 307, cors | {"location": "/new"}), "/new": data("arrived", **cors)}

    def options(handler):
        handler.send_response(204)
        for pair in cors.items():
            handler.send_header(*pair)
        handler.end_headers()

    monkeypatch.setattr("tests.server.Handler.do_OPTIONS", options, raising=False)
    with Site(api) as other:
        code = f'fetch("{other.url("/old")}", {{ headers: {{ "x-a": "1" }} }}).then((r) => r.json()).then(show)'
        with Site({"/": shell(code)}) as site:
            assert "arrived" in words(crawl(site.url(), **QUICK))


@pytest.mark.skipif(os.name != "posix", reason="it needs a shell")
@pytest.mark.parametrize("name", ["short", "too-long-for-a-socket" * 4], ids=len)
def test_a_browser_leaves_no_temporary_files(browser, crawl, monkeypatch, tmp_path, name):
    """Chromium makes and removes many, and may be killed between the two. Here there is always one left."""
    (program := tmp_path / "browser").write_text(f'#!/bin/sh\nmktemp > "$0.made"\nexec "{browser}" "$@"\n')
    program.chmod(0o755)
    with TemporaryDirectory(name) as folder, Site({"/": showing(prose("shown"))}) as site:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr("tempfile.tempdir", folder)
        assert "shownaa" in words(crawl(site.url(), browser=str(program), **QUICK))
        assert os.listdir(folder) == []
    assert not os.path.exists(os.path.dirname((tmp_path / "browser.made").read_text()))


@pytest.mark.skipif(os.name != "posix", reason="programs are named otherwise")
def test_a_headless_shell_is_preferred_to_a_whole_browser(tmp_path, monkeypatch):
    pytest.importorskip("playwright")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(finding, "_MAC_APPS", ())
    for name in (
        "chromium-1/chrome-linux64/chrome",
        "chromium_headless_shell-1/chrome-headless-shell-linux64/chrome-headless-shell",
        "chromium",
        "chromium-headless-shell",
    ):
        (program := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        program.touch(0o755)
        assert finding.find_browser(None) == str(program)
