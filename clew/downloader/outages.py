"""Telling a bad page from a host, or a network, that is down.

A health check asks for a page that has answered before. If that answers now, the fault was the page's. If not, the
host's requests wait while it is checked again, less and less often.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from clew.downloader.hosts import Hosts, HostState
from clew.errors import Stalled
from clew.models import Response
from clew.scope import Patterns
from clew.store import fetching
from clew.store.database import Store
from clew.store.tables import Host, Table
from clew.urls import Address, split

log = logging.getLogger("clew")

MAX_OUTAGE_SECONDS = 600.0  # seconds that a crawl with nothing else to do waits, before it pauses
MAX_CHECK_GAP = 30.0
FALLBACK_URLS = 3  # a host's latest pages, asked in turn with its first, which may have been removed


class Bounds(Protocol):
    """The crawl's scope, and the --deny patterns, which apply to health checks and robots.txt redirects too."""

    scope: Patterns
    deny: Patterns


class Outages:
    """Knows a URL to check each host by, and waits for the hosts that are down."""

    def __init__(self, store: Store, saved: Table[Host], hosts: Hosts, bounds: Bounds) -> None:
        self._store, self._saved, self._hosts, self._bounds = store, saved, hosts, bounds
        self._latest = next(filter(self._is_allowed, fetching.known_urls(store, 1000)), None)
        self._last_heard = float("-inf")  # when the last request that got an answer was sent

    def heard(self, address: Address, sent: float, is_page: bool) -> None:
        """Record an answer other than a temporary failure."""
        self._last_heard = max(self._last_heard, sent)
        if self._bounds.scope.match_site(address):
            # robots.txt is used only until a page answers: a static file often works while the app is down.
            if not self.known_page(address.host) and (is_page or address.path == "/robots.txt"):
                self._saved.edit(address.host).known_url = address.document
            self._latest = self._known_url(address.host) or self._latest

    def known_page(self, host: str) -> str | None:
        url = self._known_url(host)
        return url if url and not url.endswith("/robots.txt") else None

    def check_url(self, host: str, response: Response, sent: float) -> str | None:
        """The URL for a health check after a temporary failure, if there is one."""
        # A host that never answered cannot have gone down, but the network can.
        is_unreachable = response.failure and response.failure.cause in ("dns", "connect", "proxy")
        return self._known_url(host) or (self._latest if is_unreachable and self._last_heard < sent else None)

    async def wait(self, host: HostState, url: str, is_down: Callable[[str], Awaitable[bool]]) -> bool:
        """Return once the host of `url` is up, and say whether it had been down. Callers share one health check."""
        now = time.monotonic()
        with self._hosts[split(url).host] as checked:
            host.waits_on = checked
            async with checked.health_lock:
                if max(checked.checked_at, checked.recovered_at) < now:
                    checked.checked_at = time.monotonic()
                    if await is_down(url):
                        await self._wait_for_recovery(checked, url, is_down)
            host.waits_on = None
            return checked.recovered_at > now

    def holdup(self) -> str | None:
        down = next((host.name for host in self._hosts.busy() if host.down_since), None)
        return down and (
            f"{down} has stopped answering, or fails every request. The crawl goes on when it is back, "
            f"and waits up to {MAX_OUTAGE_SECONDS / 60:g} minutes for that."
        )

    def check_progress(self) -> None:
        """Raise Stalled if every host that has work has been down too long, or has asked for too long a pause."""
        now, busy = time.monotonic(), self._hosts.busy()
        paused = [host for host in busy if host.throttle.not_before > now + MAX_OUTAGE_SECONDS]
        down = [host for host in busy if ((host.waits_on or host).down_since or now) < now - MAX_OUTAGE_SECONDS]
        if not busy or len({*paused, *down}) < len(busy):
            return
        if paused:
            first = min(paused, key=lambda host: host.throttle.not_before)
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(time.time() + first.throttle.not_before - now + 60))
            raise Stalled(
                f"{first.name} has asked crawlers to wait: run the same command after {when}, "
                "or add --deny HOST to go on without it."
            )
        names = ", ".join(sorted(host.name for host in down if host.down_since)[:3])
        raise Stalled(
            f"Nothing has come from {names} for {MAX_OUTAGE_SECONDS / 60:g} minutes but errors: "
            "run the same command when it, or the network, is back, or add --deny HOST to go on without it."
        )

    async def _wait_for_recovery(self, host: HostState, url: str, is_down: Callable[[str], Awaitable[bool]]) -> None:
        log.warning("%s has stopped answering, or fails every request; its URLs wait until it is back", host.name)
        host.down_since = host.checked_at
        spares = filter(self._is_allowed, fetching.latest_pages(self._store, host.name, FALLBACK_URLS))
        for checks, each in enumerate(itertools.cycle([*spares, url]), 1):
            await asyncio.sleep(min(0.25 * 2.0 ** min(checks, 10), MAX_CHECK_GAP))
            if not await is_down(working := split(each).document):
                break
        log.warning("%s is answering again", host.name)
        host.down_since, host.recovered_at = None, time.monotonic()
        self._saved.edit(host.name).known_url = working

    def _known_url(self, host: str) -> str | None:
        url = self._saved[host].known_url
        return url if url and self._is_allowed(url) else None

    def _is_allowed(self, url: str) -> bool:
        return not (self._bounds.deny and self._bounds.deny.match(split(url)))
