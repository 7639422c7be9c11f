"""What the downloader keeps for each host while it has requests, and what to say when they are held up."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from clew.downloader.robots import Permission
from clew.downloader.throttle import Throttle
from clew.scope import Patterns
from clew.settings import Settings
from clew.store.tables import Host, Table

MAX_IDLE_HOSTS = 500  # that are remembered after their last request
ERRORS_BEFORE_CHECK = 5  # permanent errors in a row; doubled after each health check


@dataclass(slots=True, eq=False)
class HostState:
    """One host's pace, robots.txt files and health. Times are seconds on the monotonic clock.

    The host counts as busy, and is not forgotten, inside `with host:`.
    """

    name: str
    throttle: Throttle
    slots: asyncio.Semaphore  # one for each request that may be in flight
    permissions: dict[str, Permission] = field(default_factory=dict)  # by origin
    robots_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    health_lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # held during a health check or an outage
    users: int = 0  # coroutines that are getting one of its URLs
    active: int = 0  # requests in flight
    has_warned: bool = False  # of a long wait
    errors: int = 0  # permanent errors in a row
    max_errors: int = ERRORS_BEFORE_CHECK
    checked_at: float = -math.inf  # when the last health check that passed was sent
    recovered_at: float = -math.inf  # from its last outage
    down_since: float | None = None
    waits_on: "HostState | None" = None  # the host whose health check it is waiting for, which may be itself

    def __enter__(self) -> "HostState":
        self.users += 1
        return self

    def __exit__(self, *_: object) -> None:
        self.users -= 1

    @property
    def is_idle(self) -> bool:
        """Whether it has no requests, and nothing would hold up a new one."""
        is_barred = any(each.failure and each.is_current for each in self.permissions.values())
        return not (self.users or is_barred or self.throttle.due > time.monotonic())

    def holdup(self) -> str:
        """Why its requests are waiting, in a sentence."""
        host, throttle, left = self.name, self.throttle, self.throttle.due - time.monotonic()
        if self.active:
            return f"{host} is slow to answer."
        if left <= 0:
            return f"A request to {host} failed, and will be tried again."
        if throttle.not_before >= throttle.due:
            return f"{host} has asked for a pause, of which {left:.0f} seconds are left."
        if throttle.extra > throttle.gap:
            return f"{host} is struggling, so the crawl has slowed down."
        if throttle.crawl_delay > throttle.delay:
            return f"{host} asks in its robots.txt for {throttle.crawl_delay:g} seconds between requests."
        return f"The crawl's delay leaves {throttle.gap:g} s between requests to {host}."


class Hosts(dict[str, HostState]):
    """Makes each host's state when it is first needed, and forgets it after it has long been idle."""

    def __init__(self, settings: Settings, saved: Table[Host], resumed: bool) -> None:
        # The last pattern that matches a host decides. The first is "", for every host.
        self._delays = [(Patterns([host or "*"]), seconds) for host, seconds in reversed(settings.delays.items())]
        self._settings, self._saved = settings, saved
        # An earlier run may have sent a request the moment before it was killed.
        self._last_possible = time.monotonic() if resumed else -math.inf
        self._sweep_at = MAX_IDLE_HOSTS

    def __missing__(self, name: str) -> HostState:
        if len(self) >= self._sweep_at:
            for idle in [host for host in self.values() if host.is_idle]:
                del self[idle.name]
            self._sweep_at = 2 * len(self) + MAX_IDLE_HOSTS
        delay = next(seconds for pattern, seconds in self._delays if pattern.match_host(name))
        not_before = time.monotonic() + self._saved[name].not_before - time.time()
        throttle = Throttle(delay, self._last_possible, not_before, remote=bool(self._settings.cluster))
        return self.setdefault(name, HostState(name, throttle, asyncio.Semaphore(self._settings.per_host)))

    def busy(self) -> list[HostState]:
        return [host for host in self.values() if host.users]
