import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from clew.workers.pool import Job, Workers
from tests.running import PATIENCE, wait_for


@pytest.mark.skipif(os.name != "posix", reason="Windows pipes carry whole messages")
def test_closing_does_not_wait_for_the_rest_of_a_result_that_a_killed_worker_was_sending():
    workers = Workers(1, list, lambda: None)
    workers.submit(Job("url", "task"))
    wait_for(workers.collect)
    results = workers.start()._result_queue
    os.write(results._writer.fileno(), (1000).to_bytes(4, "big") + b"half")
    wait_for(lambda: not results._reader.poll())
    closing = threading.Thread(target=workers.close, daemon=True)
    closing.start()
    closing.join(PATIENCE)
    is_stuck = closing.is_alive()
    results._writer.close()
    assert not is_stuck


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
    workers = Workers(1, compute, lambda: None)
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


def test_a_machine_that_sleeps_hangs_no_worker(worker, caplog):
    workers, process = worker
    process.suspend()
    workers.submit(Job("url", 0.1))
    workers.collect()
    time.sleep(1.5)
    assert workers.collect() == []
    process.resume()
    assert [job.outcome for job in wait_for(workers.collect)] == ["done"]
    assert "hung" not in caplog.text
