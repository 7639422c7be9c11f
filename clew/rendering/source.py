"""Visit -> View, as a plain function that any thread of any process may call.

Playwright is bound to the thread that started it, so each crawl's browser has a thread of its own.
"""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from clew.rendering.finding import NoBrowser, find_browser
from clew.rendering.scripts import Scripts
from clew.rendering.visit import Terms, View, Visit

if TYPE_CHECKING:
    from clew.rendering.browser import Studio

IDLE_SECONDS = 15.0  # then a browser closes by itself: a cluster's worker is not told that a crawl has ended
CLOSE_SECONDS = 30.0

_lock = threading.Lock()
_stages: dict[str, "_Stage"] = {}  # by crawl


def render(visit: Visit) -> View:
    """Run a page in a browser. What goes wrong with the page is the view's `failure`. Raises NoBrowser."""
    with _lock:
        if visit.terms.crawl not in _stages:
            find_browser(visit.terms.browser)
            _stages[visit.terms.crawl] = _Stage(visit.terms)
        future = _stages[visit.terms.crawl].submit(visit)
    return future.result()


def close(crawl: str) -> None:
    """End a crawl's browser in this process, if it has one, and wait until it has gone."""
    with _lock:
        stage = _stages.pop(crawl, None)
    if stage:
        stage.close()


def _studio(terms: Terms) -> "Studio":
    try:
        from clew.rendering.browser import Studio
    except ImportError as error:
        raise NoBrowser(f"Playwright lacks {error.name}: run `pip install playwright` (the [browser] extra)") from None
    return Studio(terms)


class _Stage:
    """The thread and event loop on which one crawl's pages are rendered. It ends when closed, or when idle."""

    def __init__(self, terms: Terms) -> None:
        self._crawl = terms.crawl
        self._scripts = Scripts()
        self._studio: Studio | None = None
        self._loop = asyncio.new_event_loop()
        # Calls to a browser that has died fail with no one waiting, which is no news for the terminal.
        self._loop.set_exception_handler(lambda *_: None)
        self._closing = asyncio.Event()
        self._views: set[Future[View]] = set()
        self._used = True
        self._thread = threading.Thread(target=self._run, name="clew-browser", daemon=True)
        self._thread.start()

    def submit(self, visit: Visit) -> Future[View]:
        future = asyncio.run_coroutine_threadsafe(self._render(visit), self._loop)
        self._views.add(future)
        future.add_done_callback(self._done)
        return future

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(CLOSE_SECONDS)

    async def _render(self, visit: Visit) -> View:
        if not visit.forced and await self._scripts.are_missing(visit):
            return View(problem="none of its script files could be loaded, so it was not rendered")
        self._studio = self._studio or _studio(visit.terms)
        return await self._studio.render(visit)

    def _done(self, future: Future[View]) -> None:
        self._used = True
        self._views.discard(future)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        while not (self._closing.is_set() or self._retired()):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), IDLE_SECONDS / 2)
        for future in list(self._views):
            future.cancel()
        if self._studio:
            await self._studio.close()

    def _retired(self) -> bool:
        with _lock:
            used, self._used = self._used, False
            return not (used or self._views) and _stages.pop(self._crawl, None) is not None
