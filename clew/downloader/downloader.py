"""Getting a request its final answer, politely.

Invariant: every request is sent by `_send`, including retries, health checks and redirects. So all obey their host's
delay and its limit on requests at a time.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, replace

from clew.downloader.cache import conditions, is_younger, revalidated
from clew.downloader.cookies import Cookies, merged
from clew.downloader.hosts import Hosts, HostState
from clew.downloader.http import STALE
from clew.downloader.outages import Bounds, Outages
from clew.downloader.redaction import secrets_of
from clew.downloader.retries import backoff, is_temporary
from clew.downloader.robots import LIFETIME, MAX_REDIRECTS, Permission, rules_in
from clew.models import ROBOTS, Failure, Request, Response, Verdict
from clew.parsing.robots import MAX_BYTES
from clew.settings import Settings
from clew.store import robots as saved_robots
from clew.store.database import Store
from clew.store.fetching import PreviousCrawl
from clew.store.tables import Host, Table
from clew.urls import WEB_PREFIXES, Address, resolve_web, split

log = logging.getLogger("clew")

HOLDUP_SECONDS = 3.0  # seconds with no usable answer, after which a crawl's status says why
LONG_WAIT_SECONDS = 60.0  # seconds. A longer wait gives a warning, or for another site a failure
ROBOTS_RETRIES = 4  # at the least, for a robots.txt in scope that answers 5xx: a whole site waits on it
MAX_OUTAGES = 3  # a URL stops waiting for its host after this many outages, since it may be causing them
LOST = Failure("protocol", "the worker that was fetching it was lost")


@dataclass(slots=True)
class Order:
    """A request, and how it is to be made."""

    request: Request
    retries: int = 0
    waits_for_host: bool = False  # after a failure it has the host checked, and waits while that is down
    is_page: bool = False
    may_stay_open: bool = False  # a script's long poll, say, so a timeout is not retried
    uses_cache: bool = False
    uses_cookies: bool = True
    is_optional: bool = False  # it fails if its host asks for a long wait
    is_withdrawn: bool = False  # if this is set before it has been sent, `get` is cancelled


class Downloader:
    """Use it on one event loop. `fetch` starts a request elsewhere, and is told whether its host has a delay."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        saved_hosts: Table[Host],
        bounds: Bounds,
        cookies: Cookies,
        fetch: Callable[[Request, bool], Future[Response]],
        previous: PreviousCrawl | None = None,
        found_sitemap: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.cookies = cookies
        self.hosts = Hosts(settings, saved_hosts, resumed=store.meta.runs > 1 or bool(previous))
        self.outages = Outages(store, saved_hosts, self.hosts, bounds)
        self.active = 0  # requests in flight
        self.is_stopped = False  # no further request leaves
        self._settings, self._store, self._saved_hosts, self._bounds = settings, store, saved_hosts, bounds
        self._fetch, self._previous, self._found_sitemap = fetch, previous, found_sitemap
        self._max_age = (settings.max_age or 0) * 86_400  # seconds, of a response that is reused with no request
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._last_answered = time.monotonic()  # with anything but a temporary failure
        # Where the user's --header values go. A seed typed without a scheme is http, so its https form is trusted too.
        seeds = [*map(split, settings.seed)]
        self.trusted = {seed.origin for seed in seeds} | {f"https://{seed.host}" for seed in seeds if not seed.port}

    def request(self, url: str, body: str = "text") -> Request:
        """A GET with the user's settings. `body` says which bodies to download, as in Request."""
        settings, headers, secrets = self._settings, {"user-agent": ("User-Agent", self._settings.user_agent)}, None
        if settings.header and split(url).origin in self.trusted:
            headers |= {name.lower(): (name, value) for name, value in settings.headers}
            secrets = secrets_of(settings.headers, settings.seed)
        sent, bundle = tuple(headers.values()), settings.ca_bundle
        return Request(url, sent, body, settings.timeout, settings.max_bytes, ca_bundle=bundle, secrets=secrets)

    async def get(self, order: Order) -> Response | Verdict:
        """The answer to one hop, or the verdict that robots.txt forbids it."""
        address = split(order.request.url)
        with self.hosts[address.host] as host:
            if not self._settings.ignore_robots:
                permission = host.permissions.get(address.origin)
                if not (permission and permission.is_current):
                    permission = await self._read_robots(host, address, order)
                if permission.failure:
                    return Response(address.url, failure=permission.failure)
                # Each of a host's schemes and ports has a robots.txt, and the longest delay holds for all.
                host.throttle.crawl_delay = max(host.throttle.crawl_delay, permission.robots.delay or 0.0)
                if not permission.robots.allows(address.document):
                    return ROBOTS
            earlier = self._previous.response(address.url) if self._previous and order.uses_cache else None
            if not earlier:
                return await self._with_retries(host, order)
            if is_younger(earlier, self._max_age):
                return replace(earlier, reused=True)
            order.request = replace(order.request, headers=(*order.request.headers, *conditions(earlier)))
            response = await self._with_retries(host, order)
            return revalidated(earlier, response) if response.status == 304 else response

    def holdup(self) -> str | None:
        """Why no usable answer is coming. None unless the gap is long enough to be noticed."""
        now = time.monotonic()
        host = min(self.hosts.busy(), key=lambda each: (not each.active, each.throttle.due), default=None)
        if not host or (now if host.active else max(now, host.throttle.due)) - self._last_answered < HOLDUP_SECONDS:
            return None
        return self.outages.holdup() or host.holdup()

    def forget_robots_failures(self) -> None:
        """The files that were read are saved with the crawl, so only the failures are asked for again."""
        for host in self.hosts.values():
            host.permissions.clear()

    async def _read_robots(self, host: HostState, address: Address, first: Order) -> Permission:
        """From this crawl's store, or else the previous crawl's, or else the site."""
        origin, agent, in_scope = address.origin, self._settings.user_agent, self._bounds.scope.match(address)
        async with host.robots_lock:
            if origin not in host.permissions and (saved := saved_robots.response(self._store, origin)):
                host.permissions[origin] = Permission(origin, saved, agent)
            if (permission := host.permissions.get(origin)) and permission.is_current:
                return permission
            response = self._previous.robots(origin) if self._previous else None
            if not (response and is_younger(response, min(self._max_age, LIFETIME))):
                response = await self._follow_robots(f"{origin}/robots.txt", first, in_scope)
            permission = host.permissions[origin] = Permission(origin, response, agent)
        if not permission.failure:
            saved_robots.save(self._store, origin, response.fetched_at or time.time(), rules_in(response))
        for written in permission.robots.sitemaps if in_scope else ():
            if url := resolve_web(response.url, written):
                self._found_sitemap(url)
        return permission

    async def _follow_robots(self, url: str, first: Order, in_scope: bool) -> Response:
        """Redirects that go on too long, or lead off the web, count as no file."""
        for _ in range(MAX_REDIRECTS + 1):
            request = self.request(url, "any")
            request = replace(request, max_bytes=MAX_BYTES, truncate=True, public_only=first.request.public_only)
            order = Order(request, first.retries, first.waits_for_host, is_optional=first.is_optional)
            with self.hosts[split(url).host] as host:
                response = await self._with_retries(host, order, ROBOTS_RETRIES if in_scope and order.retries else 0)
            url = response.location or ""
            if not url.startswith(WEB_PREFIXES) or self._bounds.deny.match(split(url)):
                break
        return response

    async def _with_retries(self, host: HostState, order: Order, least_retries: int = 0) -> Response:
        """`least_retries` applies when the server answers, if only with an error."""
        tries = outages = 0
        while True:
            if order.waits_for_host and host.health_lock.locked():
                async with host.health_lock:
                    pass
            if order.is_optional and (wait := host.throttle.due - time.monotonic()) > LONG_WAIT_SECONDS:
                reason = f"its host asks crawlers to wait {wait:.0f} s, which is too long for a link to another site"
                return Response(order.request.url, failure=Failure("wait", reason))
            sent = time.monotonic()
            response = await self._send(host, order)
            if order.may_stay_open and response.failure and response.failure.cause == "timeout":
                return response
            tries += 1
            retries = max(order.retries, least_retries * bool(response.status))
            may_wait = order.waits_for_host and outages < MAX_OUTAGES and not self._settings.fetch
            if may_wait and await self._was_down(host, response, sent, is_last_chance=tries == max(retries, 1)):
                tries, outages = 0, outages + 1
            elif is_temporary(response) and tries <= retries:
                await asyncio.sleep(backoff(tries))
            else:
                return response

    async def _was_down(self, host: HostState, response: Response, sent: float, is_last_chance: bool) -> bool:
        """Whether a failure came from an outage of the host or the network. If so, this waits for its end."""

        async def is_down(url: str) -> bool:
            answer = await self._send(self.hosts[split(url).host], Order(self.request(url, "none")))
            return is_temporary(answer) or _error(answer) == _error(response)

        if is_temporary(response):
            url = self.outages.check_url(host.name, response, sent) if is_last_chance else None
            return bool(url and await self.outages.wait(host, url, is_down))
        host.errors = host.errors + 1 if _error(response) else 0
        if host.errors < host.max_errors or not (url := self.outages.known_page(host.name)):
            return False
        host.errors, host.max_errors = 0, 2 * host.max_errors
        return await self.outages.wait(host, url, is_down)

    async def _send(self, host: HostState, order: Order, may_repeat: bool = True) -> Response:
        """Make one request when its turn has come. One that never reached the server is repeated once."""
        throttle = host.throttle
        async with host.slots:
            await self._wait_for_turn(host, order)
            sent = time.monotonic()
            throttle.sent(sent)
            self.active, host.active = self.active + 1, host.active + 1
            try:
                response = await asyncio.wrap_future(self._fetch(self._with_cookies(order), bool(throttle.gap)))
            except BrokenExecutor:
                response = Response(order.request.url, failure=LOST)
            self.active, host.active = self.active - 1, host.active - 1
            self._slots.release()
            self._record(host, order, response, sent)
        return await self._send(host, order, False) if may_repeat and response.failure in (STALE, LOST) else response

    async def _wait_for_turn(self, host: HostState, order: Order) -> None:
        """Return when the host's pace allows a request, with one of the crawl's slots taken."""
        throttle = host.throttle
        while True:
            await self._slots.acquire()
            wait = throttle.due - time.monotonic()
            # Through a cluster we cannot tell when a request arrives, so wait for the one in flight to end.
            is_blocked = throttle.remote and throttle.gap and host.active
            if wait <= 0 and not (is_blocked or self.is_stopped or order.is_withdrawn):
                return
            self._slots.release()
            if order.is_withdrawn:
                raise asyncio.CancelledError
            if wait > LONG_WAIT_SECONDS and not host.has_warned and not self.is_stopped:
                host.has_warned = True
                log.warning("%s", host.holdup())
            await asyncio.sleep(wait if wait > 0 else throttle.gap or LONG_WAIT_SECONDS)

    def _with_cookies(self, order: Order) -> Request:
        request = order.request
        if not (order.uses_cookies and (held := self.cookies.header(request.url.partition("#")[0]))):
            return request
        headers = {name.title(): value for name, value in request.headers}
        headers["Cookie"] = merged(headers.get("Cookie", ""), held)
        return replace(request, headers=tuple(headers.items()))

    def _record(self, host: HostState, order: Order, response: Response, sent: float) -> None:
        now, not_before = time.monotonic(), host.throttle.not_before
        is_typical = order.waits_for_host and not (order.request.truncate or order.may_stay_open)
        host.throttle.answered(response, now, is_typical)
        if host.throttle.not_before > not_before:  # a Retry-After, which outlasts the run
            self._saved_hosts.edit(host.name).not_before = time.time() + host.throttle.not_before - now
        if order.uses_cookies:
            self.cookies.keep(response)
        if not is_temporary(response):
            self._last_answered = now
            if response.status:
                self.outages.heard(split(response.url), sent, order.is_page and (response.ok or response.status == 304))


def _error(response: Response) -> int | str | None:
    return response.failure.cause if response.failure else response.status if response.status >= 400 else None
