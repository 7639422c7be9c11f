import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def conformance():
    """Public test data, which lies beside the checkout and is no part of it."""
    folder = ROOT.parent / "shared" / "conformance"
    if not folder.is_dir():
        pytest.skip("the public conformance data is not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    """Requests in tests go straight to loopback, whatever the machine's proxy settings."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
