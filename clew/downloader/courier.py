"""Sending tasks' requests: their headers and cookies, and the threads that wait on the network."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any

from clew.downloader import http
from clew.downloader.cache import conditions
from clew.downloader.cookies import Cookies
from clew.downloader.slots import Errand, Task
from clew.models import Failure, Purpose, Request, Response
from clew.parsing import robots, sitemaps
from clew.settings import Settings
from clew.urls import split
from clew.workers.cluster import Cluster, WorkerLost

LOST = Failure("protocol", "the worker that was fetching it was lost")


class Threads(Executor):
    """Threads that can be left behind. Python waits at exit for a ThreadPoolExecutor's, however slow their servers."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._count = 0

    def grow_to(self, count: int) -> None:
        while self._count < count:
            threading.Thread(target=self._work, name="clew-fetch", daemon=True).start()
            self._count += 1

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = False) -> None:
        for _ in range(self._count):
            self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
            del future  # an idle thread must not keep a body alive


class Courier:
    """Sends the requests that Downloader has cleared, and gathers their answers."""

    def __init__(self, settings: Settings, cookies: Cookies, wake: Callable[[], None], cluster: Cluster | None) -> None:
        self.cookies = cookies
        self.active = 0
        self._settings = settings
        self._wake = wake
        self._secrets = settings.headers
        seeds = [split(seed) for seed in settings.seed]
        # A seed typed without a scheme is http, and its https twin is no stranger.
        self.trusted = {seed.origin for seed in seeds} | {f"https://{seed.host}" for seed in seeds if not seed.port}
        self._threads = Threads()
        self._remote = cluster and cluster.executor(waits=True)
        self._posted: deque[tuple[Task, Request]] = deque()
        self._arrived: deque[tuple[Task, Future[Response], float, float]] = deque()

    def post(self, task: Task) -> None:
        """Count a request as under way. It leaves with the next `send`."""
        self.active += 1
        self._posted.append((task, task.request or self._request(task)))

    def send(self) -> None:
        """Start the posted requests together: a woken thread takes the interpreter from the loop at every chance."""
        if not self._remote:
            self._threads.grow_to(self.active)
        while self._posted:
            task, request = self._posted.popleft()
            arrive = partial(self._arrive, task, time.monotonic())
            (self._remote or self._threads).submit(http.fetch, request, resend=False).add_done_callback(arrive)

    def _arrive(self, task: Task, sent: float, future: Future[Response]) -> None:
        self._arrived.append((task, future, sent, time.monotonic()))
        self._wake()

    def arrivals(self) -> Iterator[tuple[Task, Response, float, float]]:
        """The requests that have ended, each with when it began and ended."""
        while self._arrived:
            task, future, sent, ended = self._arrived.popleft()
            self.active -= 1
            try:
                response = future.result()
            except WorkerLost:
                response = Response(task.address.url, failure=LOST)
            if not (task.request or task.anonymous):  # the browser decides which of a page's own to keep
                self.cookies.keep(response)
            yield task, response, sent, ended

    def close(self) -> None:
        self._threads.shutdown()
        http.close()

    def headers(self, task: Task) -> tuple[tuple[str, str], ...]:
        headers = {"user-agent": ("User-Agent", self._settings.user_agent)}
        if task.address.origin in self.trusted:
            headers |= {name.lower(): (name, value) for name, value in self._secrets}
        if not task.anonymous and (cookies := self.cookies.header(task.address.document)):
            given = headers.get("cookie")
            headers["cookie"] = "Cookie", f"{given[1]}; {cookies}" if given else cookies
        return (*headers.values(), *(conditions(task.earlier) if task.earlier else ()))

    def _request(self, task: Task) -> Request:
        body, limit = "text", self._settings.max_bytes
        if task.errand is Errand.ROBOTS:
            body, limit = "any", robots.MAX_BYTES
        elif task.errand or task.purpose == Purpose.CHECK:
            body = "none"
        elif task.purpose == Purpose.SITEMAP or task.unread:
            body, limit = "any", sitemaps.MAX_BYTES
        elif task.purpose == Purpose.ASSET:
            body = "any"
        elif task.html_only:
            body = "html"
        truncate = task.errand is Errand.ROBOTS
        return Request(
            task.address.url,
            self.headers(task),
            body,
            self._settings.timeout,
            limit,
            truncate,
            self._settings.ca_bundle,
        )
