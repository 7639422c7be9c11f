import os
import threading

import pytest

from clew.workers import Job, Workers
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
