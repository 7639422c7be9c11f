import asyncio
import signal
import sys
import threading
from collections import Counter

import pytest

import clew
from clew.downloader import outages, retries
from clew.errors import ClewError
from tests.engine.sites import QUICK, ROBOTS, Maze, after, asked, in_turn, refusals, slow, star, times
from tests.running import finish, start, wait_for
from tests.server import RAW, Reply, Site, page

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.01)


def test_retries_back_off_and_only_what_may_pass_is_retried(crawl):
    with Site(star(2) | {"/p0": in_turn(Reply("", 500), Reply("", 500), "well"), "/p1": Reply("", 403)}) as site:
        assert crawl(site.url(), **QUICK).paths == ["/", "/p0"]
    first, second, third = times(site, "/p0")
    assert (second - first >= 0.5, third - second >= 1, site.paths.count("/p1")) == (True, True, 2)  # rechecked


@pytest.mark.parametrize("retries", [0, 2])
def test_a_bad_page_on_a_sound_host_fails_until_retry_failed(crawl, brisk, retries):
    with Site(star(3) | {"/p0": Reply("", 503)}) as site:
        site.routes["/p1"] = lambda handler: (
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n") and RAW
        )
        assert refusals(crawl(site.url(), retries=retries, **QUICK)) == {site.url("/p1"): "protocol"}
        site.routes = star(3)
        assert crawl().paths == ["/", "/p2"]
        assert sorted(crawl(retry_failed=True).paths) == ["/", "/p0", "/p1", "/p2"]
    counts, tries = Counter(asked(site)), 1 + retries + bool(retries) + 1  # with the last try, and --retry-failed
    assert (counts["/p0"], counts["/p1"], counts["/p2"]) == (tries, tries, 1)


def test_a_page_that_always_hangs_up_is_not_taken_for_an_outage(crawl, brisk):
    with Site(star(2) | {"/p0": RAW}) as site:
        crawled = crawl(site.url(), **QUICK)
    assert (crawled.paths, refusals(crawled)) == (["/", "/p1"], {site.url("/p0"): "protocol"})


@pytest.mark.parametrize(("order", "retries"), [("fast", 0), ("bfs", 2)])
@pytest.mark.parametrize("kind", ["closed port", "dropped connections", "bad gateway"])
def test_an_outage_that_ends_loses_nothing(crawl, brisk, caplog, kind, order, retries):
    routes = star(20)

    def break_down(handler):
        routes["/p5"] = "well again"
        if kind == "closed port":
            site.stop()
        else:
            site.routes = lambda _: RAW if kind == "dropped connections" else Reply("", 502)
        return RAW

    def mend(progress):
        if "stopped answering" in caplog.text:
            site.routes = routes
            site.start()

    routes["/p5"] = break_down
    with Site(routes) as site:
        crawled = crawl(site.url(), order=order, retries=retries, per_host=2, on_progress=mend, **QUICK)
    assert sorted(crawled.paths) == sorted(routes)
    assert "is answering again" in caplog.text


def test_an_outage_that_lasts_pauses_the_crawl_with_its_urls_queued(crawl, brisk, monkeypatch, tmp_path):
    monkeypatch.setattr(outages, "MAX_OUTAGE_SECONDS", 0.5)
    with Site(star(5) | {"/p2": lambda _: site.stop() or RAW}) as site:
        with pytest.raises(ClewError, match=r"Nothing has come from 127\.0\.0\.1"):
            crawl(site.url(), **QUICK)
        progress = clew.status(tmp_path / "state")
        assert (progress.state, progress.pages, progress.queued, progress.failed) == ("paused", 3, 3, 0)
        site.routes = star(5)
        site.start()
        assert crawl().paths == list(star(5))


def test_a_host_that_never_answered_fails_without_holding_up_the_crawl(crawl, brisk):
    with Site({}, "127.0.0.2") as dead:
        pass
    with Site({"/": page("", dead.url("/a"), dead.url("/b"))}) as site:
        crawled = crawl(site.url(), allow="127.0.0.*", **QUICK)
    assert refusals(crawled) == {dead.url("/a"): "connect", dead.url("/b"): "connect"}


def saved_pages(state):
    try:
        return clew.status(state).pages
    except ClewError:
        return 0


def test_kill_9_loses_and_doubles_nothing(crawl, tmp_path):
    maze, state, allowed = Maze(150), tmp_path / "state", 0
    with Site(lambda handler: after(lambda: len(site.arrivals) <= allowed, maze)) as site:
        for pages in (10, 40):
            allowed += 70
            process = start(site.url(), "--state", state, "--delay=0", "--traps=off", "--per-host=4", cwd=tmp_path)
            wait_for(lambda pages=pages: saved_pages(state) >= pages)
            allowed += 15
            wait_for(lambda: len(site.arrivals) > allowed)  # noqa: B023
            process.kill()
            finish(process)
        kept = {row["final_url"] for row in clew.export("pages", state) if row["status"] == 200} - {site.url()}
        site.routes = maze
        site.arrivals.clear()
        crawled = crawl()
        assert not kept & {site.url(path) for path in site.paths}
        whole = crawl(site.url(), state=tmp_path / "whole", per_host=4, **QUICK)
    assert sorted(crawled.paths) == sorted(maze.breadth_first())
    assert crawled.rows("words") == whole.rows("words")


@posix
def test_ctrl_c_keeps_the_answer_in_flight_and_starts_nothing_more(crawl, tmp_path):
    pressed = threading.Event()
    with Site(star(3) | {"/p0": after(pressed.is_set, slow(1, "late"))}) as site:
        process = start(site.url(), "--state=state", "--delay=0", "--workers=1", cwd=tmp_path)
        wait_for(lambda: "/p0" in site.paths)
        process.send_signal(signal.SIGINT)
        pressed.set()
        assert finish(process).returncode == 130
        assert site.paths == [ROBOTS, "/", "/p0"]
        assert sorted(crawl().paths) == list(star(3))
    assert asked(site) == list(star(3))


@posix
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_does_not_wait_for_a_fetch_that_hangs(crawl, tmp_path, presses):
    with Site(star(2) | {"/p0": in_turn(slow(3600, ""), "well")}) as site:
        process = start(site.url(), "--state=state", "--delay=0", "--workers=1", "--timeout=3600", cwd=tmp_path)
        wait_for(lambda: "/p0" in site.paths)
        process.send_signal(signal.SIGINT)
        if presses == 2:  # two signals that arrive together count as one
            assert any("Press Ctrl-C again" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
        run = finish(process)
        assert (run.returncode, "Traceback" in run.stderr) == (130, False)
        assert sorted(crawl().paths) == list(star(2))


CTRL_C_TWICE_WITHIN_A_WAIT = """
import signal, sys, threading
from clew.cli import main
from clew.system import interrupts

def press(frame, event, _):
    is_crawling = signal.getsignal(signal.SIGINT) not in (signal.default_int_handler, interrupts.stop_once)
    if is_crawling and event == "return" and frame.f_code is threading.Condition._release_save.__code__:
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

if __name__ == "__main__":
    sys.setprofile(press)
    main()
"""


def test_a_second_ctrl_c_is_no_error_even_where_it_breaks_a_lock(crawl, tmp_path):
    """A busy machine often suspends a process just after a wait has released its lock."""
    (main := tmp_path / "pressing.py").write_text(CTRL_C_TWICE_WITHIN_A_WAIT)
    with Site(star(2)) as site:
        run = finish(start(site.url(), "--state=state", "--delay=0", "--workers=1", cwd=tmp_path, main=main))
        assert (run.returncode, "Traceback" in run.stderr) == (130, False)
        assert sorted(crawl().paths) == list(star(2))


def test_a_live_crawl_runs_where_an_event_loop_already_does_as_in_a_notebook(crawl):
    async def cell():
        return crawl(site.url(), **QUICK).paths

    with Site(star(2)) as site:
        assert asyncio.run(cell()) == ["/", "/p0", "/p1"]
