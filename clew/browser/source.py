"""Rendering a page, as plain functions that any thread may call.

Call `start` with a Visit, then `watch` until it returns the View. Answer each Subrequest on the way with `deliver`. All
the calls for one page must reach the same process.

Playwright is bound to the thread that started it, so each crawl's browser has its own thread.
"""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from clew.browser.finding import NoBrowser, find_browser
from clew.browser.network import Network
from clew.browser.scripts import are_missing
from clew.browser.visit import BrowserSettings, PageEvent, Subrequest, View, Visit
from clew.errors import WorkerLost
from clew.models import Response

if TYPE_CHECKING:
    from clew.browser.browser import Renderer

IDLE_SECONDS = 15.0  # then a browser closes by itself: a cluster's worker is not told that a crawl has ended
CLOSE_SECONDS = 30.0
WATCH_SECONDS = 5.0
ABANDONED_SECONDS = 60.0  # a page that is not watched for this long is dropped

_lock = threading.Lock()
_threads: dict[str, "_BrowserThread"] = {}  # by crawl
_pages: dict[str, "_Page"] = {}  # by visit


def start(visit: Visit) -> PageEvent:
    """Start rendering a page, and return its first event. A page's own errors end up in `View.failure`."""
    with _lock:
        if visit.settings.crawl not in _threads:
            find_browser(visit.settings.browser)
            _threads[visit.settings.crawl] = _BrowserThread(visit.settings)
        _threads[visit.settings.crawl].submit(visit)
    return watch(visit.id)


def watch(visit: str) -> PageEvent:
    """Wait briefly for a page's next event. Raises NoBrowser, or WorkerLost if the page was abandoned."""
    if not (page := _pages.get(visit)):
        raise WorkerLost
    page.watched = time.monotonic()
    try:
        event = page.events.get(timeout=WATCH_SECONDS)
    except Empty:
        return None
    if isinstance(event, Subrequest):
        return event
    _pages.pop(visit, None)
    if event.cancelled():
        raise WorkerLost
    return event.result()


def deliver(visit: str, number: int, response: Response | None) -> None:
    """Answer a page's request, or refuse it with None."""
    if page := _pages.get(visit):
        page.loop.call_soon_threadsafe(page.network.deliver, number, response)


def close(crawl: str) -> None:
    """End a crawl's browser in this process, if it has one, and wait until it has gone."""
    with _lock:
        thread = _threads.pop(crawl, None)
    if thread:
        thread.close()


def _renderer(settings: BrowserSettings) -> "Renderer":
    try:
        from clew.browser.browser import Renderer
    except ImportError as error:
        raise NoBrowser(f"Playwright lacks {error.name}: run `pip install playwright` (the [browser] extra)") from None
    return Renderer(settings)


class _Page:
    """A page being rendered, with the events that `watch` has not yet returned."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.events: SimpleQueue[Subrequest | Future[View]] = SimpleQueue()
        self.network = Network(self.events.put)
        self.watched = time.monotonic()


class _BrowserThread:
    """The thread and event loop on which one crawl's pages are rendered. It ends when closed, or when idle."""

    def __init__(self, settings: BrowserSettings) -> None:
        self._crawl = settings.crawl
        self._renderer: Renderer | None = None
        self._loop = asyncio.new_event_loop()
        # Calls to a browser that has died fail with no one waiting, which is not worth printing.
        self._loop.set_exception_handler(lambda *_: None)
        self._closing = asyncio.Event()
        self._views: dict[str, Future[View]] = {}  # by visit, until the crawl has had them
        self._thread = threading.Thread(target=self._run, name="clew-browser", daemon=True)
        self._thread.start()

    def submit(self, visit: Visit) -> None:
        page = _pages[visit.id] = _Page(self._loop)
        future = asyncio.run_coroutine_threadsafe(self._render(visit, page.network), self._loop)
        self._views[visit.id] = future
        future.add_done_callback(page.events.put)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(CLOSE_SECONDS)

    async def _render(self, visit: Visit, network: Network) -> View:
        if not visit.forced and await are_missing(visit, network):
            return View(problem="none of its script files could be loaded, so it was not rendered")
        self._renderer = self._renderer or _renderer(visit.settings)
        return await self._renderer.render(visit, network)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        while not (self._closing.is_set() or self._retired()):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), IDLE_SECONDS / 2)
        for visit in list(self._views):
            self._drop(visit)
        if self._renderer:
            await self._renderer.close()

    def _retired(self) -> bool:
        """Drop abandoned pages. If there were no pages at all, unregister this thread and return True."""
        with _lock:
            if not self._views:
                return _threads.pop(self._crawl, None) is not None
            for visit in list(self._views):
                page = _pages.get(visit)
                if not page or time.monotonic() - page.watched > ABANDONED_SECONDS:
                    self._drop(visit)
            return False

    def _drop(self, visit: str) -> None:
        _pages.pop(visit, None)
        self._views.pop(visit).cancel()
