import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from types import SimpleNamespace

import psutil
import pytest

from clew.workers.pool import Job, Workers
from clew.workers.processes import ProcessPool
from tests.running import PATIENCE, finish, start, wait_for


def test_a_worker_that_dies_fails_its_calls_and_no_others():
    pool = ProcessPool(2, int)
    try:
        doomed, spared = pool.submit(os._exit, 1), pool.submit(bytes, 5_000_000)
        assert isinstance(doomed.exception(PATIENCE), BrokenExecutor)
        assert spared.result(PATIENCE) == bytes(5_000_000)
        assert isinstance(pool.submit(int).exception(PATIENCE), BrokenExecutor)
    finally:
        pool.shutdown()
    assert not any(map(psutil.pid_exists, pool.pids))


def test_calls_that_only_wait_run_side_by_side_and_their_errors_come_back():
    pool = ProcessPool(1, int, waits=True)
    try:
        endless, wrong = pool.submit(time.sleep, PATIENCE), pool.submit(int, "x")
        assert isinstance(wrong.exception(PATIENCE), ValueError)
        assert not endless.done()
    finally:
        pool.shutdown()
    assert isinstance(endless.exception(PATIENCE), BrokenExecutor)


STARTING = """
import os, pathlib, signal, time
from clew.workers.processes import ProcessPool

if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: None)
    pool = ProcessPool(1, int)
    print(pool.submit(int, "7").result())
else:
    pathlib.Path("starting").touch()
    while not os.path.exists("go"):
        time.sleep(0.01)
"""


@pytest.mark.skipif(os.name != "posix", reason="it signals a process group")
@pytest.mark.parametrize("killed", [False, True], ids=["Ctrl-C", "kill"])
def test_a_worker_that_is_still_starting_prints_nothing_when_its_parent_is_stopped(tmp_path, killed):
    (tmp_path / "script.py").write_text(STARTING)
    parent = start(cwd=tmp_path, main="script.py", start_new_session=True)
    wait_for((tmp_path / "starting").exists)
    parent.kill() if killed else os.killpg(parent.pid, signal.SIGINT)
    (tmp_path / "go").touch()
    ended = finish(parent)  # which waits for the worker too, as that shares its pipes
    assert (ended.stdout, ended.stderr) == ("" if killed else "7\n", "")


def compute(amounts):
    for seconds in amounts:
        until = time.process_time() + seconds
        while time.process_time() < until:
            pass
    return ["done" for _ in amounts]


@pytest.fixture
def worker(monkeypatch, caplog):
    """A pool that has started, with a time limit of one second, and its process."""
    caplog.set_level("INFO", "clew")
    workers = Workers(1, None, compute, lambda: None)
    workers.submit(Job("url", 0))
    wait_for(workers.collect)
    monkeypatch.setattr("clew.workers.pool.HANG_SECONDS", 1)
    yield workers, psutil.Process(workers.start().submit(os.getpid).result())
    workers.close()


@pytest.mark.skipif(sys.platform != "linux", reason="it pins processes to one core")
def test_a_worker_that_other_programs_starve_is_not_hung(worker, caplog):
    workers, process = worker
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            for each in (process, psutil.Process(rival.pid)):
                each.cpu_affinity(process.cpu_affinity()[:1])
            workers.submit(Job("url", 0.4))
            until = time.monotonic() + 2
            finished = []
            wait_for(lambda: finished.extend(workers.collect()) or time.monotonic() > until)
        finally:
            rival.kill()
    assert [job.outcome for job in finished or wait_for(workers.collect)] == ["done"]
    assert "hung" not in caplog.text


def test_a_machine_that_sleeps_hangs_no_worker(worker, caplog, monkeypatch):
    workers, process = worker
    process.suspend()
    workers.submit(Job("url", 0.1))
    workers.collect()
    monkeypatch.setattr("clew.system.clocks.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600))
    assert workers.collect() == []
    process.resume()
    assert [job.outcome for job in wait_for(workers.collect)] == ["done"]
    assert "hung" not in caplog.text
