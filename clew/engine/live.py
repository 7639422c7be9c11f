"""Crawling the live web, with one coroutine for each URL: `LiveDriver._visit`.

Claimed URLs wait in lines. A URL's turn is the moment when it is judged and its outcome is processed.

Invariant: a URL is judged at its turn, from earlier outcomes alone. It may be fetched before that, but only if the page
limits and its families' credit cover it and all the URLs ahead of it. So a limit is never exceeded, concurrency gives
a trap no extra requests, and the speed of the network does not change a verdict.

In breadth-first order, all URLs share one line. Otherwise each host has its own, and if a host may get several
requests at a time, each of its URLs has its turn as soon as it has been parsed.
"""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from clew.engine.pipeline import Pipeline
from clew.engine.rechecks import check_unlinked, recheck
from clew.engine.soft404 import find_soft_404s
from clew.engine.web import Web
from clew.models import Entry, Outcome, Purpose, Verdict
from clew.system.coroutines import run_tasks
from clew.workers.cluster import Cluster
from clew.workers.pool import POLL_SECONDS
from clew.workers.tasks import Reader

MAX_BFS_LINE = 1024  # URLs in the one line of a breadth-first crawl
MAX_HOST_LINE = 4  # URLs in a host's line, for each request that it may have at a time
MAX_LINES = 5000  # hosts that are crawled side by side
PAUSE_WAIT_SECONDS = 5.0  # for requests in flight


@dataclass(slots=True, eq=False)
class Visit:
    """A URL that has been claimed from the frontier."""

    entry: Entry
    purpose: int  # as it was when the URL was claimed
    turn: asyncio.Event = field(default_factory=asyncio.Event)
    is_started: bool = False
    reserved: list[str] = field(default_factory=list)  # the host and the families whose allowance it reserves


@dataclass(slots=True)
class Line:
    """URLs in the order of their turns."""

    visits: deque[Visit] = field(default_factory=deque)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # held by the visit that is being judged


class LiveDriver:
    """Claims URLs into lines, starts each when there is room for it, and passes the turn along."""

    def __init__(self, pipeline: Pipeline, reader: Reader, cluster: Cluster | None = None) -> None:
        self._pipeline, self._reader, self._cluster = pipeline, reader, cluster
        self._frontier, self._judge, self._per_host = pipeline.frontier, pipeline.judge, pipeline.settings.per_host
        self._is_in_order = not self._frontier.by_host or self._per_host == 1
        self._visits: dict[int, Visit] = {}  # by the URL's id
        self._lines: defaultdict[str, Line] = defaultdict(Line)
        self._unstarted: defaultdict[str, deque[Visit]] = defaultdict(deque)  # by host
        self._fetching: Counter[str] = Counter()  # by host
        self._reserved: Counter[str] = Counter()  # by host or family
        self._pages = 0  # visits that are for pages
        self._is_dry = asyncio.Event()
        self._is_closed_to_pages = False

    def run(self, tick: Callable[..., bool]) -> None:
        run_tasks(lambda tasks: self._supervise(tasks, tick))

    async def _visit(self, visit: Visit, reads_ahead: bool) -> None:
        """Fetch a URL, early if `reads_ahead`. At its turn, judge it, make its probes and process its outcome."""
        entry, web, judge = visit.entry, self._web, self._judge
        result = await self._read_ahead(visit) if reads_ahead else None
        await visit.turn.wait()
        async with self._line_of(entry).lock:
            if self._frontier.purpose(entry) != visit.purpose:  # a link made it a page while it was only being checked
                self._frontier.give_back(entry)
                self._frontier.requeue([entry.id])
            elif visit.purpose == Purpose.PAGE and self._pipeline.pages_left_on(entry.host) <= 0:
                self._frontier.park(entry)
            elif visit.purpose == Purpose.PAGE and (verdict := judge.verdict(entry)):
                self._pipeline.process(entry, verdict)
            else:
                result = result or await web.read(entry, await web.fetch(entry))
                while (
                    visit.purpose == Purpose.PAGE
                    and isinstance(result, Outcome)
                    and (url := judge.next_probe(entry, result))
                ):
                    result.answers[url] = await web.probe(url)
                self._pipeline.process(entry, result)
        self._pass_turn(visit)

    async def _read_ahead(self, visit: Visit) -> Outcome | Verdict:
        host = visit.entry.host
        answer = await self._web.fetch(visit.entry)
        _release(self._fetching, host)
        self._start_next(host)
        return await self._web.read(visit.entry, answer)

    async def _supervise(self, tasks: asyncio.TaskGroup, tick: Callable[..., bool]) -> None:
        """Run the crawl, and between its steps let the loop checkpoint, pause it or find it stalled."""
        self._tasks, pipeline, stop_at = tasks, self._pipeline, None
        with closing(Web(pipeline, self._reader, self._cluster, tasks)) as self._web:
            crawl = tasks.create_task(self._crawl())
            while not crawl.done():
                processed = pipeline.processed
                await asyncio.wait([crawl], timeout=POLL_SECONDS)
                is_idle = self._web.is_idle and processed == pipeline.processed
                if pipeline.is_whole and not tick(self._web.downloader.holdup):
                    self._web.downloader.is_stopped, stop_at = True, stop_at or time.monotonic() + PAUSE_WAIT_SECONDS
                    if is_idle or time.monotonic() > stop_at:
                        return
                elif is_idle:
                    self._web.downloader.outages.check_progress()
                self._claim_more()
                for host in list(self._unstarted):  # another host's URLs may have released credit
                    self._start_next(host)

    async def _crawl(self) -> None:
        while True:
            self._is_dry.clear()
            self._claim_more()
            if self._visits:
                await self._is_dry.wait()
            elif self._frontier.is_single or not await self._find_more():
                return

    async def _find_more(self) -> bool:
        """Queue more URLs, now that none is under way. False when the crawl is over."""
        pipeline = self._pipeline
        if (pipeline.pages_left > 0 or self._is_closed_to_pages) and pipeline.refill():
            return True
        if pipeline.pages and await recheck(pipeline, self._web):  # with no page, the seeds have only just failed
            return True
        if pipeline.pages_left <= 0 and not self._is_closed_to_pages:
            self._is_closed_to_pages = True
            self._frontier.close_to_pages()
            return True
        await find_soft_404s(pipeline, self._web)
        await check_unlinked(pipeline, self._web)
        return False

    def _claim_more(self) -> None:
        frontier = self._frontier
        ahead = MAX_HOST_LINE * self._per_host if frontier.by_host else MAX_BFS_LINE
        while frontier.ready and self._may_claim() and len(self._lines) < MAX_LINES:
            name = next(iter(frontier.ready))
            if name in self._lines and len(self._lines[name].visits) >= ahead:
                del frontier.ready[name]  # until one of its URLs is done
            elif (entry := frontier.claim(name)) and entry.id not in self._visits:
                self._join(self._new_visit(entry), deque.append)

    def _may_claim(self) -> bool:
        return self._is_closed_to_pages or self._pages < self._pipeline.pages_left

    def _new_visit(self, entry: Entry) -> Visit:
        visit = self._visits[entry.id] = Visit(entry, self._frontier.purpose(entry))
        self._pages += visit.purpose == Purpose.PAGE
        return visit

    def _join(self, visit: Visit, put: Callable[[deque[Visit], Visit], None]) -> None:
        line, host = self._line_of(visit.entry), visit.entry.host
        put(line.visits, visit)
        put(self._unstarted[host], visit)
        if line.visits[0] is visit or not self._is_in_order:
            self._give_turn(visit)
        self._start_next(host)

    def _line_of(self, entry: Entry) -> Line:
        return self._lines[self._frontier.queue_of(entry.host)]

    def _give_turn(self, visit: Visit) -> None:
        visit.turn.set()
        if self._is_in_order and not visit.is_started:  # start it regardless, since the URLs behind it wait for it
            self._start(visit, self._allowances(visit))

    def _start_next(self, host: str) -> None:
        """Start a host's URLs in order, until one must wait."""
        waiting = self._unstarted[host]
        while waiting:
            if not waiting[0].is_started:
                if self._fetching[host] >= self._per_host or self._web.is_crowded(host):
                    return
                allowances = self._allowances(waiting[0])
                if allowances and any(self._reserved[name] >= left for name, left in allowances.items()):
                    return
                self._start(waiting[0], allowances)
            waiting.popleft()
        del self._unstarted[host]

    def _allowances(self, visit: Visit) -> dict[str, float] | None:
        """How many more pages a URL's host and families can take. None if it would be refused now."""
        if visit.purpose != Purpose.PAGE:
            return {}
        entry = visit.entry
        allowances = self._judge.credit(entry) | {entry.host: self._pipeline.pages_left_on(entry.host)}
        return allowances if min(allowances.values()) > 0 else None

    def _start(self, visit: Visit, allowances: dict[str, float] | None) -> None:
        visit.is_started, visit.reserved = True, list(allowances or ())
        for name in visit.reserved:
            self._reserved[name] += 1
        if allowances is not None:
            self._fetching[visit.entry.host] += 1
        self._tasks.create_task(self._visit(visit, reads_ahead=allowances is not None))

    def _pass_turn(self, done: Visit) -> None:
        frontier, line = self._frontier, self._line_of(done.entry)
        del self._visits[done.entry.id]
        self._pages -= done.purpose == Purpose.PAGE
        line.visits.remove(done)
        for name in done.reserved:
            _release(self._reserved, name)
        while frontier.urgent:  # a redirect's target takes the turn of its source
            entry = frontier.urgent.popleft()
            if visit := self._visits.get(entry.id):
                self._line_of(entry).visits.remove(visit)
            self._join(visit or self._new_visit(entry), deque.appendleft)
        if line.visits:
            self._give_turn(line.visits[0])
        else:
            del self._lines[frontier.queue_of(done.entry.host)]
        self._start_next(done.entry.host)
        frontier.ready[frontier.queue_of(done.entry.host)] = None
        self._claim_more()
        if not self._visits:
            self._is_dry.set()


def _release(counts: Counter[str], name: str) -> None:
    counts[name] -= 1
    if not counts[name]:
        del counts[name]
