"""Chromium for tests. Where it is missing they are skipped, but never in CI."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from clew.browser.finding import NoBrowser, find_browser

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
# No name resolves and no proxy is used, so nothing that a test opens can reach past loopback.
ARGUMENTS = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.*",
]


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def require_browser():
    """For tests of crawls that render."""
    try:
        return find_browser(None)
    except NoBrowser:
        missing("Playwright or Chromium")


def npm_packages(packages, cache):
    """The node_modules folder for these pinned packages, which are fetched once into `cache`."""
    folder = cache / sha256(" ".join(packages).encode()).hexdigest()[:12]
    if not folder.exists():
        if not (npm := shutil.which("npm")):
            missing("npm")
        with TemporaryDirectory(dir=cache) as draft:
            command = [npm, "install", "--prefix", "new", "--ignore-scripts", "--no-audit", "--no-fund", "--omit=peer"]
            done = subprocess.run([*command, *packages], cwd=draft, capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
            with suppress(OSError):  # another test process was quicker
                Path(draft, "new").rename(folder)
    return folder / "node_modules"


@contextmanager
def chromium():
    """A headless browser: the system's, or else the one that `playwright install chromium` fetched."""
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("Playwright")
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, PROGRAMS)), playwright.chromium.executable_path)
        if not Path(program).exists():
            missing("Chromium")
        browser = playwright.chromium.launch(executable_path=program, args=ARGUMENTS)
        try:
            yield browser
        finally:
            browser.close()


def browsers_under(pid):
    processes = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if process.name().startswith(("chrom", "msedge")) and process.status() != psutil.STATUS_ZOMBIE:
                processes.append(process)
    return processes


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
