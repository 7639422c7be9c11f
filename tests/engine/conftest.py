import pytest


@pytest.fixture(autouse=True)
def workers_as_threads(threads):
    """Starting processes would take longer than most of these crawls. Those run as commands still do it."""
