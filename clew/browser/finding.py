"""Finding a browser on this machine, without starting anything."""

import os
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from clew.errors import ClewError, UsageError
from clew.settings import Settings

PROGRAMS = (
    "chromium-headless-shell",  # the same engine with no windows, and so the lightest
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "msedge",
)
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_DOWNLOADED = (
    "chromium_headless_shell-*/chrome-*/*headless?shell",
    "chromium_headless_shell-*/chrome-*/*headless?shell.exe",
    "chromium-*/chrome-linux*/chrome",
    "chromium-*/chrome-win*/chrome.exe",
    "chromium-*/chrome-mac*/*.app/Contents/MacOS/*",
)


class NoBrowser(ClewError):
    """No browser was found, or it will not start. The message is a clause that ends with the remedy."""


def find_browser(named: str | None) -> str:
    """The program to render with. Raises NoBrowser."""
    from clew.downloader import guard  # with requests, which a crawl of a corpus need not import

    if guard.is_on():
        raise NoBrowser("a crawl that a shared server starts runs no browser: crawl from the command line")
    if "playwright" not in sys.modules and not find_spec("playwright"):
        raise NoBrowser("Playwright is not installed: run `pip install playwright` (the [browser] extra)")
    if program := next(filter(None, map(shutil.which, [named] if named else _candidates())), None):
        return program
    if named:
        raise NoBrowser(f'"{named}" is not a program: give --browser the path of Chromium, Chrome or Edge')
    raise NoBrowser(
        "no Chromium, Chrome or Edge was found: run `playwright install chromium`, or name one with --browser"
    )


def check_browser(settings: Settings) -> None:
    """Refuse a crawl that asks for a browser that is not there. A cluster's workers have their own."""
    wanted = settings.render == "always" or (settings.render == "auto" and settings.browser)
    if wanted and settings.live and not settings.cluster:
        try:
            find_browser(settings.browser)
        except NoBrowser as error:
            kind = UsageError if settings.browser and not shutil.which(settings.browser) else ClewError
            raise kind(f"Pages cannot be rendered, as {error}.") from None


def _candidates() -> Iterator[str]:
    yield from PROGRAMS
    home = Path(os.path.expanduser("~"))
    for folder in (Path("/Applications"), home / "Applications"):
        yield from (str(folder / f"{name}.app/Contents/MacOS/{name}") for name in _MAC_APPS)
    for root in filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"))):
        yield from (str(Path(root, program)) for program in _WINDOWS_PROGRAMS)
    caches = (
        os.environ.get("XDG_CACHE_HOME"),
        os.environ.get("LOCALAPPDATA"),
        home / ".cache",
        home / "Library/Caches",
    )
    chosen = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    for folder in [Path(chosen)] if chosen else [Path(cache, "ms-playwright") for cache in caches if cache]:
        for pattern in _DOWNLOADED:
            yield from map(str, sorted(folder.glob(pattern), reverse=True))
