"""Getting each task its final answer, politely.

Invariant: every request, a retry, a health check or a hop of a redirect alike, leaves through `_serve`, and so keeps
to its host's throttle and limit.
"""

import heapq
import itertools
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import Protocol

from clew.downloader import waiting
from clew.downloader.cache import HttpCache, revalidated
from clew.downloader.cookies import saved_jar
from clew.downloader.http import STALE
from clew.downloader.outages import Held, Outages
from clew.downloader.retries import backoff, may_pass, retries_for
from clew.downloader.robots import RobotsCache, next_hop
from clew.downloader.slots import HostSlot, HostSlots
from clew.downloader.tasks import Internal, Task, request_for, trusted_origins
from clew.models import ROBOTS, Failure, Purpose, Request, Response, Verdict
from clew.settings import Settings
from clew.store import fetching
from clew.store.database import Store
from clew.store.tables import Host, Table
from clew.urls import WEB_PREFIXES, Address, resolve, split

STEPS = 256  # tasks that one slot may finish without a request before the others get a turn
LOST = Failure("protocol", "the worker that was fetching it was lost")


class Client(Protocol):
    """The crawl that a Downloader works for."""

    def next_task(self, slot: HostSlot) -> bool:
        """Put a task at the head of `slot.tasks` if there is one, and say whether it may go now."""

    def answered(self, task: Task, answer: Response | Verdict) -> None:
        """Take a task's final answer."""

    def found_sitemap(self, url: str) -> None:
        """Take note of a sitemap that the robots.txt of a site in scope names."""

    def is_in_scope(self, address: Address) -> bool: ...

    def is_denied(self, address: Address) -> bool:
        """Whether the user has ruled a URL out, so that not even an internal request may go there."""

    def wake(self) -> None:
        """Called from any thread when `receive` has something new."""


class Downloader:
    """Takes tasks through robots.txt, the HTTP cache, the throttle and retries. No method waits for the network.

    `fetch` starts a request, and is told whether its host has a delay.
    """

    def __init__(
        self,
        settings: Settings,
        store: Store,
        hosts: Table[Host],
        client: Client,
        fetch: Callable[[Request, bool], Future[Response]],
    ) -> None:
        self.cookies = saved_jar(store, settings.headers)
        self.trusted = trusted_origins(settings)
        self.active = 0  # requests in flight
        self._settings, self._store, self._hosts, self._client, self._fetch = settings, store, hosts, client, fetch
        self._slots = HostSlots(settings, hosts, store.meta.runs > 1 or store.folder.previous.database.exists())
        self._robots = RobotsCache(settings.user_agent, store)
        self._cache = HttpCache(store.folder.previous, settings.max_age)
        self._outages = Outages(store, hosts, client.is_denied)
        self._asking: set[str] = set()  # origins whose robots.txt is on its way
        self._last_tries: set[int] = set()  # URLs that are having theirs
        self._later: list[tuple[float, int, Task]] = []
        self._ties = itertools.count()
        self._last_sent = self._last_answered = time.monotonic()  # the latter leaves out failures that may pass
        self._leaving: deque[tuple[Task, bool]] = deque()
        self._arrived: deque[tuple[Task, Future[Response], float, float]] = deque()

    @property
    def next_event(self) -> float:
        """When `dispatch` will next have something to do, on the monotonic clock, unless an answer comes first."""
        turn = self._slots.next_turn if self.active < self._settings.concurrency else math.inf
        return min(turn, self._later[0][0]) if self._later else turn

    @property
    def is_full(self) -> bool:
        """Whether it serves as many hosts as it can."""
        return self._slots.full

    def has_delay(self, host: str) -> bool:
        return bool(self._slots[host].throttle.gap)

    def offer(self, host: str) -> None:
        """Have the client asked for a host's next task."""
        self._slots.book(self._slots[host])

    def add(self, task: Task, first: bool = False) -> None:
        slot = self._slots[task.address.host]
        queue = slot.internal if task.internal else slot.subrequests if task.request else slot.tasks
        if not first:
            queue.append(task)
        elif task.judged or task.internal:
            queue.appendleft(task)
        else:  # it may have to wait for room that the judged ones hold, so it must not stand in their way
            if task in queue:
                queue.remove(task)
            queue.insert(sum(1 for _ in itertools.takewhile(lambda other: other.judged, queue)), task)
        self._slots.book(slot)

    def dispatch(self) -> None:
        """Send the requests whose time has come."""
        now = time.monotonic()
        while self._later and self._later[0][0] <= now:
            self.add(heapq.heappop(self._later)[2], first=True)
        while self.active < self._settings.concurrency and (slot := self._slots.due(now)):
            self._serve(slot)
        self._send()

    def receive(self) -> None:
        """Deal with the answers that have come."""
        while self._arrived:
            task, future, sent, ended = self._arrived.popleft()
            try:
                response = future.result()
            except BrokenExecutor:
                response = Response(task.address.url, failure=LOST)
            slot = self._slots[task.address.host]
            self.active -= 1
            slot.active -= 1
            if not may_pass(response):
                self._last_answered = ended
            if not (task.request or task.anonymous):  # the browser decides which of a page's own to keep
                self.cookies.keep(response)
            self._adjust_throttle(slot, response, ended, typical=task.entry is not None)
            self._consider(task, response, sent, ended)

    def last_tries(self, has_room: Callable[[str, int], bool]) -> list[int]:
        """The ids of the URLs to queue again now that all else is done. Each gets this once in a whole crawl.

        `has_room` is asked about each one's host and purpose.
        """
        self._robots.forget_failures()
        due = fetching.due_a_last_try(self._store) if self._settings.retries else []
        ids = [id for id, host, purpose in due if has_room(host, purpose)]
        fetching.spend_last_tries(self._store, ids)
        self._last_tries = set(ids)
        return ids

    def check_progress(self) -> None:
        """Raise Stalled if nothing is under way but health checks of hosts that have been gone too long."""
        if (
            self._outages.hopeless()
            and self._slots.next_turn == math.inf
            and not self.active
            and all(task.internal is Internal.HEALTH_CHECK for *_, task in self._later)
        ):
            raise self._outages.stalled()

    def waiting_for(self) -> str | None:
        """Why no usable answer is coming. None unless the gap is long enough to be noticed."""
        now = time.monotonic()
        until = now if self.active or self.next_event == math.inf else self.next_event
        if until - self._last_answered < waiting.NOTICEABLE:
            return None
        if outage := waiting.for_outage(self._outages):
            return outage
        if self.active:
            return waiting.for_answer(self._slots) if now - self._last_sent >= waiting.NOTICEABLE else None
        if self._later and self._later[0][0] <= self._slots.next_turn:
            return waiting.for_retry(self._later[0][2].address.host)
        return waiting.for_turn(slot) if (slot := self._slots.next_up) and slot.throttle.due > now else None

    def close(self) -> None:
        self._cache.close()

    # The way out.

    def _serve(self, slot: HostSlot) -> None:
        """Finish or send a slot's tasks until one must wait. Whatever it waits for will book the slot again."""
        for _ in range(STEPS):
            if slot.active >= slot.throttle.most_at_once(self._settings.per_host):
                return
            if self.active >= self._settings.concurrency:
                break
            if not slot.internal:
                if slot.host in self._outages.open or not (slot.subrequests or self._client.next_task(slot)):
                    self._slots.retire(slot)
                    return
                task = (queue := slot.subrequests or slot.tasks)[0]
                if not (task.done or task.allowed or self._clear(slot, task)):
                    return
                if not task.allowed:
                    queue.popleft()
                    continue
            now = time.monotonic()
            if slot.throttle.due > now:
                self._slots.book(slot, slot.throttle.due)
                return
            task = (slot.internal or slot.subrequests or slot.tasks).popleft()
            task.tries += 1
            slot.active += 1
            self.active += 1
            slot.throttle.sent(now)
            self._last_sent = now
            self._leaving.append((task, bool(slot.throttle.gap)))
            if slot.throttle.gap:  # which is counted from now
                self._send()
        self._slots.book(slot)

    def _clear(self, slot: HostSlot, task: Task) -> bool:
        """Allow a task, or answer it without a request. False while it waits for robots.txt."""
        address = task.address
        if not self._settings.ignore_robots:
            permission = self._robots.get(origin := address.origin)
            if permission is None:
                if origin not in self._asking:
                    self._ask_robots(task)
                return False
            if permission.failure:
                self._answer(task, Response(address.url, failure=permission.failure))
                return True
            slot.throttle.crawl_delay = permission.robots.delay or 0.0
            if not permission.robots.allows(address.document):
                self._answer(task, ROBOTS)
                return True
        if task.entry and task.purpose in (Purpose.PAGE, Purpose.ASSET):
            task.earlier = self._cache.response(address.url)
        if task.earlier and self._cache.is_young(task.earlier):
            task.reused = True
            self._answer(task, task.earlier)
        else:
            task.allowed = True
        return True

    def _ask_robots(self, first: Task) -> None:
        self._asking.add(origin := first.address.origin)
        task = Task(split(f"{origin}/robots.txt"), internal=Internal.ROBOTS, waiting=first)
        if earlier := self._cache.robots(origin):
            self._conclude(task, earlier)
        else:
            self.add(task)

    def _send(self) -> None:
        """Start the cleared requests together: a woken thread takes the interpreter from the loop at every chance."""
        while self._leaving:
            task, paced = self._leaving.popleft()
            request = task.request or request_for(task, self._settings, self.trusted, self.cookies)
            arrive = partial(self._arrive, task, time.monotonic())
            self._fetch(request, paced).add_done_callback(arrive)

    # The way back.

    def _arrive(self, task: Task, sent: float, future: Future[Response]) -> None:
        self._arrived.append((task, future, sent, time.monotonic()))
        self._client.wake()

    def _adjust_throttle(self, slot: HostSlot, response: Response, ended: float, typical: bool) -> None:
        asked_before = slot.throttle.not_before
        slot.throttle.answered(response, ended, typical)
        if slot.throttle.not_before > asked_before:  # a Retry-After, which outlasts the run
            self._hosts.edit(slot.host).not_before = time.time() + slot.throttle.not_before - time.monotonic()
        self._slots.book(slot)

    def _consider(self, task: Task, response: Response, sent: float, ended: float) -> None:
        """Suspect an outage, try again, or take an answer as final."""
        if response.failure in (STALE, LOST) and not task.resent:
            task.tries, task.resent = task.tries - 1, True
            return self.add(task, first=True)
        self._outages.heard(task, response, sent, self._is_in_scope(task))
        if task.internal is Internal.HEALTH_CHECK:
            return self._checked(task.address, response, sent)
        next_is_last = may_pass(response) and task.tries >= self._retries(task, response)
        if next_is_last and not self._settings.fetch and (check := self._outages.check_for(task, response, sent)):
            return self._hold(Held(task, response, ended), check)
        return self._retry_or_conclude(task, response)

    def _is_in_scope(self, task: Task) -> bool:
        return self._client.is_in_scope((task.waiting or task).address)

    def _retries(self, task: Task, response: Response) -> int:
        if task.entry and task.entry.id in self._last_tries:
            return 0
        return retries_for(task, response, self._settings.retries, self._is_in_scope(task))

    def _retry_or_conclude(self, task: Task, response: Response) -> None:
        if may_pass(response) and task.tries <= self._retries(task, response):
            self._after(backoff(task.tries), task)
        else:
            self._conclude(task, response)

    def _hold(self, held: Held, check: Address) -> None:
        if self._outages.hold(held, check):
            self.add(Task(check, internal=Internal.HEALTH_CHECK))

    def _checked(self, check: Address, response: Response, sent: float) -> None:
        if self._outages.is_away(check.host, response):
            seconds, next_check = self._outages.still_away(check)
            return self._after(seconds, Task(next_check, internal=Internal.HEALTH_CHECK))
        outage = self._outages.end(check)
        for held in reversed(outage.held):
            task = held.task
            if outage.failed_checks:
                task.tries, task.resent, task.outages = 0, False, task.outages + 1
                self.add(task, first=True)
            elif held.ended > sent:  # the host may have gone since the check left
                self._hold(held, check)
            else:
                task.host_is_up = True
                self._retry_or_conclude(task, held.response)
        return None

    def _after(self, seconds: float, task: Task) -> None:
        heapq.heappush(self._later, (time.monotonic() + seconds, next(self._ties), task))

    def _conclude(self, task: Task, response: Response) -> None:
        if task.waiting:
            self._take_robots(task, task.waiting.address, response)
            return
        if check := self._outages.doubt(task, response):
            self.add(Task(check, internal=Internal.HEALTH_CHECK))
        if task.earlier and response.status == 304:
            task.revalidated = True
            response = revalidated(task.earlier, response)
        self._answer(task, response)

    def _answer(self, task: Task, answer: Response | Verdict) -> None:
        if task.reply:
            task.reply(answer)
        else:
            self._client.answered(task, answer)

    def _take_robots(self, task: Task, subject: Address, response: Response) -> None:
        location = next_hop(response, task.hops)
        if location and not self._client.is_denied(split(location)):
            self.add(Task(split(location), internal=Internal.ROBOTS, waiting=task.waiting, hops=task.hops + 1))
            return
        permission = self._robots.put(subject.origin, response)
        self._asking.discard(subject.origin)
        self.offer(subject.host)
        if self._client.is_in_scope(subject):
            for written in permission.robots.sitemaps:
                if (url := resolve(response.url, written)) and url.startswith(WEB_PREFIXES):
                    self._client.found_sitemap(url)
