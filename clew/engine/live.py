"""Crawling the live web: which entries go out, and in what order their results come back.

Entries are judged when they are about to be sent, and no more are in flight than a limit, or an unproven family,
has room for. So a page limit is never overshot, and concurrency buys a trap no extra requests.

In breadth-first order a redirect's target takes its source's place. A redirect to a host whose page limit is used up
by later requests is still followed, and the last of those requests goes back to the queue.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice, takewhile

from clew.downloader.downloader import Downloader
from clew.downloader.slots import HostSlot
from clew.downloader.tasks import Task
from clew.engine.apps import Apps
from clew.engine.checking import LinkChecks
from clew.engine.drivers import TICK
from clew.engine.pipeline import Pipeline
from clew.engine.soft404 import Probe
from clew.models import SEED, UNLINKED, Discovery, Entry, Outcome, Page, Purpose, Response, Verdict
from clew.parsing.sitemaps import is_sitemap, may_be_unread_sitemap
from clew.rules import Asset
from clew.signing import signs_out
from clew.urls import Address, split
from clew.workers.cluster import Cluster
from clew.workers.fetchers import Fetchers
from clew.workers.pool import BATCH, Job, workers_for
from clew.workers.tasks import Reader

ORDERED_AHEAD = 1024  # how far past the head of the queue a breadth-first crawl may fetch
MAX_BACKLOG_BYTES = 64_000_000  # of bodies waiting to be parsed
GRACE = 5.0  # seconds that a pause waits for requests in flight


class LiveDriver:
    """Claims entries as the downloader has room for them, and sees each through fetching and parsing."""

    def __init__(self, pipeline: Pipeline, reader: Reader, cluster: Cluster | None = None) -> None:
        self._pipeline = pipeline
        self._frontier = pipeline.frontier
        self._ordered = not pipeline.frontier.by_host
        self._woken = threading.Event()
        self._fetchers = Fetchers(cluster)
        self._downloader = Downloader(pipeline.settings, pipeline.store, pipeline.hosts, self, self._fetchers.fetch)
        self._workers = workers_for(pipeline.settings.worker_count, cluster, reader, self.wake)
        self._apps = Apps(pipeline, self._downloader, self.wake, cluster)
        self._checks = LinkChecks(pipeline)
        self._probes: dict[Task, Probe] = {}  # under way
        self._backlog = 0  # bytes
        self._tasks: dict[int, Task] = {}  # claimed from the frontier and not yet handed on, by their entries' ids
        self._pages = 0  # how many of those are for pages
        self._line: deque[Task] = deque()  # in breadth-first order, every task; otherwise, those that are done
        self._reserved: Counter[str] = Counter()  # tasks, by the host or family whose room they take up
        self._awaiting_room: dict[str, set[str]] = {}  # the hosts that wait for some of that room
        self._awaiting_pages: dict[str, None] = {}  # the hosts that wait for room under the page limit
        self._pages_closed = False
        self._stop_at: float | None = None

    def results(self) -> Iterator[tuple[Entry, Outcome | Verdict] | None]:
        downloader = self._downloader
        self._workers.start()
        while True:
            self._woken.clear()
            downloader.receive()
            self._collect()
            self._prefetch()
            for _ in range(BATCH):  # then the network gets a turn
                if not self._has_result():
                    break
                if not self._ask_about(self._line[0]):
                    yield from self._hand_on(self._line.popleft())

            wake_at = time.monotonic() + TICK
            if self._stop_at is not None:
                if self._is_idle() or time.monotonic() > self._stop_at:
                    return
            elif not self._is_backed_up():
                self._draw()
                downloader.dispatch()
                wake_at = min(wake_at, downloader.next_event)
                if self._is_dry():
                    if not (self._pipeline.refill() or self._try_again() or self._probe(self._checks.first_probes())):
                        return
                    continue
                if self._is_idle():
                    downloader.check_progress()
            if not self._has_result() and not self._workers.wants_feeding:
                self._woken.wait(max(wake_at - time.monotonic(), 0))
            yield None

    def waiting_for(self) -> str | None:
        return self._downloader.waiting_for()

    def wind_down(self) -> None:
        self._stop_at = self._stop_at or time.monotonic() + GRACE

    def close(self) -> None:
        self._apps.close()
        self._downloader.close()
        self._fetchers.close()
        self._workers.close()

    def next_task(self, slot: HostSlot) -> bool:
        if self._apps.is_crowded(slot.host):
            return False
        if not slot.tasks and not self._ordered:
            if not self._has_page_room():
                self._awaiting_pages[slot.host] = None
            elif task := self._claim(slot.host):
                slot.tasks.append(task)
        return bool(slot.tasks) and (slot.tasks[0].judged or self._judge(slot.tasks[0]))

    def answered(self, task: Task, answer: Response | Verdict) -> None:
        if isinstance(answer, Response) and task.purpose == Purpose.PAGE and task.entry and task.entry.level == SEED:
            self._seed_answered(task, answer)
        else:
            self._answered(task, answer)

    def found_sitemap(self, url: str) -> None:
        if not self._pipeline.settings.no_sitemaps:
            self._pipeline.admission.sitemap(url, Discovery(UNLINKED, None))

    def is_in_scope(self, address: Address) -> bool:
        return self._pipeline.policy.scope.match(address)

    def is_denied(self, address: Address) -> bool:
        return self._pipeline.policy.deny.match(address)

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def _try_again(self) -> bool:
        """Queue the failures that may have passed, for their last try. False if there are none."""
        pipeline = self._pipeline
        if not pipeline.totals.pages:  # the seeds have only just failed
            return False
        ids = self._downloader.last_tries(
            lambda host, purpose: purpose < Purpose.PAGE or min(pipeline.pages_left, pipeline.pages_left_on(host)) > 0
        )
        self._frontier.requeue(ids)
        return bool(ids)

    def _seed_answered(self, task: Task, answer: Response) -> None:
        """A seed may be a sitemap or a feed, and one that is gzipped or very large is not downloaded as a page."""
        if answer.ok and is_sitemap(answer.body or b""):
            self._parse(task, answer, Purpose.SITEMAP)
        elif not task.unread and may_be_unread_sitemap(answer):
            task.unread, task.tries = answer, 0
            self._downloader.add(task, first=True)
        else:
            self._answered(task, task.unread or answer)

    def _answered(self, task: Task, answer: Response | Verdict) -> None:
        if isinstance(answer, Verdict):
            self._finish(task, answer)
        elif answer.ok and task.purpose != Purpose.CHECK and answer.body is None:  # it was seen to hold no text
            self._finish(task, Outcome(answer, Page()))
        elif answer.ok and answer.body is not None:
            self._parse(task, answer)
        elif answer.status == 404 and not answer.failure:
            if outcome := self._apps.not_found(task, Outcome(answer)):
                self._finish(task, outcome)
        else:
            cookies = bool(answer.location and self._downloader.cookies.header(answer.location))
            self._finish(task, Outcome(answer, with_cookies=cookies))

    def _parse(self, task: Task, response: Response, purpose: int | None = None) -> None:
        self._backlog += len(response.body or b"")
        self._workers.submit(Job(response.url, (response, purpose or task.purpose), task))

    def _collect(self) -> None:
        """Move pages on between the parsers and the browser."""
        for task, result in self._apps.arrivals():
            if isinstance(result, Response):
                self._parse(task, result)
            else:
                self._finish(task, result)
        for job in self._workers.collect():
            assert job.outcome
            self._backlog -= len(job.task[0].body or b"")
            if outcome := self._apps.parsed(job.owner, job.task[0], job.outcome):
                self._finish(job.owner, outcome)
        if self._stop_at is None:
            for task, outcome in self._apps.dispatch():
                self._finish(task, outcome)

    def _prefetch(self) -> None:
        done = takewhile(lambda task: task.done, islice(self._line, BATCH))
        if outcomes := [task.result for task in done if task.entry and isinstance(task.result, Outcome)]:
            self._pipeline.prefetch(outcomes)

    def _is_idle(self) -> bool:
        return not (self._downloader.active or len(self._workers) or self._apps.active or self._has_result())

    def _is_dry(self) -> bool:
        waiting = self._tasks or self._probes or self._frontier.ready or self._downloader.active
        return not waiting and self._downloader.next_event == float("inf")

    def _is_backed_up(self) -> bool:
        """Whether parsing or the pipeline has fallen so far behind that more answers would only fill memory."""
        waiting = len(self._workers) + (0 if self._ordered else len(self._line))
        return self._backlog > MAX_BACKLOG_BYTES or waiting > 8 * BATCH * self._workers.count

    def _has_page_room(self) -> bool:
        return self._pages_closed or self._pages < self._pipeline.pages_left

    def _has_result(self) -> bool:
        return bool(self._line) and self._line[0].done

    def _claim(self, queue: str) -> Task | None:
        while entry := self._frontier.claim(queue):
            if entry.id not in self._tasks:  # else a redirect has brought its turn forward
                return self._task(entry)
        return None

    def _task(self, entry: Entry) -> Task:
        task = self._tasks[entry.id] = Task(split(entry.url), entry, purpose=self._frontier.purpose(entry))
        self._pages += task.purpose == Purpose.PAGE
        if task.purpose == Purpose.CHECK:
            task.check_reads = self._checks.body_for(entry, task.address)
        return task

    def _probe(self, probes: list[Probe]) -> bool:
        """Send these. False if there are none."""
        for probe in probes:
            task = Task(split(probe.urls[-1]), purpose=probe.place.purpose, check_reads="html", judged=True)
            self._probes[task] = probe
            self._downloader.add(task)
        return bool(probes)

    def _draw(self) -> None:
        """Let the downloader know what the frontier has for it."""
        frontier = self._frontier
        if not (self._pages_closed or self._tasks or self._pipeline.pages_left > 0):
            self._pages_closed = True
            frontier.close_to_pages()
        if self._ordered:
            while frontier.ready and len(self._tasks) < ORDERED_AHEAD and self._has_page_room():
                if task := self._claim(""):
                    self._line.append(task)
                    self._downloader.add(task)
        elif self._has_page_room():
            frontier.ready.update(self._awaiting_pages)
            self._awaiting_pages.clear()
            while frontier.ready and not self._downloader.is_full:
                self._downloader.offer(frontier.ready.popitem(last=False)[0])

    def _judge(self, task: Task) -> bool:
        """Put a task to the limits and the trap evidence, which may finish it. False while it waits for room."""
        entry = task.entry
        assert entry
        if self._frontier.purpose(entry) != task.purpose:
            self._finish(task, None)
        elif task.purpose == Purpose.PAGE:
            left = self._pipeline.pages_left_on(entry.host)
            if left <= 0:
                self._finish(task, None)
            elif not self._reserve_room(task, entry, left):
                return False
            elif verdict := self._pipeline.judge.check(entry):
                self._finish(task, verdict)
            elif doubt := self._pipeline.judge.doubt(entry):
                task.html_only = doubt.rule == Asset.name
                task.anonymous = signs_out(task.address)
        task.judged = True
        return True

    def _reserve_room(self, task: Task, entry: Entry, left_on_host: float) -> bool:
        limits = [(entry.host, left_on_host)] if left_on_host < float("inf") else []
        limits += self._pipeline.judge.room(entry)
        # Nothing behind the head of a breadth-first line gives its room back before the head has gone.
        if not (self._ordered and self._line[0] is task):
            for name, room in limits:
                if self._reserved[name] >= room:
                    self._awaiting_room.setdefault(name, set()).add(entry.host)
                    return False
        for name, _ in limits:
            task.limits.append(name)
            self._reserved[name] += 1
        return True

    def _ask_about(self, task: Task) -> bool:
        """Send the judge's next question about the result at the head of the line, if it has one."""
        if not (task.entry and task.purpose == Purpose.PAGE and isinstance(task.result, Outcome)):
            return False
        if not (url := self._pipeline.judge.question(task.entry, task.result)):
            return False
        task.done = False
        if not self._ordered:
            self._line.popleft()
        question = Task(split(url), purpose=Purpose.PAGE, judged=True, about=task, anonymous=task.anonymous)
        self._downloader.add(question, first=True)
        return True

    def _finish(self, task: Task, result: Outcome | Verdict | None) -> None:
        if probe := self._probes.pop(task, None):
            self._probe(self._checks.soft_404s.answered(probe, result))
            return
        if about := task.about:
            assert isinstance(about.result, Outcome)
            url = task.address.url
            about.result.answers[url] = result if isinstance(result, Outcome) else Outcome(Response(url))
            about.done = task.done = True
            if not self._ordered:
                self._line.appendleft(about)
            return
        if isinstance(result, Outcome):
            result.reused = task.reused
            if task.revalidated:
                result.notes = (result.notes or {}) | {"revalidated": True}
        task.done, task.result, task.earlier = True, result, None
        if not self._ordered:
            self._line.append(task)

    def _hand_on(self, task: Task) -> Iterator[tuple[Entry, Outcome | Verdict]]:
        entry, result, frontier = task.entry, task.result, self._frontier
        assert entry
        del self._tasks[entry.id]
        self._pages -= task.purpose == Purpose.PAGE
        for name in task.limits:
            self._reserved[name] -= 1
            if not self._reserved[name]:
                del self._reserved[name]
            for host in self._awaiting_room.pop(name, ()):
                self._downloader.offer(host)

        if frontier.purpose(entry) != task.purpose:  # a link made it a page while it was only being checked
            frontier.give_back(entry)
            frontier.requeue([entry.id])
        elif result is None or (task.purpose == Purpose.PAGE and self._pipeline.pages_left_on(entry.host) <= 0):
            frontier.park(entry)
        elif self._is_overtaken(entry, result):
            self._hurry(entry)
        else:
            yield entry, result

        while frontier.urgent:
            self._hurry(frontier.urgent.popleft())
        if self._ordered and self._awaiting_room and self._line and not self._line[0].judged:
            self._downloader.offer(self._line[0].address.host)

    def _is_overtaken(self, entry: Entry, result: Outcome | Verdict) -> bool:
        """Whether a family has opened again, or a page has vouched for the entry, since it was refused."""
        return bool(isinstance(result, Verdict) and result.family and not self._pipeline.judge.would_refuse(entry))

    def _hurry(self, entry: Entry) -> None:
        """Make an entry the next in line, however far it has come."""
        if task := self._tasks.get(entry.id):
            if self._ordered:
                self._line.remove(task)
        else:
            task = self._task(entry)
        if self._ordered:
            self._line.appendleft(task)
        if not task.judged:
            self._downloader.add(task, first=True)
