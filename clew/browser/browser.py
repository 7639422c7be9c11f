"""A crawl's browser in this process. It starts on first use, and is replaced after a crash or after many pages.

Invariant: one bad page costs one page. Each tab has its own context, and so its own process. When the whole browser
dies, its pages are retried one at a time, and only a page that fails alone has failed.

The browser is controlled through pipes, by way of Playwright's driver. However this process ends, the pipes close, and
the driver and the browser exit.
"""

import asyncio
import os
from contextlib import suppress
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
        self._showing = 0  # pages
        self._freed = asyncio.Event()  # a page has just left its tab
        self._entering = asyncio.Lock()  # held while a page waits for its tab, and while a page runs alone
        self._starting = asyncio.Lock()  # held while the browser starts or stops

    async def render(self, visit: Visit, network: Network) -> View:
        """Raises NoBrowser, and nothing else."""
        async with self._entering:
            browser, tab = await self._take_tab(beside=MAX_TABS - 1)
        if view := await self._try(browser, tab, visit, network):
            return view
        async with self._entering:
            browser, tab = await self._take_tab(beside=0)
            return await self._try(browser, tab, visit, network) or View(failure=CRASHED)

    async def close(self) -> None:
        async with self._starting:
            await self._stop()

    async def _wait_until_showing(self, most: int) -> None:
        while self._showing > most:
            self._freed.clear()
            await self._freed.wait()

    async def _take_tab(self, beside: int) -> tuple[Browser, Tab | None]:
        """A tab, once at most `beside` other pages are open. The tab is None if the browser could not open one."""
        await self._wait_until_showing(beside)
        if self._pages >= MAX_PAGES_PER_BROWSER:
            await self._wait_until_showing(0)
            await self.close()
        if self._showing and not self._idle and self._pages < SMALL_CRAWL_PAGES:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wait_until_showing(self._showing - 1), TAB_WAIT_SECONDS)
        browser, tab = await self._started(), None
        with suppress(Exception):
            async with asyncio.timeout(START_SECONDS):
                tab = self._idle.pop() if self._idle else await Tab.open(browser, self._settings.user_agent)
        return browser, tab

    async def _try(self, browser: Browser, tab: Tab | None, visit: Visit, network: Network) -> View | None:
        """Render a page once. Returns None if the browser died."""
        self._pages += 1
        self._showing += 1
        try:
            view = await self._show(tab, visit, network) if tab else View(failure=CRASHED)
            await self._release(browser, tab, is_sound=not (view.failure and view.failure.cause == "render"))
        finally:
            self._showing -= 1
            self._freed.set()
        died = browser is not self._browser or not browser.is_connected()
        return None if view.failure and (died or view.failure is CRASHED) else view

    async def _show(self, tab: Tab, visit: Visit, network: Network) -> View:
        """Run `tab.show` within a time limit. Also watches for a crash, since a crashed tab never answers a call."""
        limit = min(SETTLE_SECONDS, visit.settings.timeout) * (2 if visit.click else 1)
        limit += min(READ_SECONDS, visit.settings.timeout)
        clock = PageClock(self._clock, network)
        showing = asyncio.create_task(tab.show(visit, network, clock))
        try:
            while not (showing.done() or tab.is_broken) and clock.read() <= limit:
                await asyncio.wait([showing], timeout=SAMPLE_SECONDS)
        finally:
            showing.cancel()
        if showing.done() and not showing.exception():  # a page can break what reads it in any way
            return showing.result()
        too_slow = Failure("render", f"its scripts kept the browser busy for {limit:g} s")
        failure = Failure("render", "the browser could not read it") if showing.done() else too_slow
        return View(failure=CRASHED if tab.is_broken else failure)

    async def _release(self, browser: Browser, tab: Tab | None, is_sound: bool) -> None:
        """Keep a tab for the next page, or else close it. Stop a browser that cannot open or close a tab."""
        if tab and is_sound and tab.uses < MAX_PAGES_PER_TAB:
            with suppress(Exception):
                await asyncio.wait_for(tab.clear(), CLOSE_SECONDS)
                if browser is self._browser:
                    self._idle.append(tab)
                    return
        try:
            await asyncio.wait_for(tab.context.close() if tab else browser.close(), START_SECONDS / 4)
        except Exception:
            async with self._starting:
                if browser is self._browser:
                    await self._stop()

    def _all_processes(self) -> set[psutil.Process]:
        """The browser's processes, with those that it has started since its launch."""
        found: set[psutil.Process] = set()
        for process in self._processes:
            with suppress(psutil.Error):
                if process not in found:
                    found |= {process, *process.children(recursive=True)}
        return found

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
        playwright, processes = self._playwright, self._all_processes()
        self._playwright, self._browser, self._processes, self._idle, self._pages = None, None, [], [], 0
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        if playwright:
            with suppress(Exception):
                await asyncio.wait_for(playwright.stop(), START_SECONDS / 4)
        if self._temporary:
            self._temporary.cleanup()


def _temporary_folder() -> TemporaryDirectory[str]:
    """A temporary folder for one browser, which leaves its files behind when it is killed."""
    parent = "/tmp" if os.name == "posix" and len(gettempdir()) > MAX_TEMPORARY_PATH else None
    return TemporaryDirectory(prefix="", dir=parent, ignore_cleanup_errors=True)


def _launch_error(program: str, error: Exception) -> str:
    if is_sandboxed() and "sandbox" in str(error).lower().replace("gpu-sandbox", ""):
        return f'"{program}" could not start its sandbox: allow user namespaces, or name another browser with --browser'
    return f'"{program}" would not start: name a working Chromium, Chrome or Edge with --browser'
