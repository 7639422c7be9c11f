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
from clew.browser.visit import Subrequest, View, Visit
from clew.errors import WorkerLost
from clew.models import Response
from clew.settings import Settings

if TYPE_CHECKING:
    from clew.browser.browser import Renderer

IDLE_SECONDS = 15.0  # then a browser closes by itself: a cluster's worker is not told that a crawl has ended
CLOSE_SECONDS = 30.0
WATCH_SECONDS = 5.0
ABANDONED_SECONDS = 60.0  # a page that is not watched for this long is dropped

_lock = threading.Lock()  # held to add or remove a thread
_threads: dict[str, "_BrowserThread"] = {}  # by crawl


def start(visit: Visit) -> Subrequest | View | None:
    """Start rendering a page, and return its first event. A page's own errors end up in `View.failure`."""
    with _lock:
        if visit.crawl not in _threads:
            find_browser(visit.settings.browser)
            _threads[visit.crawl] = _BrowserThread(visit.crawl)
        _threads[visit.crawl].pages[visit.id] = _Page(visit, _threads[visit.crawl])
    return watch(visit.crawl, visit.id)


def watch(crawl: str, visit: str) -> Subrequest | View | None:
    """Wait briefly for a page's next request or its view. Raises NoBrowser, or WorkerLost if it was abandoned."""
    if not ((thread := _threads.get(crawl)) and (page := thread.pages.get(visit))):
        raise WorkerLost
    page.watched = time.monotonic()
    try:
        event = page.events.get(timeout=WATCH_SECONDS)
    except Empty:
        return None
    if isinstance(event, Subrequest):
        return event
    thread.last_used = time.monotonic()
    thread.pages.pop(visit, None)
    if event.cancelled():
        raise WorkerLost
    return event.result()


def deliver(crawl: str, visit: str, number: int, response: Response | None) -> None:
    """Answer a page's request, or refuse it with None."""
    if (thread := _threads.get(crawl)) and (page := thread.pages.get(visit)):
        thread.loop.call_soon_threadsafe(page.network.deliver, number, response)


def close(crawl: str) -> None:
    """End a crawl's browser in this process, if it has one, and wait until it has gone."""
    with _lock:
        thread = _threads.pop(crawl, None)
    if thread:
        thread.loop.call_soon_threadsafe(thread.closing.set)
        thread.join(CLOSE_SECONDS)


def _renderer(settings: Settings) -> "Renderer":
    try:
        from clew.browser.browser import Renderer
    except ImportError as error:
        raise NoBrowser(f"Playwright lacks {error.name}: run `pip install playwright` (the [browser] extra)") from None
    return Renderer(settings)


class _Page:
    """A page being rendered, with the events that `watch` has not yet returned."""

    def __init__(self, visit: Visit, thread: "_BrowserThread") -> None:
        self.watched = time.monotonic()
        self.events: SimpleQueue[Subrequest | Future[View]] = SimpleQueue()
        self.network = Network(self.events.put)
        self.view = asyncio.run_coroutine_threadsafe(thread.render(visit, self.network), thread.loop)
        self.view.add_done_callback(self.events.put)


class _BrowserThread(threading.Thread):
    """The thread and event loop on which one crawl's pages are rendered. It ends when closed, or when idle."""

    def __init__(self, crawl: str) -> None:
        super().__init__(name="clew-browser", daemon=True)
        self.pages: dict[str, _Page] = {}  # by visit, until the crawl has had their views
        self.last_used = time.monotonic()
        self.closing = asyncio.Event()
        self.loop = asyncio.new_event_loop()
        self.loop.set_exception_handler(lambda *_: None)  # calls to a dead browser fail with no one waiting
        self._crawl = crawl
        self._renderer: Renderer | None = None
        self.start()

    async def render(self, visit: Visit, network: Network) -> View:
        if visit.settings.render != "always" and await are_missing(visit, network):
            return View(problem="none of its script files could be loaded, so it was not rendered")
        self._renderer = self._renderer or _renderer(visit.settings)
        return await self._renderer.render(visit, network)

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        while not self.closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self.closing.wait(), IDLE_SECONDS / 10)
            for visit, page in list(self.pages.items()):
                if self.closing.is_set() or time.monotonic() - page.watched > ABANDONED_SECONDS:
                    self.pages.pop(visit, page).view.cancel()
            with _lock:
                is_idle = not self.pages and time.monotonic() - self.last_used > IDLE_SECONDS
                if is_idle and self._crawl in _threads:  # otherwise `close` has begun, and needs the loop
                    del _threads[self._crawl]
                    break
        if self._renderer:
            await self._renderer.close()
