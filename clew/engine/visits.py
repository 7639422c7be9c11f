"""The loop's end of the pages that are in a browser, here or on a cluster's workers."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from clew.browser.finding import NoBrowser
from clew.browser.visit import News, Subrequest, View, Visit
from clew.downloader.downloader import Downloader
from clew.engine.pipeline import Pipeline
from clew.engine.subrequests import Files, Subrequests
from clew.errors import WorkerLost
from clew.models import Response
from clew.system.threads import Threads
from clew.urls import split
from clew.workers.cluster import Cluster

_Owner = TypeVar("_Owner")


class _Open(NamedTuple):
    """A page that is in a browser now."""

    visit: Visit
    executor: Executor  # reaches the process that has the page
    requests: Subrequests


class Visits(Generic[_Owner]):
    """Sends pages to a browser, and answers their requests until each gives its view."""

    def __init__(
        self, pipeline: Pipeline, downloader: Downloader, wake: Callable[[], None], cluster: Cluster | None
    ) -> None:
        self._pipeline, self._downloader, self._wake, self._cluster = pipeline, downloader, wake, cluster
        self._threads = Threads()
        self._files = Files()
        self._open: dict[_Owner, _Open] = {}
        self._news: deque[tuple[_Owner, Future[News]]] = deque()
        self._crawl: str | None = None  # set once a page has been sent

    @property
    def active(self) -> bool:
        """Whether any page can go on without the network."""
        return any(not page.requests.unanswered for page in self._open.values())

    def start(self, owner: _Owner, visit: Visit) -> None:
        from clew.browser import source  # with asyncio, which a static crawl need not import

        executor = self._cluster.one_worker() if self._cluster else self._threads

        def deliver(number: int, response: Response | None) -> None:
            executor.submit(source.deliver, visit.id, number, response)

        pipeline, self._crawl = self._pipeline, visit.terms.crawl
        requests = Subrequests(
            split(visit.url),
            visit.document.private,
            pipeline.settings,
            pipeline.policy,
            self._downloader,
            self._files,
            deliver,
        )
        self._open[owner] = _Open(visit, executor, requests)
        executor.submit(source.start, visit).add_done_callback(partial(self._hear, owner))

    def ended(self) -> Iterator[tuple[_Owner, View | NoBrowser | WorkerLost]]:
        while self._news:
            from clew.browser import source

            owner, future = self._news.popleft()
            visit, executor, requests = self._open[owner]
            try:
                news: News | NoBrowser | WorkerLost = future.result()
            except (NoBrowser, WorkerLost) as error:
                news = error
            if news is None or isinstance(news, Subrequest):
                if news:
                    requests.ask(news)
                executor.submit(source.watch, visit.id).add_done_callback(partial(self._hear, owner))
                continue
            del self._open[owner]
            requests.close()
            if isinstance(news, View):
                news.data_requests, news.problem = requests.data_requests, requests.problem or news.problem
            yield owner, news

    def close(self) -> None:
        self._threads.shutdown()
        if self._crawl:
            from clew.browser import source

            source.close(self._crawl)

    def _hear(self, owner: _Owner, future: Future[News]) -> None:
        self._news.append((owner, future))
        self._wake()
