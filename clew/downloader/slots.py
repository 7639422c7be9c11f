"""A queue and a throttle for each host, and a timetable that says whose turn it is."""

import heapq
import itertools
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from clew.downloader.tasks import Task
from clew.downloader.throttle import MAX_RETRY_AFTER, Throttle
from clew.scope import Patterns
from clew.settings import Settings
from clew.store.tables import Host, Table

MAX_SLOTS = 5000  # hosts served side by side; further ones wait for a slot to fall idle
IDLE_SLOTS = 500  # whose throttle is remembered after they have nothing left to fetch


@dataclass(slots=True, eq=False)
class HostSlot:
    """One host's waiting requests, in three queues that go in this order, and its throttle."""

    host: str
    throttle: Throttle
    internal: deque[Task] = field(default_factory=deque)
    subrequests: deque[Task] = field(default_factory=deque)  # a rendered page's own, for which a tab waits
    tasks: deque[Task] = field(default_factory=deque)
    active: int = 0  # requests in flight
    booked: bool = False  # it is in the timetable


class HostSlots:
    """The slots of the hosts that have work, made when first asked for, and the timetable of their turns."""

    def __init__(self, settings: Settings, hosts: Table[Host], resumed: bool) -> None:
        delays = settings.delays
        self._delay = delays.pop("")
        self._delays = [(Patterns([pattern]), seconds) for pattern, seconds in reversed(delays.items())]
        self._hosts = hosts
        self._remote = bool(settings.cluster)
        # An earlier run may have sent a request the moment before it was killed.
        self._last_possible = time.monotonic() if resumed else float("-inf")
        self._open: dict[str, HostSlot] = {}
        self._idle: OrderedDict[str, HostSlot] = OrderedDict()
        self._timetable: list[tuple[float, int, HostSlot]] = []
        self._ties = itertools.count()

    @property
    def full(self) -> bool:
        return len(self._open) >= MAX_SLOTS

    @property
    def next_turn(self) -> float:
        return self._timetable[0][0] if self._timetable else float("inf")

    @property
    def next_up(self) -> HostSlot | None:
        return self._timetable[0][2] if self._timetable else None

    def __iter__(self) -> Iterator[HostSlot]:
        return iter(self._open.values())

    def __getitem__(self, host: str) -> HostSlot:
        slot = self._open.get(host)
        if slot is None:
            slot = self._open[host] = self._idle.pop(host) if host in self._idle else self._new(host)
        return slot

    def book(self, slot: HostSlot, when: float | None = None) -> None:
        """Have a slot looked at, now or later. One that is booked already has a request waiting for that turn."""
        if not slot.booked:
            slot.booked = True
            heapq.heappush(self._timetable, (when or time.monotonic(), next(self._ties), slot))

    def due(self, now: float) -> HostSlot | None:
        if self.next_turn > now:
            return None
        slot = heapq.heappop(self._timetable)[2]
        slot.booked = False
        return slot

    def retire(self, slot: HostSlot) -> None:
        """Set aside a slot that has nothing to do."""
        if (
            not (slot.active or slot.tasks or slot.subrequests or slot.internal or slot.booked)
            and slot.host in self._open
        ):
            self._idle[slot.host] = self._open.pop(slot.host)
            now = time.monotonic()
            while len(self._idle) > IDLE_SLOTS and next(iter(self._idle.values())).throttle.due <= now:
                self._idle.popitem(last=False)

    def _new(self, host: str) -> HostSlot:
        delay = next((seconds for pattern, seconds in self._delays if pattern.match_host(host)), self._delay)
        wait = self._hosts[host].not_before - time.time()
        not_before = time.monotonic() + min(wait, MAX_RETRY_AFTER)
        return HostSlot(host, Throttle(delay, self._last_possible, not_before, remote=self._remote))
