"""`crawl`: the pages of one host in breadth-first order, with no state, no trap rules and no report."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Final, Protocol, runtime_checkable
from urllib.parse import urljoin, urlsplit

from clew.downloader.cookies import Cookies
from clew.downloader.http import STALE, fetch
from clew.downloader.retries import backoff, may_pass
from clew.downloader.robots import Permission, RobotsCache, as_robots_request, next_hop
from clew.downloader.throttle import Throttle
from clew.errors import ClewError
from clew.models import Request, Response
from clew.parsing import parse
from clew.parsing.robots import product_token
from clew.urls import WEB_PREFIXES, normalise, split
from clew.version import VERSION

MAX_REDIRECTS: Final = 10

_log = logging.getLogger("clew")


@runtime_checkable
class HtmlFetcher(Protocol):
    """Whatever gives `crawl` a page's links."""

    def get_urls(self, url: str) -> Iterable[str]:
        """The links of the page at `url`, in order. `crawl` resolves relative ones against `url`."""


def crawl(start_url: str, fetcher: HtmlFetcher, max_pages: int = 50, *, workers: int = 1) -> list[str]:
    """Up to `max_pages` URLs on the exact hostname of `start_url`, in breadth-first order.

    Fragments are stripped and relative links resolved; otherwise URLs stay as the fetcher spelled them.
    The fetcher is called once for each URL returned, and for no other. If it raises, that URL stays in the
    list as a page without links, and a warning goes to the "clew" logger.

    With more `workers` the list is the same, and the fetcher is called from that many threads.
    """
    if workers < 1:
        raise ValueError("workers must be 1 or more")
    host = _hostname(start_url)
    if not host:
        raise ValueError(f"start_url must be an absolute URL such as https://example.com/, not {start_url!r}")
    frontier = deque([start_url.partition("#")[0]])
    seen = set(frontier)
    visited: list[str] = []
    pending: deque[Future[list[str]]] = deque()
    pool = ThreadPoolExecutor(workers, "clew-crawl")
    try:
        while pending or (frontier and len(visited) < max_pages):
            if frontier and len(visited) < max_pages:
                # Links only ever join the back of the queue, so all that is in it may be fetched at once.
                visited.append(frontier.popleft())
                if workers > 1:
                    pending.append(pool.submit(_links, fetcher, visited[-1]))
                    continue
                links = _links(fetcher, visited[-1])
            else:
                links = pending.popleft().result()
            for link in links:
                if _hostname(link) == host and link not in seen:
                    seen.add(link)
                    frontier.append(link)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return visited


def _links(fetcher: HtmlFetcher, url: str) -> list[str]:
    get_urls = fetcher.get_urls  # an object that is no fetcher is the caller's mistake, not a bad page
    try:
        written = [link.partition("#")[0] for link in get_urls(url)]
    except Exception as error:
        _log.warning("No links from %s: %s", url, str(error) or type(error).__name__)
        return []
    links = []
    for link in filter(None, written):
        with suppress(ValueError):
            links.append(link if _hostname(link) and urlsplit(link).scheme else urljoin(url, link))
    return links


def _hostname(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


@dataclass(slots=True)
class _Host:
    """One host's throttle, and the locks by which threads take turns at it."""

    throttle: Throttle
    turn: threading.Lock = field(default_factory=threading.Lock)  # held for the length of a paced request
    robots: threading.Lock = field(default_factory=threading.Lock)  # held while its robots.txt is asked for


class HttpFetcher:
    """An HtmlFetcher for the live web, safe to share between threads.

    It obeys robots.txt and a page's `nofollow`, and keeps a host's requests `delay` seconds apart, or more if
    the host asks or struggles. With `delay=0` and no Crawl-delay, requests may overlap. `timeout` bounds each,
    and one whose failure may pass is repeated up to `retries` times.
    """

    def __init__(
        self,
        *,
        delay: float = 0.5,
        timeout: float = 30.0,
        user_agent: str = f"Clew/{VERSION}",
        ca_bundle: str | None = None,
        retries: int = 0,
    ) -> None:
        self._delay, self._timeout, self._agent, self._ca_bundle = delay, timeout, user_agent, ca_bundle
        self._retries = retries
        self._lock = threading.Lock()
        self._cookies = Cookies()
        self._hosts: dict[str, _Host] = {}
        self._robots = RobotsCache(user_agent)

    def get_urls(self, url: str) -> list[str]:
        """The absolute links to pages from where `url` leads, after any redirects.

        Raises ClewError, saying why, when the page cannot or may not be fetched.
        """
        response = self._follow(url)
        if not response.ok:
            raise ClewError(f"{response.url} could not be fetched: {_why(response)}.")
        if response.body is None:
            return []
        page = parse(response, agent=product_token(self._agent))
        if cut := page.metadata.get("cut"):
            _log.warning("%s passed a limit: %s", response.url, cut)
        return [] if page.nofollow else list(dict.fromkeys(page.leads_to()))

    def _follow(self, url: str) -> Response:
        target = normalise(url)
        for _ in range(MAX_REDIRECTS + 1):
            if target is None or not target.startswith(WEB_PREFIXES):
                raise ClewError(f"{target or url} is not an http or https URL.")
            self._check_robots(target)
            response = self._fetch(target, is_page=True)
            if response.location is None:
                return response
            target = response.location
        raise ClewError(f"{url} redirects more than {MAX_REDIRECTS} times.")

    def _check_robots(self, url: str) -> None:
        address = split(url)
        host = self._host(url)
        with host.robots:
            permission = self._robots.get(address.origin) or self._ask_robots(address.origin)
        if permission.failure:
            raise ClewError(f"{url} was not fetched, since its rules are unavailable: {permission.failure.reason}.")
        host.throttle.crawl_delay = permission.robots.delay or 0.0
        if not permission.robots.allows(url):
            raise ClewError(f"robots.txt forbids {url}.")

    def _ask_robots(self, origin: str) -> Permission:
        url: str | None = f"{origin}/robots.txt"
        hops = 0
        while url:
            response = self._fetch(url, is_page=False)
            url, hops = next_hop(response, hops), hops + 1
        with self._lock:
            return self._robots.put(origin, response)

    def _fetch(self, url: str, *, is_page: bool) -> Response:
        response = self._send(url, is_page)
        if response.failure is STALE:
            response = self._send(url, is_page)
        for tries in range(1, self._retries + 1):
            if not may_pass(response):
                break
            time.sleep(backoff(tries))
            response = self._send(url, is_page)
        return response

    def _host(self, url: str) -> _Host:
        return self._hosts.setdefault(split(url).host, _Host(Throttle(self._delay)))

    def _send(self, url: str, is_page: bool) -> Response:
        host = self._host(url)
        with host.turn if host.throttle.gap else nullcontext():
            time.sleep(max(0.0, host.throttle.due - time.monotonic()))
            with self._lock:
                host.throttle.sent(time.monotonic())
                cookie = self._cookies.header(url)
            headers = (("User-Agent", self._agent), *([("Cookie", cookie)] if cookie else []))
            request = Request(url, headers, timeout=self._timeout, ca_bundle=self._ca_bundle)
            response = fetch(request if is_page else as_robots_request(request))
            with self._lock:
                host.throttle.answered(response, time.monotonic(), typical=is_page)
                self._cookies.keep(response)
        return response


def _why(response: Response) -> str:
    return response.failure.reason if response.failure else f"the server answered {response.status}"
