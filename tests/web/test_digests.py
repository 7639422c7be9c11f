import threading
from dataclasses import replace

import pytest

from clew.store.folder import StateFolder
from clew.web import digests
from clew.web.job import Status, shown
from tests.builders import build
from tests.running import PATIENCE
from tests.server import page

HOME = "http://www.ics.uci.edu/"


@pytest.fixture
def job(tmp_path, crawl, threads):
    corpus = build("cbor", tmp_path, {HOME: page("Home", "/a"), f"{HOME}a": page("More")})
    return shown(StateFolder(crawl(corpus, max_pages=1).state))


def test_a_digest_is_made_once_for_a_checkpoint_and_only_a_running_job_shows_an_older_one(job, crawl, monkeypatch):
    made, allowed, kept = [], threading.Semaphore(0), digests.Digests()

    def slowly(store, settings, found):
        made.append(found.unique_pages)
        assert allowed.acquire(timeout=PATIENCE)
        return {"pages": found.unique_pages}

    monkeypatch.setattr(digests, "report_context", slowly)
    assert [kept.report(job, 0), kept.report(job, 0)] == [None, None]
    allowed.release()
    assert [kept.report(job, PATIENCE), kept.report(job, 0)] == [{"pages": 1}] * 2

    crawl(max_pages=2)
    assert [kept.report(job, 0), kept.report(replace(job, state=Status.RUNNING), 0)] == [None, {"pages": 1}]
    allowed.release()
    assert (kept.report(job, PATIENCE), made) == ({"pages": 2}, [1, 2])


def test_a_digest_that_failed_is_tried_again(job, monkeypatch):
    kept = digests.Digests()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(digests, "report_context", lambda *_: 1 / 0)
        kept.report(job, PATIENCE)
    assert kept.report(job, PATIENCE)["figures"].pages == 1
