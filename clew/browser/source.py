"""Visit -> View, as plain functions that any thread may call: `start`, then `watch` until the view comes, with
`deliver` for each request on the way. All the calls for one page must reach one process.

Playwright is bound to the thread that started it, so each crawl's browser has a thread of its own.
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
from clew.browser.visit import News, Subrequest, Terms, View, Visit
from clew.errors import WorkerLost
from clew.models import Response

if TYPE_CHECKING:
    from clew.browser.browser import Studio

IDLE_SECONDS = 15.0  # then a browser closes by itself: a cluster's worker is not told that a crawl has ended
CLOSE_SECONDS = 30.0
WATCH_SECONDS = 5.0
ABANDONED_SECONDS = 60.0  # without a watch, after which a page's crawl is taken to have ended

_lock = threading.Lock()
_stages: dict[str, "_Stage"] = {}  # by crawl
_pages: dict[str, "_Page"] = {}  # by visit


def start(visit: Visit) -> News:
    """Run a page in a browser. What goes wrong with the page is the view's `failure`. Raises as `watch` does."""
    with _lock:
        if visit.terms.crawl not in _stages:
            find_browser(visit.terms.browser)
            _stages[visit.terms.crawl] = _Stage(visit.terms)
        _stages[visit.terms.crawl].submit(visit)
    return watch(visit.id)


def watch(visit: str) -> News:
    """Wait a while for what a page does next. Raises NoBrowser, and WorkerLost if the page was given up."""
    if not (page := _pages.get(visit)):
        raise WorkerLost
    page.watched = time.monotonic()
    try:
        news = page.news.get(timeout=WATCH_SECONDS)
    except Empty:
        return None
    if isinstance(news, Subrequest):
        return news
    _pages.pop(visit, None)
    if news.cancelled():
        raise WorkerLost
    return news.result()


def deliver(visit: str, number: int, response: Response | None) -> None:
    """Answer a page's request, or refuse it with None."""
    if page := _pages.get(visit):
        page.loop.call_soon_threadsafe(page.network.deliver, number, response)


def close(crawl: str) -> None:
    """End a crawl's browser in this process, if it has one, and wait until it has gone."""
    with _lock:
        stage = _stages.pop(crawl, None)
    if stage:
        stage.close()


def _studio(terms: Terms) -> "Studio":
    try:
        from clew.browser.browser import Studio
    except ImportError as error:
        raise NoBrowser(f"Playwright lacks {error.name}: run `pip install playwright` (the [browser] extra)") from None
    return Studio(terms)


class _Page:
    """A visit under way, and its news that the crawl has yet to hear."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.news: SimpleQueue[Subrequest | Future[View]] = SimpleQueue()
        self.network = Network(self.news.put)
        self.watched = time.monotonic()


class _Stage:
    """The thread and event loop on which one crawl's pages are rendered. It ends when closed, or when idle."""

    def __init__(self, terms: Terms) -> None:
        self._crawl = terms.crawl
        self._studio: Studio | None = None
        self._loop = asyncio.new_event_loop()
        # Calls to a browser that has died fail with no one waiting, which is no news for the terminal.
        self._loop.set_exception_handler(lambda *_: None)
        self._closing = asyncio.Event()
        self._views: dict[str, Future[View]] = {}  # by visit, until the crawl has had them
        self._thread = threading.Thread(target=self._run, name="clew-browser", daemon=True)
        self._thread.start()

    def submit(self, visit: Visit) -> None:
        page = _pages[visit.id] = _Page(self._loop)
        future = asyncio.run_coroutine_threadsafe(self._render(visit, page.network), self._loop)
        self._views[visit.id] = future
        future.add_done_callback(page.news.put)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(CLOSE_SECONDS)

    async def _render(self, visit: Visit, network: Network) -> View:
        if not visit.forced and await are_missing(visit, network):
            return View(problem="none of its script files could be loaded, so it was not rendered")
        self._studio = self._studio or _studio(visit.terms)
        return await self._studio.render(visit, network)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        while not (self._closing.is_set() or self._retired()):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), IDLE_SECONDS / 2)
        for visit in list(self._views):
            self._drop(visit)
        if self._studio:
            await self._studio.close()

    def _retired(self) -> bool:
        with _lock:
            if not self._views:
                return _stages.pop(self._crawl, None) is not None
            for visit in list(self._views):
                page = _pages.get(visit)
                if not page or time.monotonic() - page.watched > ABANDONED_SECONDS:
                    self._drop(visit)
            return False

    def _drop(self, visit: str) -> None:
        _pages.pop(visit, None)
        self._views.pop(visit).cancel()
