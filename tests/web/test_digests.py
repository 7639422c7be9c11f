import threading
from dataclasses import replace

import pytest

import clew
from clew.store.folder import StateFolder
from clew.web.digests import digest
from clew.web.job import Status, shown
from tests.builders import build
from tests.running import PATIENCE
from tests.server import page

HOME = "http://www.ics.uci.edu/"


@pytest.fixture
def job(tmp_path, crawl, threads):
    corpus = build("cbor", tmp_path, {HOME: page("Home", "/a"), f"{HOME}a": page("More")})
    return shown(StateFolder(crawl(corpus, max_pages=1).state))


def test_a_digest_is_made_once_for_a_checkpoint_and_only_a_running_job_shows_an_older_one(job, crawl):
    made, allowed = [], threading.Semaphore(0)

    def slowly(job):
        made.append(clew.status(job.path).pages)
        assert allowed.acquire(timeout=PATIENCE)
        return {"pages": made[-1]}

    def asked(job, seconds=0):
        return digest(slowly, job, seconds=seconds)

    assert [asked(job), asked(job)] == [None, None]
    allowed.release()
    assert [asked(job, PATIENCE), asked(job)] == [{"pages": 1}] * 2

    crawl(max_pages=2)
    assert [asked(job), asked(replace(job, state=Status.RUNNING))] == [None, {"pages": 1}]
    allowed.release()
    assert (asked(job, PATIENCE), made) == ({"pages": 2}, [1, 2])


def test_a_digest_that_failed_is_tried_again(job):
    divisors = [0, 2]

    def divide(job):
        return 6 / divisors.pop(0)

    with pytest.raises(ZeroDivisionError):
        digest(divide, job, seconds=PATIENCE)
    assert digest(divide, job, seconds=PATIENCE) == 3
