"""Crawls on a real cluster, which must end as they would on one machine whatever happens to its processes."""

import os
import socket
import sys
import threading
from contextlib import closing
from itertools import pairwise

import psutil
import pytest

import clew as library
from clew.archives.detect import open_archive
from clew.settings import Settings
from clew.version import VERSION
from clew.workers.cluster import connected
from clew.workers.pool import BATCH_PAGES, Job, Workers
from tests import server
from tests.clusters import WITHOUT_CLEW, Dask
from tests.corpora import HOME, chain, corpus, page, prose, tangle
from tests.running import PATIENCE, clew, finish, start, wait_for

pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("threads")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    try:
        dask.add_worker()
        dask.add_worker()
        yield dask
    finally:
        dask.stop()


@pytest.fixture
def dask(shared):
    """Two workers. Their nannies replace any that a test kills."""
    shared.workers(2)
    yield shared
    while len(shared.processes) > 3:
        shared.end(shared.processes.pop())


@pytest.fixture
def empty(tmp_path):
    """A scheduler of the test's own, with no workers."""
    dask = Dask(tmp_path)
    yield dask
    dask.stop()


class Scene:
    def __init__(self, folder):
        self.folder, self.state, self.started = folder, folder / "frontier_state", []

    def lay(self, pages, fault=None):
        self.source = corpus(self.folder, pages)
        if fault:
            (self.folder / "fault").write_text(fault)

    def start(self, dask):
        self.started.append(start(self.source, "--cluster", dask.address, cwd=self.folder))
        return self.started[-1]

    def stalled_worker(self):
        wait_for((self.folder / "stalled").exists)
        return int((self.folder / "stalled").read_text())

    def release(self):
        (self.folder / "go").touch()

    def wait_for_log(self, text):
        wait_for(lambda: text in (self.state / "crawl.log").read_text("utf-8"))

    def run(self, **options):
        return library.run(self.source, state=self.state, output=self.folder / "analytics.txt", **options)

    def assert_same_as_on_one_machine(self):
        alone = library.run(self.source, state=self.folder / "alone", output=self.folder / "alone.txt", workers=1)
        assert (self.folder / "analytics.txt").read_bytes() == alone.report.read_bytes()


@pytest.fixture
def scene(tmp_path):
    scene = Scene(tmp_path)
    yield scene
    scene.release()
    for process in scene.started:
        with process:
            process.kill()


def test_the_tests_cluster_listens_on_loopback_alone(dask):
    processes = [each for top in dask.processes for each in (top, *top.children(recursive=True))]
    listening = {one.laddr.ip for each in processes for one in each.net_connections() if one.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_a_corpus_is_read_by_every_worker_and_gives_the_same_report_without_a_word_from_dask(dask, scene):
    scene.lay(tangle(1, size=400))
    done = clew(scene.source, "--cluster", dask.address, "--quiet", cwd=scene.folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert {int(path.suffix[1:]) for path in scene.folder.glob("reader.*")} == set(dask.workers(2).values())
    scene.assert_same_as_on_one_machine()


def test_a_crawl_moves_between_one_machine_and_a_cluster_whose_address_is_not_saved(dask, scene):
    scene.lay(tangle(2))
    scene.run(max_pages=10)
    assert scene.run(max_pages=30, cluster=dask.address).progress.pages == 30
    for path in list(scene.folder.glob("reader.*")):
        path.unlink()
    scene.run(max_pages=1000)
    assert not list(scene.folder.glob("reader.*"))
    alone = library.run(scene.source, state=scene.folder / "alone", output=scene.folder / "alone.txt", max_pages=1000)
    assert (scene.folder / "analytics.txt").read_bytes() == alone.report.read_bytes()


def test_a_killed_worker_and_then_a_killed_loop_cost_nothing(dask, scene):
    scene.lay(chain(8), "stall /3")
    process = scene.start(dask)
    first = scene.stalled_worker()
    psutil.Process(first).kill()
    wait_for(lambda: scene.stalled_worker() != first)
    wait_for(lambda: library.status(scene.state).pages == 3)
    process.kill()
    process.wait()
    scene.release()
    assert scene.run(cluster=dask.address).progress.pages == 8
    scene.assert_same_as_on_one_machine()


@pytest.mark.parametrize(
    ("kind", "reason"), [("crash", "reading it crashed a worker"), ("stall", "reading it took more than 2 s")]
)
def test_a_page_that_kills_or_hangs_every_worker_costs_one_page(dask, scene, monkeypatch, kind, reason):
    if kind == "stall":
        monkeypatch.setattr("clew.workers.pool.HANG_SECONDS", 2)
    paths = [f"/{name}" for name in ("a", "b", "bad", "c", "d")]
    scene.lay({"/": page(*paths, text=prose(0))} | {path: page(text=prose(path)) for path in paths}, f"{kind} /bad")
    progress = scene.run(cluster=dask.address).progress
    assert (progress.pages, progress.failed) == (5, 1)
    assert f"failed: {HOME}bad: {reason}" in (scene.state / "crawl.log").read_text("utf-8")
    if kind == "stall":
        wait_for(lambda: not psutil.pid_exists(scene.stalled_worker()))


def test_work_in_flight_follows_the_workers_as_they_join_and_leave(dask):
    with connected(Settings("http://127.0.0.1/", cluster=dask.address), None) as cluster:
        workers = Workers(1, cluster, list, lambda: None)
        assert workers.count == 2
        newcomer = dask.add_worker("--no-nanny", "--nthreads", 3)
        wait_for(lambda: workers.count == 5)
        jobs = [Job("url", at) for at in range(12 * BATCH_PAGES)]
        for job in jobs:
            workers.submit(job)
        workers.collect()
        assert len(workers._running) == 10
        dask.end(newcomer)
        wait_for(lambda: (workers.collect(), len(workers), workers.count) == ([], 0, 2))
        assert [job.outcome for job in jobs] == list(range(12 * BATCH_PAGES))


def test_workers_without_clew_or_with_another_version_are_named_before_anything_is_touched(dask, scene):
    scene.lay(chain(2))
    fit = dask.workers(2)
    dask.add_worker("--no-nanny", preload=WITHOUT_CLEW)
    dask.add_worker("--no-nanny", preload="import clew.version; clew.version.VERSION = '0.0.1'")
    addresses = {pid: address for address, pid in dask.workers(4).items()}
    with pytest.raises(library.ClewError) as caught:
        scene.run(cluster=dask.address)
    bare, old = (addresses[process.pid] for process in dask.processes[3:])
    assert f"The worker {bare} does not have Clew: install version {VERSION} there." in str(caught.value)
    assert f"The worker {old} has Clew 0.0.1, not {VERSION}: install the same version there." in str(caught.value)
    assert not any(address in str(caught.value) for address in fit)
    assert not scene.state.exists()


def test_workers_without_the_same_files_at_the_same_paths_are_named(dask, scene):
    def refusal(settings, archive):
        with pytest.raises(library.ClewError) as caught, connected(settings, archive):
            pass
        assert all(address in str(caught.value) for address in dask.workers(2))
        return str(caught.value)

    scene.lay(chain(2))
    settings, archive = Settings(str(scene.source), cluster=dask.address), open_archive(scene.source)
    assert archive.signature
    (scene.source / ("1" * 56)).touch()
    assert f'has another corpus at "{scene.source}"' in refusal(settings, archive)
    scene.source.rename(scene.folder / "moved")
    assert f'has no corpus that it can read at "{scene.source}"' in refusal(settings, archive)
    bundle = str(scene.folder / "ca.pem")
    assert f'has no file "{bundle}"' in refusal(Settings(HOME, cluster=dask.address, ca_bundle=bundle), None)


def test_a_worker_that_joins_later_with_another_corpus_is_named_and_gets_no_work(dask, scene):
    scene.lay(tangle(3), "stall /")
    process = scene.start(dask)
    scene.stalled_worker()
    stray = scene.source / ("1" * 56)
    stray.touch()
    newcomer = dask.add_worker("--no-nanny")
    address = {pid: address for address, pid in dask.workers(3).items()}[newcomer.pid]
    scene.wait_for_log("gets no work")
    stray.unlink()
    scene.release()
    done = finish(process)
    assert done.returncode == 0
    assert f"{address} gets no work, as it has another corpus" in " ".join(done.stderr.split())
    assert not (scene.folder / f"reader.{newcomer.pid}").exists()
    scene.assert_same_as_on_one_machine()


def test_a_lost_scheduler_pauses_the_crawl_which_resumes_without_it(empty, scene):
    scene.lay(chain(6), "stall /3")
    empty.add_worker("--no-nanny")
    empty.workers(1)
    process = scene.start(empty)
    scene.stalled_worker()
    empty.end(empty.scheduler)
    done = finish(process)
    said = " ".join(done.stderr.split())
    assert done.returncode == 1
    assert f"The scheduler at {empty.address} has stopped answering, so the crawl is paused" in said
    assert "Traceback" not in said and "distributed" not in said
    status = library.status(scene.state)
    assert (status.state, status.pages, status.failed) == ("paused", 3, 0)
    scene.run()
    scene.assert_same_as_on_one_machine()


def test_a_cluster_without_workers_is_refused_and_one_that_loses_them_all_pauses(empty, scene, monkeypatch):
    scene.lay(chain(6), "crash /3")
    monkeypatch.setattr("clew.workers.dispatch.FIRST_WORKER_SECONDS", 0)
    monkeypatch.setattr("clew.workers.dispatch.MAX_WAIT_SECONDS", 0)
    with pytest.raises(library.ClewError, match=f"has no workers: start some with `dask worker {empty.address}`"):
        scene.run(cluster=empty.address)
    assert not scene.state.exists()
    empty.add_worker("--no-nanny")
    empty.workers(1)
    with pytest.raises(library.ClewError, match="has had no worker for 0 minutes, so the crawl is paused"):
        scene.run(cluster=empty.address)
    status = library.status(scene.state)
    assert (status.state, status.pages, status.failed) == ("paused", 3, 0)


def test_an_address_where_no_scheduler_listens_is_named(scene, monkeypatch):
    scene.lay(chain(1))
    monkeypatch.setattr("clew.workers.cluster.CONNECT_SECONDS", 0.3)
    with closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(library.ClewError, match=f"No Dask scheduler could be reached at {address} "):
            scene.run(cluster=address)
    assert not scene.state.exists()


def test_tls_without_its_settings_ends_in_one_sentence(dask, scene):
    scene.lay(chain(1))
    address = dask.address.replace("tcp", "tls")
    done = clew(scene.source, "--cluster", address, "--quiet", cwd=scene.folder)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: No Dask scheduler could be reached at {address} ")
    assert done.stderr.endswith("check the address, and Dask's TLS settings, or start one with `dask scheduler`.\n")


@pytest.mark.parametrize("address", ["127.0.0.1", "http://127.0.0.1:1", "tcp://:1", "tcp://127.0.0.1:99999"])
def test_what_is_no_address_is_wrong_usage(scene, address):
    scene.lay(chain(1))
    with pytest.raises(library.UsageError, match="give --cluster tcp://HOST:PORT or tls://HOST:PORT"):
        scene.run(cluster=address)


def test_a_missing_extra_says_how_to_install_it(scene, monkeypatch):
    scene.lay(chain(1))
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(library.ClewError, match=r'pip install -e "\.\[cluster\]"'):
        scene.run(cluster="tcp://127.0.0.1:1")


def sender(handler, pids):
    """Which of some processes sent the request that a route is answering."""
    port = handler.client_address[1]
    for pid in pids:
        if any(one.laddr.port == port for one in psutil.Process(pid).net_connections()):
            return pid
    return os.getpid()


def rests(site):
    return [after.time - before.finished for before, after in pairwise(site.arrivals)]


def test_a_hosts_delay_runs_from_the_end_of_its_last_request_whichever_worker_sends_the_next(dask, crawl):
    pids, senders = set(dask.workers(2).values()), set()
    paths = [f"/{at}" for at in range(5)]

    both_homes = threading.Barrier(2, timeout=PATIENCE)

    def slowly(handler):
        if handler.path == "/":
            both_homes.wait()
        senders.add(sender(handler, pids))
        handler.pause(0.25)  # longer than the delay, so that counting from arrivals would leave no rest at all
        return server.page(prose(handler.headers["Host"] + handler.path), *paths)

    routes = dict.fromkeys(["/", *paths], slowly)
    with server.Site(routes) as one, server.Site(routes, "127.0.0.2") as other:
        crawled = crawl(
            one.url(), seed=[other.url()], cluster=dask.address, delay=0.15, per_host=4, header=["X-Key: k"]
        )
    assert crawled.result.progress.pages == 12
    assert senders == pids
    for site in (one, other):
        assert sorted(site.paths) == ["/", *paths, "/robots.txt", "/sitemap.xml"]
        assert min(rests(site)) >= 0.15
        assert {arrival.headers["X-Key"] for arrival in site.arrivals} == {"k"}


def test_a_request_lost_with_its_worker_is_sent_once_more_after_the_delay(dask, crawl):
    pids, first = set(dask.workers(2).values()), threading.Lock()

    def fatal(handler):
        if first.acquire(blocking=False):
            pid = sender(handler, pids)
            assert pid in pids
            psutil.Process(pid).kill()
            return server.RAW
        return server.page(prose(1))

    with server.Site({"/": server.page(prose(0), "/fatal"), "/fatal": fatal}) as site:
        crawled = crawl(site.url(), cluster=dask.address, delay=0.8, retries=0)
    assert site.paths == ["/robots.txt", "/", "/fatal", "/fatal", "/sitemap.xml"]
    assert crawled.paths == ["/", "/fatal"]
    assert min(after.time - before.time for before, after in pairwise(site.arrivals)) >= 0.8


def test_a_worker_with_one_thread_waits_on_many_requests_at_once(dask, crawl):
    paths = [f"/{at}" for at in range(6)]
    together = threading.Barrier(len(paths), timeout=PATIENCE)

    def meet(handler):
        together.wait()
        return server.page(prose(handler.path))

    with server.Site({"/": server.page(prose(0), *paths)} | dict.fromkeys(paths, meet)) as site:
        crawled = crawl(site.url(), cluster=dask.address, delay=0, per_host=6, traps="rules", timeout=PATIENCE)
    assert sorted(crawled.paths) == ["/", *paths]
