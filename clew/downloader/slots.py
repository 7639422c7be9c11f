"""A queue and a pace for each host, and a timetable that says whose turn it is."""

import heapq
import itertools
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from clew.downloader.throttle import MAX_RETRY_AFTER, Throttle
from clew.models import Entry, Outcome, Request, Response, Verdict
from clew.scope import Patterns
from clew.settings import Settings
from clew.store.tables import Host, Table
from clew.urls import Address

MAX_LANES = 5000  # hosts served side by side; further ones wait for a lane to fall idle
IDLE_LANES = 500  # whose pace is remembered after they have nothing left to fetch


class Errand(Enum):
    """A request that the crawl makes for its own sake."""

    ROBOTS = "robots"
    PROBE = "probe"  # to see whether a host is still there


@dataclass(slots=True, eq=False)
class Task:
    address: Address
    entry: Entry | None = None
    errand: Errand | None = None
    subject: Address | None = None  # the URL that is waiting for this robots.txt
    request: Request | None = None  # a rendered page's own, whose answer goes to `reply`
    reply: Callable[[Response | Verdict], None] | None = None
    purpose: int = 0  # as it was when the entry was taken
    awaited: bool = False  # a page in a browser waits for this robots.txt
    about: "Task | None" = None  # the task whose result the judge asks this about
    html_only: bool = False  # it may be a file, which is not to be downloaded
    anonymous: bool = False  # it may sign the crawl out, so it neither carries nor sets cookies
    hops: int = 0  # redirects of a robots.txt
    judged: bool = False  # the limits and the trap evidence have had their say
    allowed: bool = False  # so has robots.txt
    claims: list[str] = field(default_factory=list)  # the limits that it counts against until it is handed on
    tries: int = 0
    resent: bool = False  # once, for a stale connection, which is no try
    outages: int = 0
    witnessed: bool = False  # its host has answered a probe since it failed
    earlier: Response | None = None  # from the previous crawl
    unread: Response | None = None  # a seed's first answer, while it is asked for again as a sitemap
    reused: bool = False
    revalidated: bool = False
    done: bool = False
    result: Outcome | Verdict | None = None  # None when it is done but stays queued


@dataclass(slots=True, eq=False)
class Slot:
    host: str
    pace: Throttle
    errands: deque[Task] = field(default_factory=deque)
    subrequests: deque[Task] = field(default_factory=deque)  # they go before tasks, as a tab waits for them
    tasks: deque[Task] = field(default_factory=deque)
    active: int = 0  # requests in flight
    booked: bool = False  # it is in the timetable


class Slots:
    def __init__(self, settings: Settings, hosts: Table[Host], resumed: bool) -> None:
        delays = settings.delays
        self._delay = delays.pop("")
        self._delays = [(Patterns([pattern]), seconds) for pattern, seconds in reversed(delays.items())]
        self._hosts = hosts
        self._remote = bool(settings.cluster)
        # An earlier run may have sent a request the moment before it was killed.
        self._last_possible = time.monotonic() if resumed else float("-inf")
        self._open: dict[str, Slot] = {}
        self._idle: OrderedDict[str, Slot] = OrderedDict()
        self._timetable: list[tuple[float, int, Slot]] = []
        self._ties = itertools.count()

    @property
    def full(self) -> bool:
        return len(self._open) >= MAX_LANES

    @property
    def next_turn(self) -> float:
        return self._timetable[0][0] if self._timetable else float("inf")

    def __getitem__(self, host: str) -> Slot:
        lane = self._open.get(host)
        if lane is None:
            lane = self._open[host] = self._idle.pop(host) if host in self._idle else self._new(host)
        return lane

    def book(self, lane: Slot, when: float | None = None) -> None:
        """Have a lane looked at, now or later. One that is booked already has a request waiting for that turn."""
        if not lane.booked:
            lane.booked = True
            heapq.heappush(self._timetable, (when or time.monotonic(), next(self._ties), lane))

    def due(self, now: float) -> Slot | None:
        if self.next_turn > now:
            return None
        lane = heapq.heappop(self._timetable)[2]
        lane.booked = False
        return lane

    def retire(self, lane: Slot) -> None:
        """Set aside a lane that has nothing to do."""
        if (
            not (lane.active or lane.tasks or lane.subrequests or lane.errands or lane.booked)
            and lane.host in self._open
        ):
            self._idle[lane.host] = self._open.pop(lane.host)
            now = time.monotonic()
            while len(self._idle) > IDLE_LANES and next(iter(self._idle.values())).pace.due <= now:
                self._idle.popitem(last=False)

    def _new(self, host: str) -> Slot:
        delay = next((seconds for pattern, seconds in self._delays if pattern.match_host(host)), self._delay)
        wait = self._hosts[host].not_before - time.time()
        not_before = time.monotonic() + min(wait, MAX_RETRY_AFTER)
        return Slot(host, Throttle(delay, self._last_possible, not_before, remote=self._remote))
