"""A crawl's browser in this process. It starts on first use, and is replaced after a crash or after many pages.

Invariant: one bad page costs one page. Each tab has its own context, and so its own process. When the whole browser
dies, its pages are retried one at a time, and only a page that fails alone has failed.

The browser is controlled through pipes, by way of Playwright's driver. However this process ends, the pipes close, and
the driver and the browser exit.
"""

import asyncio
import os
from contextlib import AsyncExitStack, suppress
from tempfile import TemporaryDirectory, gettempdir

import psutil
from playwright.async_api import Browser, Playwright, async_playwright

from clew.browser.finding import NoBrowser, find_browser
from clew.browser.flags import ARGUMENTS
from clew.browser.network import Network, PageClock
from clew.browser.tab import Tab
from clew.browser.visit import MAX_TABS, READ_SECONDS, SETTLE_SECONDS, View, Visit
from clew.models import Failure
from clew.settings import Settings
from clew.system.clocks import SAMPLE_SECONDS, WorkClock

MAX_PAGES_PER_TAB = 100  # pages leak memory, so tabs and browsers are replaced
MAX_PAGES_PER_BROWSER = 1000
SMALL_CRAWL_PAGES = 10  # below this, a second tab costs more time than it saves
TAB_WAIT_SECONDS = 3.0  # how long a page of a small crawl waits for a free tab before it opens another
START_SECONDS = 60.0
CLOSE_SECONDS = 3.0
CRASHED = Failure("render", "it crashed the browser")
MAX_TEMPORARY_PATH = 48  # characters. Chromium puts a socket two folders below, whose path may have only 104

_TEMPORARY_VARIABLES = ("TMPDIR", "MAC_CHROMIUM_TMPDIR", "TMP")


def is_sandboxed() -> bool:
    """Chromium refuses to start its sandbox as root."""
    return not hasattr(os, "geteuid") or os.geteuid() != 0


class Renderer:
    """A browser and its tabs. Every call must come from one event loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._clock = WorkClock(self._all_processes)
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._processes: list[psutil.Process] = []
        self._temporary: TemporaryDirectory[str] | None = None
        self._pages = 0  # that this browser has been given
        self._idle: list[Tab] = []
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._showing = 0
        self._freed = asyncio.Event()  # a page has just left its tab
        self._opening = asyncio.Lock()  # held while a page gets its tab
        self._entering = asyncio.Lock()  # held while a page takes tab slots, so that two pages cannot deadlock
        self._starting = asyncio.Lock()  # held while the browser starts or stops

    async def render(self, visit: Visit, network: Network) -> View:
        """Raises NoBrowser, and nothing else."""
        for alone in (False, True):
            async with AsyncExitStack() as stack:
                await self._enter(stack, alone)
                if view := await self._try(visit, network):
                    return view
        return View(failure=CRASHED)

    async def close(self) -> None:
        async with self._starting:
            await self._stop()

    async def _enter(self, stack: AsyncExitStack, alone: bool) -> None:
        """Take one tab slot until `stack` closes. Take all of them to run alone, or to replace the browser."""
        async with self._entering:
            is_due = self._pages >= MAX_PAGES_PER_BROWSER
            for _ in range(MAX_TABS if alone or is_due else 1):
                await stack.enter_async_context(self._tabs)
            if is_due:
                await self.close()

    async def _try(self, visit: Visit, network: Network) -> View | None:
        """Render a page once. Returns None if the browser died."""
        async with self._opening:
            if self._showing and not self._idle and self._pages < SMALL_CRAWL_PAGES:
                self._freed.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._freed.wait(), TAB_WAIT_SECONDS)
            browser, tab = await self._started(), None
            self._pages += 1
            with suppress(Exception):
                async with asyncio.timeout(START_SECONDS):
                    tab = self._idle.pop() if self._idle else await Tab.open(browser, self._settings.user_agent)
        self._showing += 1
        try:
            view = await self._use(browser, tab, visit, network) if tab else View(failure=CRASHED)
            if tab not in self._idle:
                await self._discard(browser, tab)
        finally:
            self._showing -= 1
            self._freed.set()
        died = browser is not self._browser or not browser.is_connected()
        return None if view.failure and (died or view.failure is CRASHED) else view

    async def _use(self, browser: Browser, tab: Tab, visit: Visit, network: Network) -> View:
        view = View()
        limit = min(SETTLE_SECONDS, visit.settings.timeout) * (2 if visit.click else 1)
        limit += min(READ_SECONDS, visit.settings.timeout)
        try:
            await _show(tab, visit, view, network, PageClock(self._clock, network), limit)
        except TimeoutError:
            view = View(failure=Failure("render", f"its scripts kept the browser busy for {limit:g} s"))
        except Exception:  # a page can break what reads it in any way
            view = View(failure=CRASHED if tab.broken.is_set() else Failure("render", "the browser could not read it"))
        else:
            with suppress(Exception):
                if tab.uses < MAX_PAGES_PER_TAB:
                    await asyncio.wait_for(tab.clear(), CLOSE_SECONDS)
                    if browser is self._browser:
                        self._idle.append(tab)
        return view

    def _all_processes(self) -> list[psutil.Process]:
        ids = {process.pid for process in self._processes}
        roots = [process for process in self._processes if process.is_running() and process.ppid() not in ids]
        return [each for root in roots for each in (root, *root.children(recursive=True))]

    async def _discard(self, browser: Browser, tab: Tab | None) -> None:
        """Close a tab. If the browser could not open the tab or cannot close it, stop the browser too."""
        try:
            await asyncio.wait_for(tab.context.close() if tab else browser.close(), START_SECONDS / 4)
        except Exception:
            async with self._starting:
                if browser is self._browser:
                    await self._stop()

    async def _started(self) -> Browser:
        async with self._starting:
            if self._browser and self._browser.is_connected():
                return self._browser
            await self._stop()
            program = find_browser(self._settings.browser)
            try:
                self._temporary = _temporary_folder()
                self._playwright = await async_playwright().start()
                browser = self._browser = await self._playwright.chromium.launch(
                    executable_path=program,
                    args=ARGUMENTS,
                    env={**os.environ, **dict.fromkeys(_TEMPORARY_VARIABLES, self._temporary.name)},
                    chromium_sandbox=is_sandboxed(),
                    handle_sigint=False,  # Ctrl-C lets the pages in flight finish
                    handle_sighup=False,
                    timeout=START_SECONDS * 1000,
                )
                session = await browser.new_browser_cdp_session()
                processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            except Exception as error:
                await self._stop()
                raise NoBrowser(_launch_error(program, error)) from None
            with suppress(psutil.Error):  # in a container of its own, a browser has other process IDs than we see
                ours = {child.pid: child for child in psutil.Process().children(recursive=True)}
                self._processes = [ours[each["id"]] for each in processes if each["id"] in ours]
            return browser

    async def _stop(self) -> None:
        """Kill the browser. It holds nothing worth saving, and may no longer respond."""
        playwright, processes = self._playwright, self._processes
        self._playwright, self._browser, self._processes, self._idle, self._pages = None, None, [], [], 0
        for process in processes:
            with suppress(psutil.Error):
                for each in (*process.children(recursive=True), process):
                    with suppress(psutil.Error):
                        each.kill()
        if playwright:
            with suppress(Exception):
                await asyncio.wait_for(playwright.stop(), START_SECONDS / 4)
        if self._temporary:
            self._temporary.cleanup()


async def _show(tab: Tab, visit: Visit, view: View, network: Network, clock: PageClock, limit: float) -> None:
    """Run `tab.show` within a time limit. Also watches for a crash, since a crashed tab never answers a call."""
    showing = asyncio.create_task(tab.show(visit, view, network, clock))
    broken = asyncio.create_task(tab.broken.wait())
    try:
        while not showing.done():
            if broken.done() or clock.read() > limit:
                raise ConnectionError if broken.done() else TimeoutError
            await asyncio.wait((showing, broken), timeout=SAMPLE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        showing.result()
    finally:
        showing.cancel()
        broken.cancel()


def _temporary_folder() -> TemporaryDirectory[str]:
    """A temporary folder for one browser, which leaves its files behind when it is killed."""
    parent = "/tmp" if os.name == "posix" and len(gettempdir()) > MAX_TEMPORARY_PATH else None
    return TemporaryDirectory(prefix="", dir=parent, ignore_cleanup_errors=True)


def _launch_error(program: str, error: Exception) -> str:
    if is_sandboxed() and "sandbox" in str(error).lower().replace("gpu-sandbox", ""):
        return f'"{program}" could not start its sandbox: allow user namespaces, or name another browser with --browser'
    return f'"{program}" would not start: name a working Chromium, Chrome or Edge with --browser'
