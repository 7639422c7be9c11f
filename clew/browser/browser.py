"""A crawl's browser in this process: started when first needed, shared by its pages, replaced when worn or dead.

Invariant: one bad page costs one page. Each tab has a context, and so a process, of its own. When the whole browser
dies, the pages that were in it are tried again one at a time, and only one that fails alone has failed.

The browser is driven through pipes, by way of Playwright's driver. When this process ends in any way, they close,
and both exit.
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
from clew.browser.visit import READ_SECONDS, SETTLE_SECONDS, TABS, Terms, View, Visit
from clew.models import Failure
from clew.system.clocks import SAMPLE_SECONDS, WorkClock

PAGES_A_TAB = 100  # pages leak, so tabs and browsers are replaced
PAGES_A_BROWSER = 1000
FEW_PAGES = 10  # for so few, a second tab costs more than it saves
TAB_SECONDS = 3.0  # that one of those waits for a tab to come free, before it opens another
START_SECONDS = 60.0
CLOSE_SECONDS = 3.0
CRASHED = Failure("render", "it crashed the browser")
MAX_TEMPORARY_PATH = 48  # characters. Chromium puts a socket two folders below, whose path may have only 104

_TEMPORARY_VARIABLES = ("TMPDIR", "MAC_CHROMIUM_TMPDIR", "TMP")


def is_sandboxed() -> bool:
    """Chromium refuses to start its sandbox as root."""
    return not hasattr(os, "geteuid") or os.geteuid() != 0


class Studio:
    """A browser and its tabs. Every call must come from one event loop."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._clock = WorkClock(self._all_processes)
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._processes: list[psutil.Process] = []
        self._temporary: TemporaryDirectory[str] | None = None
        self._pages = 0  # that this browser has been given
        self._idle: list[Tab] = []
        self._tabs = asyncio.Semaphore(TABS)
        self._showing = 0
        self._freed = asyncio.Event()  # a page has just left its tab
        self._opening = asyncio.Lock()  # held while a page gets its tab
        self._door = asyncio.Lock()  # held while a page takes places, so that two never each hold some and wait
        self._starting = asyncio.Lock()  # held while the browser starts or stops

    async def render(self, visit: Visit, network: Network) -> View:
        """Raises NoBrowser, and nothing else."""
        async with AsyncExitStack() as stack:
            await self._enter(stack)
            view = await self._try(visit, network)
        if view is None:
            async with AsyncExitStack() as stack:
                await self._enter(stack, alone=True)
                view = await self._try(visit, network)
        return view or View(failure=CRASHED)

    async def close(self) -> None:
        async with self._starting:
            await self._stop()

    async def _enter(self, stack: AsyncExitStack, alone: bool = False) -> None:
        """Take one of the TABS places until `stack` closes; or all, to be alone or to replace a worn browser."""
        async with self._door:
            worn = self._pages >= PAGES_A_BROWSER
            for _ in range(TABS if alone or worn else 1):
                await stack.enter_async_context(self._tabs)
            if worn:
                await self.close()

    async def _try(self, visit: Visit, network: Network) -> View | None:
        """None when the browser died."""
        async with self._opening:
            if self._showing and not self._idle and self._pages < FEW_PAGES:
                self._freed.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._freed.wait(), TAB_SECONDS)
            browser, tab = await self._started(), None
            self._pages += 1
            with suppress(Exception):
                async with asyncio.timeout(START_SECONDS):
                    tab = self._idle.pop() if self._idle else await Tab.open(browser, self._terms)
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
        limit = min(SETTLE_SECONDS, visit.terms.timeout) * (2 if visit.click else 1)
        limit += min(READ_SECONDS, visit.terms.timeout)
        try:
            await _show(tab, visit, view, network, PageClock(self._clock, network), limit)
        except TimeoutError:
            view = View(failure=Failure("render", f"its scripts kept the browser busy for {limit:g} s"))
        except Exception:  # a page can break what reads it in any way
            view = View(failure=CRASHED if tab.broken.is_set() else Failure("render", "the browser could not read it"))
        else:
            with suppress(Exception):
                if tab.uses < PAGES_A_TAB:
                    await asyncio.wait_for(tab.clear(), CLOSE_SECONDS)
                    if browser is self._browser:
                        self._idle.append(tab)
        return view

    def _all_processes(self) -> list[psutil.Process]:
        ids = {process.pid for process in self._processes}
        roots = [process for process in self._processes if process.is_running() and process.ppid() not in ids]
        return [each for root in roots for each in (root, *root.children(recursive=True))]

    async def _discard(self, browser: Browser, tab: Tab | None) -> None:
        """A browser that cannot open a tab, or close one, goes too."""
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
            program = find_browser(self._terms.browser)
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
                raise NoBrowser(_why_not(program, error)) from None
            with suppress(psutil.Error):  # in a container of its own, a browser's numbers are not ours
                ours = {child.pid: child for child in psutil.Process().children(recursive=True)}
                self._processes = [ours[each["id"]] for each in processes if each["id"] in ours]
            return browser

    async def _stop(self) -> None:
        """A browser holds nothing worth saving, and may be past asking, so it is killed."""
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
    """Calls to a tab that has crashed are never answered, so that is watched for too."""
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
    """A browser gets one of its own, since it leaves its temporary files behind when it is killed."""
    parent = "/tmp" if os.name == "posix" and len(gettempdir()) > MAX_TEMPORARY_PATH else None
    return TemporaryDirectory(prefix="", dir=parent, ignore_cleanup_errors=True)


def _why_not(program: str, error: Exception) -> str:
    if is_sandboxed() and "sandbox" in str(error).lower().replace("gpu-sandbox", ""):
        return f'"{program}" could not start its sandbox: allow user namespaces, or name another browser with --browser'
    return f'"{program}" would not start: name a working Chromium, Chrome or Edge with --browser'
