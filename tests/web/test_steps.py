"""Running a job on after it has ended: extensions, later link checks and single fetches, and going back on them."""

import json
import re
import threading
from html import unescape

import pytest

import clew
from tests.running import wait_for
from tests.server import Reply, Site, page
from tests.web.serving import Trail, client, rested, start, with_pages


def act(web, job, action):
    return web.post(f"/api/jobs/{job['id']}/{action}?wait=120").json


def extend(web, job, wait=0, **fields):
    return web.patch(f"/api/jobs/{job['id']}?wait={wait}", json=fields).json


def progress(web, job):
    return web.get(f"/api/jobs/{job['id']}").json["progress"]


class Gallery:
    """Two pages with many images, which are slow to answer until `hurry()`."""

    def __init__(self):
        self.hurried = threading.Event()
        self.hurry = self.hurried.set

    def __call__(self, handler):
        if handler.path.endswith(".png"):
            self.hurried.wait(0.2)
            return None
        images = "".join(f"<img src='/{n}.png'>" for n in range(100))
        return {"/": page(f"Home {images}", "/about"), "/about": page("About")}.get(handler.path)


def images_asked(site):
    return [path for path in site.paths if path.endswith(".png")]


def test_cancelling_an_extension_undoes_it_even_after_a_pause_and_a_new_server(tmp_path):
    with Site(Trail()) as site:
        with client(tmp_path) as web:
            job = start(web, site.url(), wait=120, pages=2)
            report = (tmp_path / job["id"] / "analytics.txt").read_bytes()
            extend(web, job, pages=400)
            wait_for(lambda: progress(web, job)["pages"] > 2)
            act(web, job, "pause")
        with client(tmp_path) as web:
            extend(web, job, pages=500)
            assert act(web, job, "cancel") == job
            assert (tmp_path / job["id"] / "analytics.txt").read_bytes() == report
            assert extend(web, job, wait=120, pages=3)["figures"]["pages"] == 3
            assert not (tmp_path / job["id"] / "undo").exists()


def test_a_stopped_extension_leaves_a_complete_crawl_of_the_pages_that_it_has(tmp_path):
    with Site(Trail()) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120, pages=2)
        extend(web, job, pages=500)
        wait_for(lambda: progress(web, job)["pages"] > 2)
        job = act(web, job, "stop")
        assert (job["partial"], job["reason"], job["pages"]) == (False, None, job["figures"]["pages"])
        assert job["caveats"] == ["This crawl stopped at a limit, with 1 URL still queued."]


@pytest.mark.parametrize("later", [True, False], ids=["a later check", "the crawl's own check"])
def test_a_stopped_link_check_leaves_the_crawl_complete_and_can_be_finished(tmp_path, later):
    gallery = Gallery()
    with Site(gallery) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120 * later, check_links=not later)
        if later:
            extend(web, job, check_links=True)
        wait_for(lambda: len(images_asked(site)) > 1 and progress(web, job)["pages"])
        job = act(web, job, "stop")
        assert (job["partial"], job["caveats"], job["pages"]) == (False, [], 20)
        assert 0 < job["figures"]["links"]["broken"] < 100
        assert re.findall(r'card offer" id="(\w+)"', web.get(f"/jobs/{job['id']}/").text) == ["check"]
        gallery.hurry()
        assert extend(web, job, wait=120, check_links=True)["figures"]["links"]["broken"] == 100


def test_a_link_check_that_is_stopped_before_its_turn_is_still_offered(tmp_path):
    with Site(Gallery()) as site, Site(Trail()) as busy, client(tmp_path) as web:
        job = start(web, site.url(), wait=120)
        start(web, busy.url(), pages=500)
        assert extend(web, job, check_links=True)["state"] == "queued"
        assert act(web, job, "stop")["partial"] is False
        assert "Finish the link check" in web.get(f"/jobs/{job['id']}/").text


def test_a_stopped_crawl_gets_the_check_that_it_ordered_and_any_number_of_pages(tmp_path):
    with Site(Trail()) as site, client(tmp_path) as web:
        job = start(web, site.url(), pages=500, check_links=True)
        with_pages(web, job)
        pages = act(web, job, "stop")["progress"]["pages"]
        job = extend(web, job, wait=120, check_links=True)
        assert (job["state"], job["partial"], job["progress"]["pages"]) == ("completed", True, pages)
        job = extend(web, job, wait=120, pages=pages + 2)
        assert (job["state"], job["partial"], job["progress"]["pages"]) == ("completed", False, pages + 2)


def test_a_step_that_failed_can_be_cancelled(tmp_path):
    with Site(Trail()) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120, pages=2)
        (tmp_path / job["id"] / "crawl.log").unlink()
        (tmp_path / job["id"] / "crawl.log").mkdir()
        assert extend(web, job, wait=120, pages=3)["state"] == "failed"
        assert act(web, job, "cancel") == job


def test_one_url_is_fetched_into_a_stopped_crawl_which_stays_stopped(tmp_path):
    trail = Trail()
    with Site(lambda h: page("Alone") if h.path == "/unlinked" else trail(h)) as site, client(tmp_path) as web:
        job = start(web, site.url(), pages=500)
        at = f"/api/jobs/{job['id']}/pages?wait=120"
        with_pages(web, job)
        assert web.post(at, json={"url": "/unlinked"}).status_code == 409
        pages = act(web, job, "stop")["progress"]["pages"]
        site.arrivals.clear()
        job = web.post(at, json={"url": "/unlinked"}).json
        assert (job["state"], job["partial"], job["figures"]["pages"]) == ("completed", True, pages + 1)
        for url in ("/unlinked", "http://127.0.0.2:1/", "mailto:a@b.example", "", 7):
            assert list(web.post(at, json={"url": url}).json["error"]["fields"]) == ["url"]
        assert site.paths == ["/unlinked"]


def test_a_fetch_from_a_site_that_has_gone_leaves_the_crawl_complete(tmp_path):
    with client(tmp_path) as web:
        with Site({"/": page("Home", "/a"), "/a": page("More")}) as site:
            job = start(web, site.url(), wait=120)
        job = web.post(f"/api/jobs/{job['id']}/pages?wait=120", json={"url": "/b"}).json
        assert (job["state"], job["partial"], job["figures"]["pages"]) == ("completed", False, 2)
        assert "refused" in web.get(f"/api/jobs/{job['id']}/why?url=/b").json["details"][0]


def test_a_shared_link_keeps_its_crawl_through_an_extension_and_a_later_failure(tmp_path):
    with Site({"/": page("Home", "/a", "/b"), "/a": page("One"), "/b": page("Two")}) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120, pages=1, depth=1)
        link = unescape(re.search(r'"(\S+)">Link to share', web.get(f"/jobs/{job['id']}/").text)[1])
        site.routes["/"] = Reply("No", 403)
        assert act(web, job, "again")["state"] == "failed"
        assert re.search(r'id="latest".*?/jobs/(\w+)/', web.get(link).text, re.S)[1] == job["id"]
        extend(web, job, wait=120, pages=3, depth=2)
    with client(tmp_path) as web:
        assert re.search(r'id="latest".*?/jobs/(\w+)/', web.get(link).text, re.S)[1] == job["id"]


def test_an_extension_that_version_2_began_keeps_its_pages_when_cancelled(tmp_path, crawl, threads):
    state = tmp_path / "jobs" / "old"
    with Site({"/": page("Home", "/a")}) as site:
        crawl(site.url(), state=state, delay=0, max_pages=1)
    order = {"url": site.url(), "pages": 100, "depth": None, "render": "auto", "delay": 0.5, "keep": []}
    record = {
        "order": order | {"check_links": True, "check_external": False}, "created": 1.0, "state": "paused",
        "pending": None, "reason": None, "counts": {"pages": 1, "queued": 1, "traps": 0, "failed": 0},
        "retry": False, "stopped": False, "extended": True,
    }  # fmt: skip
    (state / "job.json").write_text(json.dumps(record))
    with client(tmp_path / "jobs") as web:
        assert rested(web, {"id": "old"})["state"] == "paused"
        job = act(web, {"id": "old"}, "cancel")
    assert (job["state"], job["figures"]["pages"], clew.status(state).pages) == ("completed", 1, 1)
