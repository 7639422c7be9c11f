import pytest

import clew
from clew.store.folder import StateFolder
from tests.browser.apps import BIRDS, QUICK, found, react_app, vue_app, words
from tests.server import Site

pytestmark = pytest.mark.usefixtures("browser")


@pytest.mark.parametrize(("build", "prefix"), [(react_app, "/birds/"), (vue_app, "/#/birds/")])
def test_an_app_is_crawled_whole_across_a_pause(build, prefix, modules, crawl, tmp_path):
    with Site(build(modules)) as site:
        request = StateFolder(tmp_path / "state").pause_request
        answer = site.routes["/api/bittern"]
        site.routes["/api/bittern"] = lambda handler: (request.touch(), handler.pause(0.3), answer)[-1]
        first = crawl(site.url(), **QUICK)
        assert first.result.progress.state == "paused"
        assert len(found(first, site)) < 1 + len(BIRDS)
        site.routes["/api/bittern"] = answer
        crawled = crawl()

    assert found(crawled, site) == ["/", *(prefix + name for name in BIRDS)]
    assert {row["kind"] for row in crawled.rows("pages")} == {"prose"}
    counts = words(crawled)
    assert [counts[name] for name in BIRDS] == [1] * len(BIRDS)
    assert not {"loading", "javascript"} & counts.keys()
    assert site.paths.count("/main.js") == 2, "scripts are fetched once a run"
    assert not any("#" in path for path in site.paths)
    links = {(row["source"], row["target"]) for row in crawled.rows("links")}
    assert (site.url(f"{prefix}avocet"), site.url(f"{prefix}bittern")) in links
    why = clew.why(site.url(f"{prefix}curlew").removeprefix("http://"), crawled.state)
    assert why.chain == [site.url(), *(site.url(prefix + name) for name in BIRDS[:3])]
    assert any("its HTML scores 1.00" in line for line in why.details)


def test_routes_that_the_server_does_not_know_are_reached_by_their_links(modules, crawl):
    with Site(react_app(modules, fallback=False)) as site:
        assert len(found(crawl(site.url(), max_pages=2, **QUICK), site)) == 2
        crawled = crawl(max_pages=100)
    assert found(crawled, site) == ["/", *(f"/birds/{name}" for name in BIRDS)]
    counts = words(crawled)
    assert [counts[name] for name in BIRDS] == [1] * len(BIRDS)
