import os
import re
from contextlib import suppress
from html import unescape
from pathlib import Path

import psutil
import pytest

import clew
from clew.web.job import Job, Status
from clew.web.jobs import next_to_start
from clew.web.orders import Order
from tests.browsers import require_browser
from tests.running import wait_for
from tests.server import Reply, Site, page
from tests.web.serving import Server, Trail, client, prose, rested, start, with_pages


def chosen(running, queued):
    """The host of the job that starts next."""
    states = [(host, Status.RUNNING) for host in running] + [(host, Status.QUEUED) for host in queued]
    jobs = [Job(Path(), host, Order(f"http://{host}/", 1), age, state) for age, (host, state) in enumerate(states)]
    job = next_to_start(jobs[::-1])
    return job and job.id


def test_the_oldest_job_starts_if_there_is_room_and_its_site_is_free():
    assert chosen([], ["a.example", "b.example"]) == "a.example"
    assert chosen(["a.example", "b.example"], ["c.example"]) is None
    assert chosen(["www.a.example"], ["a.example:81", "docs.a.example", "ba.example"]) == "ba.example"
    assert chosen(["docs.a.example"], ["a.example", "blog.a.example"]) == "blog.a.example"


def act(web, job, action):
    return web.post(f"/api/jobs/{job['id']}/{action}?wait=120").json


def test_jobs_on_one_site_take_turns_and_stop_keeps_the_pages_that_cancel_discards(tmp_path):
    with Site(Trail()) as site, client(tmp_path) as web:
        first, second, third = (start(web, site.url(), pages=500) for _ in range(3))
        assert [job["state"] for job in (first, second, third)] == ["running", "queued", "queued"]
        assert act(web, third, "pause")["actions"] == ["resume", "cancel", "delete"]

        with_pages(web, first)
        first = act(web, first, "stop")
        assert (first["state"], first["actions"]) == ("completed", ["again", "delete"])
        assert first["figures"]["pages"] == first["progress"]["pages"] == clew.status(tmp_path / first["id"]).pages > 0

        with_pages(web, second)
        second = act(web, second, "cancel")
        assert (second["state"], second["progress"]["pages"], second["figures"]) == ("cancelled", 0, None)
        assert os.listdir(tmp_path / second["id"]) == ["job.json"]
        assert act(web, second, "resume")["error"]["status"] == 409

        assert web.post(f"/api/jobs/{third['id']}/resume").json["state"] == "running"
        for job in (third, first):
            assert web.delete(f"/api/jobs/{job['id']}").status_code == 204
            assert web.get(f"/api/jobs/{job['id']}").status_code == 404
        wait_for(lambda: {path.name for path in tmp_path.iterdir()} == {second["id"], "server"})


def test_a_job_whose_process_dies_has_failed_and_can_be_resumed(tmp_path):
    trail = Trail()
    with Site(trail) as site, client(tmp_path) as web:
        job = start(web, site.url(), pages=500)
        with_pages(web, job)
        next(
            child
            for child in psutil.Process().children()
            if child.status() != "zombie" and site.url() in child.cmdline()
        ).kill()
        job = rested(web, job)
        assert (job["state"], job["actions"]) == ("failed", ["resume", "again", "delete"])
        assert job["reason"].startswith("Its process ended unexpectedly") and "9" not in job["reason"]
        trail.end()
        job = act(web, job, "resume")
        assert (job["state"], job["reason"], job["figures"]["pages"]) == ("completed", None, trail.last + 1)


def test_a_reason_for_failing_names_no_flag(tmp_path):
    with Site({"/robots.txt": b"User-agent: *\nDisallow: /"}) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120)
        assert (job["state"], job["actions"]) == ("failed", ["again", "delete"])
        assert job["reason"] == f"The first page could not be fetched. For {site.url()}, robots.txt forbids it."
        assert web.get(f"/api/jobs/{job['id']}/pages").status_code == 409


@pytest.mark.parametrize("ending", ["terminated", "killed with its crawl"])
def test_a_running_job_outlives_its_server(tmp_path, ending):
    trail = Trail()
    with Site(trail) as site, Server(tmp_path) as server:
        order = {"url": site.url(), "pages": 10_000, "delay": 0, "render": "never"}
        path = server.ask("POST", "/api/jobs", json=order).headers["Location"]
        state = tmp_path / "clew_jobs" / path.rpartition("/")[2]
        wait_for(lambda: server.ask("GET", path).json()["progress"]["pages"])
        if ending == "terminated" and os.name != "nt":
            assert server.stop().returncode == 0
            assert clew.status(state).state in ("paused", "killed")  # the latter if it was too slow to save
        else:
            server.kill()
            for process in server.orphans:
                with suppress(psutil.NoSuchProcess):  # a worker leaves when its crawl does
                    process.kill()
            wait_for(lambda: clew.status(state).state == "killed")
        server.start()
        trail.end()
        job = server.ask("GET", f"{path}?wait=120").json()
        assert (job["state"], job["figures"]["pages"]) == ("completed", trail.last + 1)
        assert site.paths.count("/") == 1
        assert (state / "crawl.log").read_text().count("resumes") == 1


def test_a_first_page_that_redirects_to_a_closed_port_names_that(tmp_path):
    with Site({}) as down:
        closed = down.url()
    with Site({"/": Reply("", 301, {"Location": closed})}) as site, pytest.raises(clew.ClewError) as raised:
        clew.run(site.url(), state=tmp_path / "state", output=tmp_path / "a.txt", workers=1, retries=0, delay=0)
    assert f"For {closed}, where {site.url()} redirects, the connection was refused" in str(raised.value)


def test_a_job_at_its_depth_offers_the_next_and_goes_on_from_where_it_was(tmp_path):
    routes = {"/": page("Home", "/a", "/b"), "/a": page("First", "/c"), "/b": page("Second"), "/c": page("Third")}
    with Site(routes) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120, depth=0, check_links=True)
        at = f"/jobs/{job['id']}"
        assert (job["progress"]["pages"], job["progress"]["queued"]) == (1, 2)
        assert 'name="depth" value="1"' in web.get(f"{at}/").text
        assert web.get(f"/api{at}/why?url=/a").json["details"][0] == "It is past the limit of depth 0."
        assert "cannot be lowered" in web.post(f"{at}/extend", data={"pages": "2"}).text
        web.post(f"{at}/extend", data={"depth": "1"})
        job = rested(web, job)
        assert (job["state"], job["depth"], job["progress"]["pages"]) == ("completed", 1, 3)
        assert site.paths.count("/") == 1


def test_a_learned_family_is_listed_whole_and_fetched_by_its_button(tmp_path):
    items = [f"/item?revision={n}" for n in range(150)]
    routes = {"/": page("Home", "/item")} | dict.fromkeys(["/item", *items], page(prose(0), *items))
    with Site(routes) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120, pages=500)
        at, (group,) = f"/jobs/{job['id']}", job["answers"]["traps"]
        screen = web.get(f"{at}/traps").text
        more, keep = (
            unescape(re.search(each, screen)[1]) for each in ('"(list\\?name=traps.*?)"', '"keep" value="(.*?)"')
        )
        wait_for(lambda: f"Trap URLs: {group['skipped']}" in web.get(f"{at}/{more}").text)
        web.post(f"{at}/extend", data={"keep": keep})
        assert rested(web, job)["progress"] == {"pages": 152, "queued": 0, "traps": 0, "failed": 0}
        assert web.post(f"/api{at}/again").json["keep"] == [keep]


def test_a_job_renders_a_page_and_follows_the_link_that_its_script_makes(tmp_path):
    require_browser()
    script = """document.body.innerHTML = '<h1>Tide tables</h1><a href="/' + 'fees">Fees</a>'"""
    routes = {"/": f"<title>App</title><div id=root></div><script>{script}</script>", "/fees": page("Mooring costs")}
    with Site(routes) as site, client(tmp_path) as web:
        job = start(web, site.url(), wait=120, render="always")
        at = f"/api/jobs/{job['id']}"
        assert [row["url"] for row in web.get(f"{at}/pages").json["pages"]] == [site.url(), site.url("/fees")]
        assert [hit["url"] for hit in web.get(f"{at}/search?q=tide").json["hits"]] == [site.url()]


def test_a_form_that_is_sent_twice_acts_once(tmp_path):
    with Site(Trail()) as site, client(tmp_path) as web:
        (at,) = {web.post("/", data={"url": site.url()}).location for _ in range(2)}
        assert {web.post(f"{at}cancel").location for _ in range(2)} == {at}
        rested(web, {"id": at.split("/")[2]})
        (again,) = {web.post(f"{at}again").location for _ in range(2)}
        assert len(web.get("/api/jobs").json["jobs"]) == 2
        assert {web.post(f"{again}delete").location for _ in range(2)} == {"/?done=deleted"}


def test_a_job_that_the_first_release_stopped_is_partial(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "job.json").write_text(
        """{"order": {"url": "http://127.0.0.1/", "pages": 20, "depth": null, "render": "auto", "delay": 0.5},
        "created": 1.0, "state": "completed", "pending": null,
        "reason": "It was stopped early, so its figures are partial.",
        "counts": {"pages": 3, "queued": 4, "traps": 0, "failed": 0}, "retry": false}"""
    )
    with client(tmp_path) as web:
        (job,) = web.get("/api/jobs").json["jobs"]
    assert (job["state"], job["partial"], job["check_links"], job["keep"]) == ("completed", True, False, [])


def test_a_second_server_is_refused_the_folder_and_a_damaged_record_costs_one_job(tmp_path):
    for name in ("good", "bad"):
        (tmp_path / name).mkdir()
        Job(tmp_path / name, name, Order("http://127.0.0.1/", 1), 0.0, Status.CANCELLED).save()
    (tmp_path / "bad" / "job.json").write_text('{"order": ')
    with client(tmp_path) as web:
        assert [job["id"] for job in web.get("/api/jobs").json["jobs"]] == ["good"]
        with pytest.raises(clew.ClewError, match="Another server is using"), client(tmp_path):
            pass
