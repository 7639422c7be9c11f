"""Where reading and parsing run: a pool of processes, or a cluster, behind `concurrent.futures`.

Invariant: one bad page costs one page. Workers also die for reasons of their own, so a lost batch is first sent again
as it was. After a second loss, or a hang, its pages are suspects and run one at a time. Only a page that fails alone
has failed.
"""

import gc
import logging
import math
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass
from typing import Any

import psutil

from clew.errors import ClewError
from clew.models import Failure, Outcome, Response
from clew.system.clocks import WorkClock
from clew.system.memory import GC_THRESHOLDS
from clew.workers import processes
from clew.workers.cluster import Cluster
from clew.workers.remote import Hung

log = logging.getLogger("clew")

BATCH_PAGES = 48  # handed to a worker at once
POLL_SECONDS = 0.1  # the longest wait between two calls of `collect`
HANG_SECONDS = 60.0  # on a WorkClock
NICENESS = 10
MAX_FAILED_STARTS = 3


@dataclass(slots=True)
class Job:
    """One page to be read, and then its outcome."""

    url: str
    task: Any
    owner: Any = None
    outcome: Outcome | None = None
    was_lost: bool = False  # a worker has died or hung with it


class Workers:
    """Runs jobs in batches: on the cluster if there is one, and otherwise on `count` processes."""

    def __init__(
        self, count: int, cluster: Cluster | None, work: Callable[[list[Any]], list[Outcome]], wake: Callable[[], None]
    ) -> None:
        """`wake` is called, from another thread, whenever `collect` may have something new."""
        self._count, self._cluster, self._work, self._wake = count, cluster, work, wake
        self._reserve = 2 if cluster else 8  # batches for each worker, so that none runs dry during a checkpoint
        self._pool: processes.ProcessPool | None = None
        self._started: list[Future[int]] = []  # a first call to each of the pool's processes
        self._failed_starts = 0
        self._waiting: deque[Job] = deque()
        self._suspects: deque[Job] = deque()
        self._running: dict[Future[list[Outcome]], list[Job]] = {}  # oldest first
        self._alone = False  # the one running job is a suspect
        self._oldest = self._new_clock()  # how long the oldest batch has had

    def __len__(self) -> int:
        return len(self._waiting) + len(self._suspects) + sum(map(len, self._running.values()))

    @property
    def count(self) -> int:
        """How many batches can run at once."""
        return max(self._cluster.threads, 1) if self._cluster else self._count

    def submit(self, job: Job, first: bool = False) -> None:
        (self._waiting.appendleft if first else self._waiting.append)(job)

    def collect(self) -> list[Job]:
        """Return the jobs that have finished, each with its outcome, and keep the workers fed. Never waits."""
        finished: list[Job] = []
        for future in [future for future in self._running if future.done()]:
            if isinstance(loss := future.exception(), BrokenExecutor):
                return finished + self._recover(future, hung=isinstance(loss, Hung))
            if future is next(iter(self._running)):
                self._oldest = self._new_clock()
            for outcome, job in zip(future.result(), self._running.pop(future), strict=True):
                job.outcome = outcome
                finished.append(job)
        if self._pool and self._running and self._oldest.read() > HANG_SECONDS:  # a cluster's workers time themselves
            return finished + self._recover(next(iter(self._running)), hung=True)
        self._feed()
        return finished

    def start(self) -> Executor:
        """Start the processes, which takes long enough to be worth doing early."""
        if self._cluster:
            return self._cluster.executor(limit=HANG_SECONDS)
        if self._pool is None:
            self._pool = processes.ProcessPool(self.count, _prepare)
            self._started = [self._pool.submit(os.getpid) for _ in range(self.count)]
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _new_clock(self) -> WorkClock:
        return WorkClock(lambda: map(psutil.Process, self._pool.pids if self._pool else ()))

    def _feed(self) -> None:
        if not self._running:
            self._oldest, self._alone = self._new_clock(), bool(self._suspects)
            if self._alone:
                self._send([self._suspects.popleft()])
        while self._waiting and not (self._alone or self._suspects):
            # Idle workers share whatever is waiting at once. Only full batches are held in reserve.
            busy = len(self._running)
            if busy >= self._reserve * self.count or (busy >= self.count and len(self._waiting) < BATCH_PAGES):
                break
            share = math.ceil(len(self._waiting) / max(self.count - busy, 1))
            self._send([self._waiting.popleft() for _ in range(min(BATCH_PAGES, share))])

    def _send(self, jobs: list[Job]) -> None:
        future = self.start().submit(self._work, [job.task for job in jobs])
        self._running[future] = jobs
        future.add_done_callback(lambda _: self._wake())

    def _recover(self, lost: Future[list[Outcome]], hung: bool) -> list[Job]:
        """Queue a lost batch again, or fail its page if that ran alone. A pool is replaced, with all its batches."""
        batches = [lost] if self._cluster else list(self._running)
        jobs = [job for batch in batches for job in self._running.pop(batch)]
        had_started = self._cluster or self._replace_pool()
        self._wake()
        if self._alone and had_started:
            reason = f"reading it took more than {HANG_SECONDS:g} s" if hung else "reading it crashed a worker"
            jobs[0].outcome = Outcome(Response(jobs[0].url, failure=Failure("crash", reason)))
            return jobs
        log.info("a worker died or hung; trying its %d pages again", len(jobs))
        for job in reversed(jobs):
            (self._suspects if hung or job.was_lost else self._waiting).appendleft(job)
            job.was_lost = True
        return []

    def _replace_pool(self) -> bool:
        """End the pool, so that the next batch starts another. Returns whether its processes had started."""
        starts = [future for future in self._started if future.done()]
        had_started = bool(starts) and not any(future.exception() for future in starts)
        self.close()
        self._failed_starts = 0 if had_started else self._failed_starts + 1
        if self._failed_starts >= MAX_FAILED_STARTS:
            raise ClewError(
                "The worker processes could not start: if a script of yours runs the crawl, "
                'put the call under `if __name__ == "__main__":`.'
            )
        return had_started


def _prepare() -> None:
    import clew.workers.tasks  # noqa: F401 (so that this is done before the first batch)

    if hasattr(os, "nice"):  # the loop cannot run in parallel, so it gets priority over the workers
        os.nice(NICENESS)
    gc.set_threshold(*GC_THRESHOLDS)
