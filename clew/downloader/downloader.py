"""Getting each task its final answer, politely: pacing, robots.txt, retries and outages.

Invariant: every request, a retry, a probe or a hop of a redirect alike, leaves through `_serve`, and so keeps to its
host's pace and limit.
"""

import heapq
import itertools
import random
import time
from collections.abc import Callable
from typing import Protocol

from clew.downloader.cache import HttpCache, revalidated
from clew.downloader.courier import LOST, Courier
from clew.downloader.http import STALE
from clew.downloader.jar import saved_jar
from clew.downloader.outages import Outages, Suspect
from clew.downloader.retries import LastTries, may_pass
from clew.downloader.robots_cache import RobotsCache, next_hop
from clew.downloader.slots import Errand, Slot, Slots, Task
from clew.engine.pipeline import Pipeline
from clew.frontier.admission import ROBOTS
from clew.models import UNLINKED, Discovery, Purpose, Response, Verdict
from clew.urls import WEB_PREFIXES, Address, resolve, split
from clew.workers.cluster import Cluster

FIRST_BACKOFF = 0.5  # seconds; doubled for each further try, and spread by up to half as much again
MAX_BACKOFF = 60.0
ROBOTS_RETRIES = 4  # at the least, for a robots.txt in scope that answers 5xx: a whole site waits on it
STEPS = 256  # tasks that one lane may settle without a request before the others get a turn


class Client(Protocol):
    def next_task(self, lane: Slot) -> bool:
        """Put a task at the head of a lane if there is one, and say whether it may go now."""

    def answered(self, task: Task, answer: Response | Verdict) -> None: ...


class Downloader:
    def __init__(self, pipeline: Pipeline, client: Client, wake: Callable[[], None], cluster: Cluster | None) -> None:
        settings, store = pipeline.settings, pipeline.store
        self.courier = Courier(settings, saved_jar(store, settings.headers), wake, cluster)
        self.lanes = Slots(settings, pipeline.hosts, store.meta.runs > 1 or store.folder.previous.database.exists())
        self.outages = Outages(pipeline)
        self.permissions = RobotsCache(store, settings.user_agent)
        self._pipeline = pipeline
        self._settings = settings
        self._client = client
        self._previous = HttpCache(store.folder.previous, settings.max_age)
        self._last_tries = LastTries(pipeline)
        self._asking: set[str] = set()  # origins whose robots.txt is on its way
        self._later: list[tuple[float, int, Task]] = []
        self._ties = itertools.count()

    @property
    def next_event(self) -> float:
        turn = self.lanes.next_turn if self.courier.active < self._settings.concurrency else float("inf")
        return min(turn, self._later[0][0]) if self._later else turn

    @property
    def stalled(self) -> bool:
        """Whether nothing is under way but the probing of hosts that have been gone too long."""
        return (
            self.outages.hopeless()
            and self.lanes.next_turn == float("inf")
            and not self.courier.active
            and all(task.errand is Errand.PROBE for *_, task in self._later)
        )

    def add(self, task: Task, first: bool = False) -> None:
        lane = self.lanes[task.address.host]
        queue = lane.errands if task.errand else lane.subrequests if task.request else lane.tasks
        if not first:
            queue.append(task)
        elif task.judged or task.errand:
            queue.appendleft(task)
        else:  # it may have to wait for room that the judged ones hold, so it must not stand in their way
            if task in queue:
                queue.remove(task)
            queue.insert(sum(1 for _ in itertools.takewhile(lambda other: other.judged, queue)), task)
        self.lanes.book(lane)

    def dispatch(self) -> None:
        now = time.monotonic()
        while self._later and self._later[0][0] <= now:
            self.add(heapq.heappop(self._later)[2], first=True)
        while self.courier.active < self._settings.concurrency and (lane := self.lanes.due(now)):
            self._serve(lane)
        self.courier.send()

    def receive(self) -> None:
        for task, response, sent, ended in self.courier.arrivals():
            lane = self.lanes[task.address.host]
            lane.active -= 1
            self._learn(lane, response, ended, typical=task.entry is not None)
            self._consider(task, response, sent, ended)

    def try_again(self) -> bool:
        """Queue the failures that may have passed, for their last try. False if there are none."""
        self.permissions.forget_failures()
        return self._last_tries.begin()

    def close(self) -> None:
        self.courier.close()
        self._previous.close()

    def _learn(self, lane: Slot, response: Response, ended: float, typical: bool) -> None:
        asked_before = lane.pace.not_before
        lane.pace.answered(response, ended, typical)
        if lane.pace.not_before > asked_before:
            self._pipeline.hosts.edit(lane.host).not_before = time.time() + lane.pace.not_before - time.monotonic()
        self.lanes.book(lane)

    def _serve(self, lane: Slot) -> None:
        """Settle or send a lane's tasks until one must wait. Whatever it waits for will book the lane again."""
        for _ in range(STEPS):
            if lane.active >= lane.pace.most_at_once(self._settings.per_host):
                return
            if self.courier.active >= self._settings.concurrency:
                break
            if not lane.errands:
                if lane.host in self.outages.open or not (lane.subrequests or self._client.next_task(lane)):
                    self.lanes.retire(lane)
                    return
                task = (queue := lane.subrequests or lane.tasks)[0]
                if not (task.done or task.allowed or self._clear(lane, task)):
                    return
                if not task.allowed:
                    queue.popleft()
                    continue
            now = time.monotonic()
            if lane.pace.due > now:
                self.lanes.book(lane, lane.pace.due)
                return
            task = (lane.errands or lane.subrequests or lane.tasks).popleft()
            task.tries += 1
            lane.active += 1
            lane.pace.sent(now)
            self.courier.post(task)
            if lane.pace.gap:  # which is counted from now
                self.courier.send()
        self.lanes.book(lane)

    def _clear(self, lane: Slot, task: Task) -> bool:
        """Allow a task, or answer it without a request. False while it waits for robots.txt."""
        address = task.address
        if not self._settings.ignore_robots:
            permission = self.permissions.get(origin := address.origin)
            if permission is None:
                if origin not in self._asking:
                    self._ask_robots(address, awaited=bool(task.request))
                return False
            if permission.failure:
                self._answer(task, Response(address.url, failure=permission.failure))
                return True
            lane.pace.crawl_delay = permission.robots.delay or 0.0
            if not permission.robots.allows(address.document):
                self._answer(task, ROBOTS)
                return True
        if task.entry and task.purpose in (Purpose.PAGE, Purpose.ASSET):
            task.earlier = self._previous.response(address.url)
        if task.earlier and self._previous.is_young(task.earlier):
            task.reused = True
            self._client.answered(task, task.earlier)
        else:
            task.allowed = True
        return True

    def _ask_robots(self, address: Address, awaited: bool) -> None:
        self._asking.add(address.origin)
        task = Task(split(f"{address.origin}/robots.txt"), errand=Errand.ROBOTS, subject=address, awaited=awaited)
        if earlier := self._previous.robots(address.origin):
            self._conclude(task, earlier)
        else:
            self.add(task)

    def _consider(self, task: Task, response: Response, sent: float, ended: float) -> None:
        """Suspect an outage, try again, or take an answer as final."""
        if response.failure in (STALE, LOST) and not task.resent:
            task.tries, task.resent = task.tries - 1, True
            return self.add(task, first=True)
        self.outages.heard(task, response, sent, self._is_internal(task))
        if task.errand is Errand.PROBE:
            return self._probed(task, response, sent)
        next_is_last = may_pass(response) and task.tries >= self._retries(task, response)
        if next_is_last and (witness := self.outages.witness(task, response, sent)):
            return self._hold(Suspect(task, response, ended), witness)
        return self._retry_or_conclude(task, response)

    def _is_internal(self, task: Task) -> bool:
        return self._pipeline.policy.scope.match(task.subject or task.address)

    def _retries(self, task: Task, response: Response) -> int:
        retries = self._settings.retries
        if task.about or (task.entry and task.entry.id in self._last_tries.under_way):
            return 0
        # A POST may have had its effect, and a page's request that stays open may be meant to.
        if task.request and (task.request.method == "POST" or (response.load_time or 0) >= task.request.timeout):
            return 0
        if not self._is_internal(task):
            return 0 if task.purpose == Purpose.CHECK or task.request or task.awaited else retries
        return max(retries, ROBOTS_RETRIES) if task.errand and retries and response.status else retries

    def _retry_or_conclude(self, task: Task, response: Response) -> None:
        if may_pass(response) and task.tries <= self._retries(task, response):
            self._after(min(FIRST_BACKOFF * 2 ** (task.tries - 1), MAX_BACKOFF) * random.uniform(1, 1.5), task)
        else:
            self._conclude(task, response)

    def _hold(self, suspect: Suspect, witness: Address) -> None:
        if self.outages.hold(suspect, witness):
            self.add(Task(witness, errand=Errand.PROBE))

    def _probed(self, probe: Task, response: Response, sent: float) -> None:
        if self.outages.is_away(probe.address.host, response):
            self._last_tries.owe(self.outages.open[probe.address.host].run.ids)
            seconds, witness = self.outages.still_away(probe.address)
            return self._after(seconds, Task(witness, errand=Errand.PROBE))
        outage = self.outages.end(probe.address)
        if outage.probes:
            self._last_tries.owe(outage.run.ids)
        for suspect in reversed(outage.suspects):
            task = suspect.task
            if outage.probes:
                task.tries, task.resent, task.outages = 0, False, task.outages + 1
                self.add(task, first=True)
            elif suspect.ended > sent:  # the host may have gone since the probe left
                self._hold(suspect, probe.address)
            else:
                task.witnessed = True
                self._retry_or_conclude(task, suspect.response)
        return None

    def _after(self, seconds: float, task: Task) -> None:
        heapq.heappush(self._later, (time.monotonic() + seconds, next(self._ties), task))

    def _conclude(self, task: Task, response: Response) -> None:
        if task.subject:
            self._take_robots(task, task.subject, response)
            return
        if witness := self.outages.doubt(task, response):
            self.add(Task(witness, errand=Errand.PROBE))
        if task.earlier and response.status == 304:
            task.revalidated = True
            self._client.answered(task, revalidated(task.earlier, response))
        else:
            self._answer(task, response)

    def _answer(self, task: Task, answer: Response | Verdict) -> None:
        if task.reply:
            task.reply(answer)
        else:
            self._client.answered(task, answer)

    def _take_robots(self, task: Task, subject: Address, response: Response) -> None:
        location = next_hop(response, task.hops)
        if location and not self._pipeline.policy.deny.match(split(location)):
            self.add(Task(split(location), errand=Errand.ROBOTS, subject=subject, hops=task.hops + 1))
            return
        permission = self.permissions.put(subject.origin, response)
        self._asking.discard(subject.origin)
        self.lanes.book(self.lanes[subject.host])
        if not self._settings.no_sitemaps and self._pipeline.policy.scope.match(subject):
            for written in permission.robots.sitemaps:
                if (url := resolve(response.url, written)) and url.startswith(WEB_PREFIXES):
                    self._pipeline.admission.sitemap(url, Discovery(UNLINKED, None))
