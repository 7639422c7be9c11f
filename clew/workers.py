"""Where reading and parsing run: a pool of processes behind `concurrent.futures`.

Invariant: one bad page costs one page. When a worker dies or hangs the pool is rebuilt, and the pages that were
in it are tried again one at a time. Only a page that fails alone has failed.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from clew.errors import ClewError
from clew.model import Failure, Outcome, Response

log = logging.getLogger("clew")

BATCH = 48  # pages handed to a worker at once
HANG_SECONDS = 60.0
_FROM_THE_TERMINAL = [getattr(signal, name) for name in ("SIGINT", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@dataclass(slots=True)
class Job:
    url: str
    task: Any
    owner: Any = None
    outcome: Outcome | None = None


class Workers:
    def __init__(self, count: int, work: Callable[[list[Any]], list[Outcome]], wake: Callable[[], None]) -> None:
        """`wake` is called, from another thread, whenever `collect` may have something new."""
        self.count = count
        self._work = work
        self._wake = wake
        self._pool: ProcessPoolExecutor | None = None
        self._started: Future[None] | None = None
        self._waiting: deque[Job] = deque()
        self._suspects: deque[Job] = deque()
        self._running: dict[Future[list[Outcome]], list[Job]] = {}  # oldest first
        self._alone = False  # the one running job is a suspect
        self._oldest_since = 0.0
        self._failed_starts = 0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._suspects) + sum(map(len, self._running.values()))

    @property
    def wants_feeding(self) -> bool:
        """Whether a worker is idle although a job is waiting, so that `collect` is due."""
        return bool(self._waiting) and not self._alone and len(self._running) < self.count

    def submit(self, job: Job, first: bool = False) -> None:
        (self._waiting.appendleft if first else self._waiting.append)(job)

    def collect(self) -> list[Job]:
        """Return the jobs that have finished, each with its outcome, and keep the workers fed. Never waits."""
        finished: list[Job] = []
        try:
            for future in [future for future in self._running if future.done()]:
                outcomes = future.result()
                if future is next(iter(self._running)):
                    self._oldest_since = time.monotonic()
                for job, outcome in zip(self._running.pop(future), outcomes, strict=True):
                    job.outcome = outcome
                    finished.append(job)
            if self._running and time.monotonic() - self._oldest_since > HANG_SECONDS:
                finished += self._recover(f"reading it took more than {HANG_SECONDS:g} s")
            self._feed()
        except BrokenExecutor:
            finished += self._recover("reading it crashed a worker")
            self._wake()
        return finished

    def start(self) -> ProcessPoolExecutor:
        """Start the processes, which takes long enough to be worth doing early."""
        if self._pool is None:
            with _quiet_children(), _quiet_tracker():
                self._pool = ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _settle_in)
            with _quiet_children():
                for _ in range(self.count):
                    self._started = self._pool.submit(_warm_up)
        return self._pool

    def close(self) -> None:
        """Workers hold nothing that is not lost anyway, so they are simply killed."""
        if self._pool:
            # A worker may die with a message half sent or half read. The pool would wait for the rest for ever,
            # unless this process lets go of the workers' ends of the pipes too.
            inside: Any = self._pool
            inside._result_queue._writer.close()
            if sys.version_info < (3, 11, 5):  # later ones close this end themselves
                inside._call_queue._reader.close()
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _feed(self) -> None:
        if not self._running:
            self._oldest_since = time.monotonic()
            self._alone = bool(self._suspects)
            if self._alone:
                self._send(self._suspects, 1)
        while self._waiting and not self._alone:
            # Each worker gets whatever is waiting at once, and a second batch in reserve only if that is full.
            busy = len(self._running)
            if busy >= 2 * self.count or (busy >= self.count and len(self._waiting) < BATCH):
                break
            self._send(self._waiting, min(BATCH, len(self._waiting)))

    def _send(self, source: deque[Job], size: int) -> None:
        jobs = [source[at] for at in range(size)]
        with _quiet_children():
            future = self.start().submit(self._work, [job.task for job in jobs])
        for _ in jobs:
            source.popleft()
        self._running[future] = jobs
        future.add_done_callback(lambda _: self._wake())

    def _recover(self, reason: str) -> list[Job]:
        jobs = [job for batch in self._running.values() for job in batch]
        had_started = self._started and self._started.done() and not self._started.exception()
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


@contextmanager
def _quiet_children() -> Iterator[None]:
    """A process inherits blocked signals, so Ctrl-C cannot reach a worker even while it starts."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_THE_TERMINAL)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _quiet_tracker() -> Iterator[None]:
    """The first pool starts a helper that frees its semaphores after a kill, and need not print a warning then."""
    before = os.environ.get("PYTHONWARNINGS")
    os.environ["PYTHONWARNINGS"] = f"{before or ''},ignore:resource_tracker".lstrip(",")
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONWARNINGS"]
        else:
            os.environ["PYTHONWARNINGS"] = before


def _settle_in() -> None:
    for number in _FROM_THE_TERMINAL:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _warm_up() -> None:
    import clew.parsing.fingerprint  # noqa: F401
