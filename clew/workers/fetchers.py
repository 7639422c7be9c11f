"""Where a live crawl's requests are made: on threads here, in a process of their own, or on a cluster."""

import os
from concurrent.futures import Executor, Future

from clew.downloader import http
from clew.models import Request, Response
from clew.system.threads import Threads
from clew.workers import processes
from clew.workers.cluster import Cluster

PROCESS_AFTER = 200  # requests with no delay between them; a shorter crawl would be over before a process had started


class Fetchers:
    """Makes the requests that the downloader has scheduled.

    Threads compete with the loop for the GIL, so a fast crawl's requests move to another process. Requests to a host
    with a delay stay on threads: they are few, and must be sent at the time that the throttle has recorded.
    """

    def __init__(self, cluster: Cluster | None) -> None:
        self._remote = cluster and cluster.executor(waits=True)
        self._threads = Threads()
        self._process: Executor | None = None
        self._started: Future[int] = Future()
        self._unpaced = 0  # requests

    def fetch(self, request: Request, paced: bool) -> Future[Response]:
        """The future fails with BrokenExecutor if the process that had the request is lost."""
        if self._remote or paced or not self._process_is_ready():
            return (self._remote or self._threads).submit(http.fetch, request)
        assert self._process
        future = self._process.submit(http.fetch, request)
        future.add_done_callback(self._note_loss)
        return future

    def close(self) -> None:
        self._threads.shutdown()
        if self._process:
            self._process.shutdown(wait=False)
        http.close()

    def _process_is_ready(self) -> bool:
        self._unpaced += 1
        if self._unpaced == PROCESS_AFTER:
            if self._process:
                self._process.shutdown(wait=False)
            self._process = processes.ProcessPool(1, waits=True)
            self._started = self._process.submit(os.getpid)
        return self._unpaced >= PROCESS_AFTER and self._started.done() and not self._started.exception()

    def _note_loss(self, future: Future[Response]) -> None:
        """If the process has died, use threads again until PROCESS_AFTER more requests start a new one."""
        if future.exception():
            self._unpaced = 0
