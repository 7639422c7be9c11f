"""The event loop's side of rendering. The browser runs on this machine or on a cluster's workers."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress

from clew.browser import source
from clew.browser.visit import MAX_TABS, Subrequest, View, Visit
from clew.downloader.downloader import Downloader
from clew.engine.pipeline import Pipeline
from clew.engine.subrequests import Files, Subrequests
from clew.errors import WorkerLost
from clew.models import Failure
from clew.system.threads import Threads
from clew.workers.cluster import Cluster


class Tabs:
    """Sends pages to a browser, and answers their requests until each is rendered."""

    def __init__(
        self, pipeline: Pipeline, downloader: Downloader, cluster: Cluster | None, tasks: asyncio.TaskGroup
    ) -> None:
        self._pipeline, self._downloader, self._cluster, self._tasks = pipeline, downloader, cluster, tasks
        self._free = asyncio.Semaphore(max(cluster.threads, 1) if cluster else MAX_TABS)
        self._threads = Threads()
        self._files = Files(downloader)
        self._open: set[Subrequests] = set()
        self.crawl = uuid.uuid4().hex  # names this crawl's browser

    @property
    def is_active(self) -> bool:
        """Whether any page is being rendered and is not waiting for a request."""
        return any(not requests.unanswered for requests in self._open)

    async def show(self, visit: Callable[[], Visit]) -> View:
        """Render the page that `visit` describes once a tab is free. Raises NoBrowser."""
        async with self._free:
            for _ in range(2):
                with suppress(WorkerLost):
                    return await self._show(visit())
        return View(failure=Failure("render", "two workers were lost while they rendered it"))

    def close(self) -> None:
        self._threads.shutdown()
        source.close(self.crawl)

    async def _show(self, visit: Visit) -> View:
        executor = self._cluster.executor(waits=True, one_worker=True) if self._cluster else self._threads
        requests = Subrequests(visit, self._pipeline, self._downloader, self._files)

        async def answer(asked: Subrequest) -> None:
            executor.submit(source.deliver, self.crawl, visit.id, asked.number, await requests.answer(asked))

        self._open.add(requests)
        try:
            event = await asyncio.wrap_future(executor.submit(source.start, visit))
            while not isinstance(event, View):
                if event:
                    self._tasks.create_task(answer(event))
                event = await asyncio.wrap_future(executor.submit(source.watch, self.crawl, visit.id))
        finally:
            self._open.remove(requests)
            requests.close()
        event.data_requests, event.problem = requests.data_requests, requests.problem or event.problem
        return event
