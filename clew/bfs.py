"""`crawl`: the pages of one host in breadth-first order, with no state, no trap rules and no report."""

import asyncio
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Final, Protocol, runtime_checkable
from urllib.parse import urljoin, urlsplit

from clew.downloader.cookies import Cookies
from clew.downloader.downloader import Downloader, Order
from clew.downloader.http import fetch
from clew.errors import ClewError
from clew.frontier.policy import Hooks, Policy
from clew.models import Response, Verdict
from clew.parsing import parse
from clew.parsing.robots import product_token
from clew.settings import Settings
from clew.store.database import in_memory
from clew.store.tables import Host, Table
from clew.system.threads import Threads
from clew.urls import WEB_PREFIXES, normalise
from clew.version import VERSION

MAX_REDIRECTS: Final = 10

_log = logging.getLogger("clew")


@runtime_checkable
class HtmlFetcher(Protocol):
    """Any object that can list a page's links for `crawl`."""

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
    pool = ThreadPoolExecutor(workers, "clew-crawl")
    found: dict[str, None] = {}  # the URLs, in order
    pending: deque[Callable[[], list[str]]] = deque()  # for each URL found, a function that returns its links

    def add(url: str) -> None:
        if len(found) < max_pages and url not in found and _hostname(url) == host:
            found[url] = None
            links = partial(_links, fetcher, url)
            pending.append(pool.submit(links).result if workers > 1 else links)

    try:
        add(start_url.partition("#")[0])
        while pending:
            for link in pending.popleft()():
                add(link)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return list(found)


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


class HttpFetcher:
    """An HtmlFetcher for the live web, safe to share between threads.

    It obeys robots.txt and a page's `nofollow`, and keeps a host's requests `delay` seconds apart, or more if
    the host sets a Crawl-delay or is overloaded. With `delay=0` and no Crawl-delay, requests may overlap. `timeout`
    limits each request, and a temporary failure is retried up to `retries` times.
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
        settings = Settings(delay=(str(delay),), timeout=timeout, user_agent=user_agent, ca_bundle=ca_bundle)
        settings = replace(settings, per_host=1 if delay else settings.concurrency)
        store, threads = in_memory(), Threads()
        weakref.finalize(self, threads.shutdown)
        self._retries, self._agent = retries, product_token(user_agent)
        self._loop = _shared_loop()
        self._downloader = Downloader(
            settings,
            store,
            Table(store, Host),
            Policy(settings, (), Hooks()),
            Cookies(),
            lambda request, _: threads.submit(fetch, request),
        )

    def get_urls(self, url: str) -> list[str]:
        """The absolute URLs of the pages that `url` links to. Redirects are followed.

        Raises ClewError, saying why, when the page cannot or may not be fetched.
        """
        response = asyncio.run_coroutine_threadsafe(self._follow(url), self._loop).result()
        if not response.ok:
            reason = response.failure.reason if response.failure else f"the server answered {response.status}"
            raise ClewError(f"{response.url} could not be fetched: {reason}.")
        if response.body is None:
            return []
        page = parse(response, agent=self._agent)
        if cut := page.metadata.get("cut"):
            _log.warning("%s passed a limit: %s", response.url, cut)
        return [] if page.nofollow else list(dict.fromkeys(page.leads_to()))

    async def _follow(self, url: str) -> Response:
        target = normalise(url)
        for _ in range(MAX_REDIRECTS + 1):
            if target is None or not target.startswith(WEB_PREFIXES):
                raise ClewError(f"{target or url} is not an http or https URL.")
            response = await self._downloader.get(
                Order(self._downloader.request(target), self._retries, waits_for_host=True)
            )
            if isinstance(response, Verdict):
                raise ClewError(f"robots.txt forbids {target}.")
            if response.location is None:
                return response
            target = response.location
        raise ClewError(f"{url} redirects more than {MAX_REDIRECTS} times.")


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """The event loop of all fetchers, which runs on a thread of its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="clew-fetcher", daemon=True).start()
    return loop
