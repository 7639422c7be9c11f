"""Where reading and parsing run: a pool of processes, or a cluster, behind `concurrent.futures`.

Invariant: one bad page costs one page. When a worker dies or hangs the pool is rebuilt, and the pages that were
in it are tried again one at a time. Only a page that fails alone has failed.
"""

import gc
import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass
from typing import Any

import psutil

from clew.errors import ClewError, WorkerLost
from clew.models import Failure, Outcome, Response
from clew.system.clocks import WorkClock
from clew.workers import processes
from clew.workers.cluster import Cluster, Hung

log = logging.getLogger("clew")

BATCH = 48  # pages handed to a worker at once
HANG_SECONDS = 60.0  # on a WorkClock
NICENESS = 10
GC_THRESHOLDS = (50_000, 20, 100)  # pages make no cycles, so frequent collections would only rescan the caches
_CRASHED = "reading it crashed a worker"


@dataclass(slots=True)
class Job:
    """One page to be read, and then its outcome."""

    url: str
    task: Any
    owner: Any = None
    outcome: Outcome | None = None
    losses: int = 0  # cluster workers that were lost while they ran it


class Workers:
    """Runs jobs in batches on a pool of processes."""

    _reserve = 8  # batches for each worker, so that none runs dry while the loop writes a checkpoint

    def __init__(self, count: int, work: Callable[[list[Any]], list[Outcome]], wake: Callable[[], None]) -> None:
        """`wake` is called, from another thread, whenever `collect` may have something new."""
        self._count = count
        self._work = work
        self._wake = wake
        self._pool: processes.ProcessPool | None = None
        self._started: list[Future[int]] = []
        self._waiting: deque[Job] = deque()
        self._suspects: deque[Job] = deque()
        self._running: dict[Future[list[Outcome]], list[Job]] = {}  # oldest first
        self._alone = False  # the one running job is a suspect
        self._oldest = WorkClock(self._processes)  # how long the oldest batch has had
        self._failed_starts = 0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._suspects) + sum(map(len, self._running.values()))

    @property
    def count(self) -> int:
        """How many batches can run at once."""
        return self._count

    def submit(self, job: Job, first: bool = False) -> None:
        (self._waiting.appendleft if first else self._waiting.append)(job)

    def collect(self) -> list[Job]:
        """Return the jobs that have finished, each with its outcome, and keep the workers fed. Never waits."""
        finished: list[Job] = []
        try:
            for future in [future for future in self._running if future.done()]:
                outcomes = future.result()
                if future is next(iter(self._running)):
                    self._oldest = WorkClock(self._processes)
                for job, outcome in zip(self._running.pop(future), outcomes, strict=True):
                    job.outcome = outcome
                    finished.append(job)
            if self._running and self._oldest.read() > HANG_SECONDS:
                finished += self._recover(_too_slow())
            self._feed()
        except BrokenExecutor:
            finished += self._recover(_CRASHED)
            self._wake()
        return finished

    def start(self) -> Executor:
        """Start the processes, which takes long enough to be worth doing early."""
        if self._pool is None:
            self._pool = processes.ProcessPool(self.count, _prepare)
            self._started = [self._pool.submit(os.getpid) for _ in range(self.count)]
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _processes(self) -> Iterator[psutil.Process]:
        return map(psutil.Process, self._pool.pids if self._pool else ())

    def _feed(self) -> None:
        if not self._running:
            self._oldest = WorkClock(self._processes)
            self._alone = bool(self._suspects)
            if self._alone:
                self._send(self._suspects, 1)
        while self._waiting and not self._alone:
            # Idle workers share whatever is waiting at once. Only full batches are held in reserve.
            busy = len(self._running)
            if busy >= self._reserve * self.count or (busy >= self.count and len(self._waiting) < BATCH):
                break
            share = -(-len(self._waiting) // max(self.count - busy, 1))
            self._send(self._waiting, min(BATCH, share))

    def _send(self, source: deque[Job], size: int) -> None:
        jobs = [source[at] for at in range(size)]
        future = self.start().submit(self._work, [job.task for job in jobs])
        for _ in jobs:
            source.popleft()
        self._running[future] = jobs
        future.add_done_callback(lambda _: self._wake())

    def _recover(self, reason: str) -> list[Job]:
        jobs = [job for batch in self._running.values() for job in batch]
        starts = [future for future in self._started if future.done()]
        had_started = bool(starts) and not any(future.exception() for future in starts)
        self._running.clear()
        self.close()
        self._failed_starts = 0 if had_started else self._failed_starts + 1
        if self._failed_starts >= 3:
            raise ClewError(
                "The worker processes could not start: if a script of yours runs the crawl, "
                'put the call under `if __name__ == "__main__":`.'
            )
        if self._alone and had_started and jobs:
            jobs[0].outcome = Outcome(Response(jobs[0].url, failure=Failure("crash", reason)))
            return jobs
        log.info("a worker died or hung; trying its %d pages one at a time", len(jobs))
        self._suspects.extendleft(reversed(jobs))
        return []


class ClusterWorkers(Workers):
    """On a cluster only the lost worker's pages are tried again, and the first time in batches as before.

    Workers there come and go for reasons of their own, so a single loss is not blamed on a page.
    """

    _reserve = 2

    def __init__(self, cluster: Cluster, work: Callable[[list[Any]], list[Outcome]], wake: Callable[[], None]) -> None:
        super().__init__(0, work, wake)
        self._cluster = cluster
        self._executor = cluster.executor(limit=HANG_SECONDS)

    @property
    def count(self) -> int:
        return max(self._cluster.threads, 1)

    def start(self) -> Executor:
        return self._executor

    def collect(self) -> list[Job]:
        finished: list[Job] = []
        for future in [future for future in self._running if future.done()]:
            jobs = self._running.pop(future)
            try:
                outcomes = future.result()
            except WorkerLost as loss:
                finished += self._take_back(jobs, hung=isinstance(loss, Hung))
                continue
            for job, outcome in zip(jobs, outcomes, strict=True):
                job.outcome = outcome
                finished.append(job)
        if not (self._suspects and self._running):  # a suspect waits until it can run alone
            self._feed()
        return finished

    def _take_back(self, jobs: list[Job], hung: bool) -> list[Job]:
        if self._alone:
            jobs[0].outcome = Outcome(
                Response(jobs[0].url, failure=Failure("crash", _too_slow() if hung else _CRASHED))
            )
            return jobs
        for job in reversed(jobs):
            job.losses += 1
            (self._suspects if hung or job.losses > 1 else self._waiting).appendleft(job)
        return []


def workers_for(
    count: int, cluster: Cluster | None, work: Callable[[list[Any]], list[Outcome]], wake: Callable[[], None]
) -> Workers:
    """The cluster's workers if there is a cluster, and otherwise `count` processes."""
    return ClusterWorkers(cluster, work, wake) if cluster else Workers(count, work, wake)


def _too_slow() -> str:
    return f"reading it took more than {HANG_SECONDS:g} s"


def _prepare() -> None:
    import clew.parsing.page  # noqa: F401

    if hasattr(os, "nice"):  # the loop cannot run in parallel, so it gets priority over the workers
        os.nice(NICENESS)
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)
