"""Crawling the live web: which entries go out, and in what order their results come back.

Entries are judged when they are about to be sent, and no more are in flight than a limit, or an unproven family,
has room for. So a page limit is never overshot, and concurrency buys a trap no extra requests.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterator

from clew.errors import Stalled
from clew.feeds import TICK
from clew.feeds.lanes import Lane, Task
from clew.feeds.outages import PATIENCE
from clew.feeds.traffic import Traffic
from clew.ledger import Ledger
from clew.model import Entry, Outcome, Purpose, Response, Verdict
from clew.tasks import Reader
from clew.urls import split
from clew.workers import BATCH, Job, Workers

ORDERED_AHEAD = 1024  # how far past the head of the queue a breadth-first crawl may fetch
MAX_BACKLOG_BYTES = 64_000_000  # of bodies waiting to be parsed
GRACE = 5.0  # seconds that a pause waits for requests in flight


class LiveFeed:
    def __init__(self, ledger: Ledger, reader: Reader) -> None:
        self._ledger = ledger
        self._frontier = ledger.frontier
        self._ordered = not ledger.frontier.by_host
        self._woken = threading.Event()
        self._traffic = Traffic(ledger, self, self._wake)
        self._workers = Workers(ledger.settings.worker_count, reader, self._wake)
        self._backlog = 0  # bytes
        self._tasks = 0  # taken from the frontier, and not yet handed on
        self._line: deque[Task] = deque()  # in breadth-first order, every task; otherwise, those that are done
        self._claims: Counter[str] = Counter()
        self._cramped: set[Lane] = set()  # waiting for room in a family
        self._hungry: dict[str, None] = {}  # hosts waiting for room under the page limit
        self._pages_closed = False
        self._stop_at = float("inf")

    def results(self) -> Iterator[tuple[Entry, Outcome | Verdict] | None]:
        traffic = self._traffic
        while True:
            self._woken.clear()
            traffic.receive()
            for job in self._workers.collect():
                self._backlog -= len(job.task[0].body or b"")
                self._finish(job.owner, job.outcome)
            for _ in range(BATCH):  # then the network gets a turn
                if not self._has_result():
                    break
                yield from self._hand_on(self._line.popleft())

            now = wake_at = time.monotonic()
            idle = not (traffic.courier.active or len(self._workers) or self._has_result())
            if self._stop_at < float("inf"):
                if idle or now > self._stop_at:
                    return
                wake_at += TICK
            else:
                self._draw()
                backed_up = self._backlog > MAX_BACKLOG_BYTES or len(self._workers) > 4 * BATCH * self._workers.count
                if not backed_up:
                    traffic.dispatch()
                if (
                    not self._tasks
                    and not self._frontier.lanes
                    and traffic.next_event == float("inf")
                    and idle
                    and not traffic.courier.active
                ):
                    if not self._ledger.refill():
                        return
                    continue
                if idle and traffic.outages.hopeless() and traffic.only_waiting:
                    raise Stalled(
                        f"{', '.join(sorted(traffic.outages.open)[:3])} has not answered for {PATIENCE / 60:g} minutes: run the same "
                        "command when it, or the network, is back, or add --deny HOST to go on without it."
                    )
                wake_at = now + TICK if backed_up else min(now + TICK, traffic.next_event)
            if not self._has_result() and not self._workers.wants_feeding:
                self._woken.wait(max(wake_at - time.monotonic(), 0))
            yield None

    def wind_down(self) -> None:
        self._stop_at = min(self._stop_at, time.monotonic() + GRACE)

    def close(self) -> None:
        self._traffic.close()
        self._workers.close()

    def next_task(self, lane: Lane) -> bool:
        if not lane.tasks and not self._ordered:
            if self._tasks >= self._page_room():
                self._hungry[lane.host] = None
            elif entry := self._frontier.take(lane.host):
                lane.tasks.append(self._task(entry))
        if not lane.tasks:
            return False
        task = lane.tasks[0]
        assert task.entry
        task.purpose = self._frontier.purpose(task.entry)
        if task.purpose == Purpose.PAGE and not task.judged:
            if not self._make_room(task, task.entry):
                self._cramped.add(lane)
                return False
            task.judged = True
            learning = self._ledger.learning
            if self._ledger.pages_left_on(lane.host) <= 0:
                task.parked = True
                self._finish(task, None)
            elif verdict := learning and learning.judge(task.entry):
                self._finish(task, verdict)
        return True

    def answered(self, task: Task, answer: Response | Verdict) -> None:
        if isinstance(answer, Verdict):
            self._finish(task, answer)
        elif answer.ok and task.purpose != Purpose.CHECK:
            self._backlog += len(answer.body or b"")
            self._workers.submit(Job(answer.url, (answer, task.purpose), task))
        else:
            cookies = bool(answer.location and self._traffic.courier.cookies.header(answer.location))
            self._finish(task, Outcome(answer, with_cookies=cookies))

    def _wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def _page_room(self) -> float:
        return float("inf") if self._pages_closed else self._ledger.pages_left

    def _task(self, entry: Entry) -> Task:
        self._tasks += 1
        return Task(split(entry.url), entry)

    def _draw(self) -> None:
        """Let the lanes know what the frontier has for them."""
        frontier, lanes = self._frontier, self._traffic.lanes
        if self._ledger.pages_left <= 0 and not self._pages_closed and not self._tasks:
            self._pages_closed = True
            frontier.close_to_pages()
        if self._ordered:
            room = min(self._page_room(), ORDERED_AHEAD)
            while self._tasks < room and frontier.lanes and (entry := frontier.take()):
                self._line.append(self._task(entry))
                self._traffic.add(self._line[-1])
            return
        if self._tasks < self._page_room():
            frontier.lanes.update(self._hungry)
            self._hungry.clear()
            while frontier.lanes and not lanes.full:
                lanes.book(lanes[frontier.lanes.popitem(last=False)[0]], at_once=True)

    def _make_room(self, task: Task, entry: Entry) -> bool:
        learning = self._ledger.learning
        limits: list[tuple[str, float]] = [(entry.host, max(self._ledger.pages_left_on(entry.host), 1))]
        if learning:
            limits += learning.room(entry)
        holds_up_all = self._ordered and self._line[0] is task
        if not holds_up_all and any(self._claims[name] >= room for name, room in limits):
            return False
        task.claims = [name for name, _ in limits]
        self._claims.update(task.claims)
        return True

    def _finish(self, task: Task, result: Outcome | Verdict | None) -> None:
        task.result, task.earlier = result, None
        if not self._ordered:
            self._line.append(task)

    def _has_result(self) -> bool:
        return bool(self._line) and (self._line[0].result is not None or self._line[0].parked)

    def _hand_on(self, task: Task) -> Iterator[tuple[Entry, Outcome | Verdict]]:
        entry, result, frontier = task.entry, task.result, self._frontier
        assert entry
        self._tasks -= 1
        for name in task.claims:
            self._claims[name] -= 1
            if not self._claims[name]:
                del self._claims[name]
        if isinstance(result, Outcome):
            result.reused = task.reused
            if task.revalidated:
                result.notes = (result.notes or {}) | {"revalidated": True}

        if frontier.purpose(entry) != task.purpose:  # a link made it a page while it was only being checked
            frontier.release(entry)
            frontier.requeue([entry.id])
        elif result is None or (task.purpose == Purpose.PAGE and self._ledger.pages_left_on(entry.host) <= 0):
            frontier.park(entry)
        else:
            yield entry, result

        while frontier.urgent:
            follower = self._task(frontier.urgent.popleft())
            if self._ordered:
                self._line.appendleft(follower)
            self._traffic.add(follower, first=True)
        while self._cramped:
            self._traffic.lanes.book(self._cramped.pop(), at_once=True)
