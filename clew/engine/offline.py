"""Reading an archive in exact breadth-first order.

Invariant: an entry is judged when it reaches the head of the queue, from earlier outcomes alone. Reading ahead is
only a cache: it changes nothing in the pipeline, so workers, batches and kills cannot change the result.
"""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

from clew.archives.archive import Archive
from clew.engine.pipeline import Pipeline
from clew.errors import ClewError, Stalled
from clew.models import Entry, Fate, Outcome, Response
from clew.workers.cluster import Cluster
from clew.workers.pool import BATCH_PAGES, POLL_SECONDS, Job, Workers
from clew.workers.tasks import Reader


class _Paused(Exception):
    """The crawl was paused while it waited for a worker."""


class ArchiveDriver:
    """Claims entries in order, and has workers read and parse their records ahead of their turns."""

    def __init__(self, pipeline: Pipeline, archive: Archive, reader: Reader, cluster: Cluster | None = None) -> None:
        self._pipeline = pipeline
        self._archive = archive
        self._woken = threading.Event()
        self._workers = Workers(pipeline.settings.worker_count, cluster, reader, self._woken.set)
        self._ahead: deque[tuple[Entry, Job | None]] = deque()

    def run(self, tick: Callable[[], bool]) -> None:
        self._tick = tick
        with closing(self._workers), suppress(_Paused):
            self._crawl()

    def _crawl(self) -> None:
        pipeline, frontier = self._pipeline, self._pipeline.frontier
        if frontier.counts[Fate.QUEUED] and pipeline.pages_left > 0:
            self._workers.start()
        while pipeline.pages_left > 0 and self._tick():
            if len(self._ahead) % BATCH_PAGES == 0:  # in batches, since each query of the queue flushes deferred writes
                self._read_ahead()
            if not self._ahead:
                if pipeline.refill():
                    continue
                return
            entry, job = self._ahead.popleft()
            if frontier.claimed.get(entry.id) is not entry:  # a redirect brought its page meanwhile
                continue
            if pipeline.pages_left_on(entry.host) <= 0:
                frontier.park(entry)
            elif verdict := pipeline.judge.verdict(entry):
                pipeline.process(entry, verdict)
            else:
                outcome = self._wait_for(job or self._read(entry, first=True))
                while url := pipeline.judge.next_probe(entry, outcome):
                    outcome.answers[url] = self._probe(url)
                pipeline.process(entry, outcome)

    def _wait_for(self, job: Job) -> Outcome:
        while True:
            if job.outcome is None or self._woken.is_set():
                self._woken.clear()
                self._collect()
            if job.outcome:
                return job.outcome
            if not (self._woken.wait(POLL_SECONDS) or self._tick()):
                raise _Paused

    def _probe(self, url: str) -> Outcome:
        if not (key := self._archive.locate(url)):
            return Outcome(Response(url))
        self._workers.submit(job := Job(url, (self._archive.place(key), url)), first=True)
        return self._wait_for(job)

    def _collect(self) -> None:
        try:
            self._workers.collect()
        except ClewError as error:  # the archive has gone, between two results
            raise Stalled(str(error)) from error

    def _read_ahead(self) -> None:
        pipeline = self._pipeline
        # Enough that the workers are still busy when a checkpoint ends.
        wanted = min(BATCH_PAGES * (8 * self._workers.count + 8), pipeline.pages_left + BATCH_PAGES)
        if len(self._ahead) > wanted - BATCH_PAGES or not pipeline.frontier.ready:
            return
        while len(self._ahead) < wanted and (entry := pipeline.frontier.claim()):
            # Most refused URLs have a query string, so only those are worth judging early to save a read.
            is_refused = "?" in entry.url and pipeline.judge.verdict(entry)
            is_wanted = not is_refused and pipeline.pages_left_on(entry.host) > 0
            self._ahead.append((entry, self._read(entry) if is_wanted else None))
        self._woken.set()

    def _read(self, entry: Entry, first: bool = False) -> Job:
        job = Job(entry.url, (self._archive.place(entry.key), entry.url))
        self._workers.submit(job, first)
        return job
