from concurrent.futures import ThreadPoolExecutor

import pytest

from clew.workers.pool import Workers


@pytest.fixture(autouse=True)
def parsing_in_a_thread(monkeypatch):
    """Starting processes would take longer than most of these crawls. Those run as commands still do it."""
    with ThreadPoolExecutor(1) as pool:

        class Threaded(Workers):
            def start(self):
                return pool

        monkeypatch.setattr("clew.workers.pool.Workers", Threaded)
        yield
