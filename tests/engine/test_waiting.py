"""A crawl that has gone quiet says why. The web app's tests cover Crawl-delay and a site that goes down."""

import pytest

from clew.store.database import reading
from clew.store.folder import StateFolder
from clew.store.progress import saved_progress
from tests.server import Reply, Site, page


@pytest.mark.parametrize(
    ("answer", "delay", "said"),
    [
        (Reply("", 429, {"Retry-After": "200"}), 0, "127.0.0.1 has asked for a pause, of which"),
        (lambda handler: handler.pause(100), 0, "127.0.0.1 is slow to answer."),
        (page("Home"), 50, "The crawl's delay leaves 50 s between requests to 127.0.0.1."),
    ],
)
def test_a_checkpoint_holds_what_the_crawl_is_waiting_for(crawl, tmp_path, monkeypatch, answer, delay, said):
    monkeypatch.setattr("clew.downloader.downloader.HOLDUP_SECONDS", 0.2)
    monkeypatch.setattr("clew.engine.loop.CHECKPOINT_SECONDS", 0.1)
    monkeypatch.setattr("clew.engine.live.PAUSE_WAIT_SECONDS", 0)
    folder = StateFolder(tmp_path / "state")

    def waiting():
        with reading(folder) as store:
            return saved_progress(store, locked=True).waiting

    def pause_once_it_is_said(_):
        if (waiting() or "").startswith(said):
            folder.pause_request.touch()

    with Site({"/": answer}) as site:
        ended = crawl(site.url(), delay=delay, on_progress=pause_once_it_is_said).result
    assert (ended.progress.state, waiting()) == ("paused", None)
