import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import clew

ROOT = Path(__file__).parents[1]
NO_CONFORMANCE = "the public conformance data is not beside this checkout"

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with Ctrl-C ignored


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that is skipped for want of a program")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unless_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unless_skipped((yield), collector.config)


def _unless_skipped(report, config):
    if report.skipped and config.getoption("--no-skips") and NO_CONFORMANCE not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"--no-skips forbids this: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def conformance():
    """Public test data, which lies beside the checkout and is no part of it."""
    folder = ROOT.parent / "shared" / "conformance"
    if not folder.is_dir():
        pytest.skip(NO_CONFORMANCE)
    return folder


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    """Requests in tests go straight to loopback, whatever the machine's proxy settings."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@dataclass(frozen=True)
class Crawled:
    state: Path
    report: str
    result: "clew.Result"

    def rows(self, what, **options):
        return list(clew.export(what, self.state, **options))

    @property
    def paths(self):
        """The final path, with its query, of each page that answered 2xx, in crawl order."""
        urls = [urlsplit(row["final_url"]) for row in self.rows("pages") if 200 <= (row["status"] or 0) < 300]
        return [url.path + (f"?{url.query}" if url.query else "") for url in urls]


@pytest.fixture
def crawl(tmp_path):
    """`crawl(source, **options)` runs in this process. Called again it resumes, unless given another `state`."""

    def run(source=None, **options):
        options = {"state": tmp_path / "state", "output": str(tmp_path / "analytics.txt"), "workers": 1, **options}
        result = clew.run(source, **options)
        return Crawled(Path(options["state"]), Path(options["output"]).read_text("utf-8"), result)

    return run


@pytest.fixture
def threads(monkeypatch):
    """Threads stand in for the worker processes, which take far longer to start than a small crawl takes to run."""

    class Pool(ThreadPoolExecutor):
        pids = ()

        def __init__(self, count, prepare=None, waits=False):
            super().__init__(1000 if waits else count)

    monkeypatch.setattr("clew.workers.processes.ProcessPool", Pool)
