import os

import pytest

import clew
from tests.browser.apps import QUICK, found, shell, words
from tests.browsers import browsers_under, is_gone
from tests.clusters import Dask
from tests.running import wait_for
from tests.server import Site

pytest.importorskip("distributed")


def test_a_worker_renders_and_its_browser_goes_with_it(browser, crawl, tmp_path, monkeypatch):
    monkeypatch.setattr("clew.browser.source._BrowserThread", None)  # this process can start no browser
    dask = Dask(tmp_path)
    try:
        dask.add_worker()
        dask.workers(1)
        code = """fetch("/private").catch(() => fetch("/data")).then(
            () => show(location.hash ? "inner" : '<a href="#/a">outer</a>'))"""
        with Site({"/": shell(code), "/robots.txt": "User-agent: *\nDisallow: /private"}) as site:
            crawled = crawl(site.url(), cluster=dask.address, **QUICK)
        browsers = browsers_under(os.getpid())
    finally:
        dask.stop()
    assert found(crawled, site) == ["/", "/#/a"]
    assert (site.paths.count("/private"), site.paths.count("/data")) == (0, 2)
    assert {"outer", "inner"} <= words(crawled).keys()
    wait_for(lambda: all(map(is_gone, browsers)))


def test_a_worker_with_no_browser_leaves_auto_static_and_pauses_always(crawl, tmp_path):
    dask = Dask(tmp_path)
    try:
        dask.add_worker()
        dask.workers(1)
        options = {"cluster": dask.address, "browser": str(tmp_path / "no-browser"), **QUICK}
        with Site({"/": shell('show("unseen")')}) as site:
            crawled = crawl(site.url(), **options)
            with pytest.raises(clew.ClewError, match="Pages cannot be rendered"):
                crawl(site.url(), state=tmp_path / "always", render="always", **options)
    finally:
        dask.stop()
    assert found(crawled, site) == ["/"]
    assert "There was no browser to render it." in clew.why(site.url(), crawled.state).details
    assert clew.status(tmp_path / "always").state == "paused"
