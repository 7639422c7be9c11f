import pytest

from clew.frontier.queue import Frontier
from clew.models import Discovery, Fate, Level, LinkDecision, Purpose, Verdict
from clew.settings import Settings
from clew.store.database import writing
from clew.store.folder import StateFolder


@pytest.mark.parametrize("resumed", [False, True])
def test_vouching_queues_a_url_that_waits_on_a_family_and_no_other(tmp_path, resumed):
    folder = StateFolder(tmp_path / "state")
    with folder.locked(), writing(folder) as store:
        frontier = Frontier(store, Settings())
        for family in (None, "days", "days", None):
            url = f"http://example.org/{frontier.newest}"
            new = LinkDecision(url, url, "example.org", 1, Purpose.PAGE, Fate.QUEUED, None)
            id = frontier.insert(new, Discovery(Level(0, 2), 1, trail=1))
            frontier.finish(id, Fate.SKIPPED, Verdict("a", "b", family=family))
        frontier = Frontier(store, Settings()) if resumed else frontier
        for id in (1, 3, 4):
            frontier.vouch(id)
        assert store.execute("SELECT id FROM urls WHERE fate = 'queued'").fetchall() == [(3,)]
