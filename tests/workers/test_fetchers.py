from concurrent.futures import BrokenExecutor
from contextlib import closing

import psutil

from clew.models import Request
from clew.workers.fetchers import Fetchers
from tests.running import PATIENCE, wait_for
from tests.server import Site


def asker(handler):
    """Answers with the ID of the process at the other end."""
    family = [psutil.Process(), *psutil.Process().children()]
    ends = [each for each in family if any(one.laddr == handler.client_address for one in each.net_connections())]
    if handler.path == "/kill":
        ends[0].kill()
        handler.pause(PATIENCE)
    return str(ends[0].pid)


def test_unpaced_requests_move_to_a_process_which_is_replaced_if_it_dies(monkeypatch):
    monkeypatch.setattr("clew.workers.fetchers.PROCESS_AFTER", 3)
    with Site(asker) as site, closing(Fetchers(None)) as fetchers:

        def elsewhere(paced=False):
            pid = int(fetchers.fetch(Request(site.url()), paced).result(PATIENCE).body)
            return pid if pid != psutil.Process().pid else None

        assert not elsewhere()
        first = wait_for(elsewhere)
        assert not elsewhere(paced=True)
        assert isinstance(fetchers.fetch(Request(site.url("/kill")), False).exception(PATIENCE), BrokenExecutor)
        wait_for(lambda: fetchers.fetch(Request(site.url()), False).exception(PATIENCE) is None)
        second = wait_for(elsewhere)
    assert first != second
    assert not (psutil.pid_exists(first) or psutil.pid_exists(second))
