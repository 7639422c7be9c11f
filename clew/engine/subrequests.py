"""The requests that a rendered page makes. Those that are allowed obey robots.txt and their hosts' delays."""

import asyncio
import ipaddress
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from clew.browser.visit import FILES, MAX_FILE_REQUESTS, Subrequest, Visit
from clew.downloader.downloader import Downloader, Order
from clew.downloader.redaction import secrets_of
from clew.downloader.retries import is_temporary
from clew.engine.pipeline import Pipeline
from clew.models import Request, Response, Verdict
from clew.scope import Patterns
from clew.urls import WEB_PREFIXES, Address, split

MAX_DATA_REQUESTS = 50  # for one page, hops of redirects included
CACHE_BYTES = 64_000_000

_CRAWLER_HEADERS = frozenset(
    {"host", "connection", "content-length", "accept-encoding", "transfer-encoding", "user-agent"}
)


class Files:
    """The scripts and style sheets that a crawl's pages share. Pages that want one together wait for one request."""

    def __init__(self) -> None:
        self._coming: dict[str, asyncio.Future[Response | Verdict]] = {}
        self._held: OrderedDict[str, Response] = OrderedDict()
        self._bytes = 0

    def held(self, key: str) -> Response | None:
        if key in self._held:
            self._held.move_to_end(key)
        return self._held.get(key)

    async def get(self, key: str, fetch: Callable[[], Awaitable[Response | Verdict]]) -> Response | Verdict:
        if key in self._coming:
            return await self._coming[key]
        coming = self._coming[key] = asyncio.get_running_loop().create_future()
        answer = await fetch()
        coming.set_result(answer)
        del self._coming[key]
        # A 401 or 403 is not cached, since another page may send a cookie that works.
        if isinstance(answer, Response) and not (answer.failure or is_temporary(answer) or answer.status in (401, 403)):
            self._held[key] = replace(answer, headers=tuple(pair for pair in answer.headers if pair[0] != "set-cookie"))
            self._bytes += _weight(answer)
            while self._bytes > CACHE_BYTES:
                self._bytes -= _weight(self._held.popitem(last=False)[1])
        return answer


class Subrequests:
    """One page's requests, within its limits. `deliver` gets each one's number and answer, or None for a refusal."""

    def __init__(
        self,
        visit: Visit,
        pipeline: Pipeline,
        downloader: Downloader,
        files: Files,
        deliver: Callable[[int, Response | None], None],
    ) -> None:
        self.data_requests = 0
        self.problem: str | None = None  # why the page may be incomplete
        self.unanswered: dict[int, Order | None] = {}  # by number; None for a file, which other pages may want
        self._home, self._home_is_private = split(visit.url), visit.document.private
        self._settings, self._policy = pipeline.settings, pipeline.policy
        self._downloader, self._files, self._deliver = downloader, files, deliver
        self._file_requests = 0
        self._bytes_left = self._settings.max_bytes
        self._seconds_left = self._settings.timeout  # for data to arrive, or a page that polls would never be done

    async def answer(self, asked: Subrequest) -> None:
        address = split(asked.url)
        # The cache key includes the page's origin, since an answer may be valid only for that origin.
        key = f"{self._home.origin} {asked.url}" if asked.kind in FILES and asked.method == "GET" else None
        if self._policy.deny.match(address) or not permits(self._home, self._policy.scope, asked.method, address):
            self._deliver(asked.number, None)
        elif key and (held := self._files.held(key)):
            self._deliver(asked.number, held)
        elif not self._spend(asked.kind in FILES):
            self.problem = "its requests exceeded the limits for one page"
            self._deliver(asked.number, None)
        else:
            order = self._order(address, asked)
            self.unanswered[asked.number] = None if key else order
            fetch = partial(self._downloader.get, order)
            self._answered(asked, await (self._files.get(key, fetch) if key else fetch()))

    def close(self) -> None:
        """Cancel the requests that have not been sent."""
        for order in filter(None, self.unanswered.values()):
            order.is_withdrawn = True
        self.unanswered.clear()

    def _spend(self, is_file: bool) -> bool:
        if is_file:
            has_room = self._file_requests < MAX_FILE_REQUESTS
        else:
            has_room = self.data_requests < MAX_DATA_REQUESTS and self._seconds_left > 0
        if not has_room or self._bytes_left <= 0:
            return False
        self._file_requests += is_file
        self.data_requests += not is_file
        return True

    def _order(self, address: Address, asked: Subrequest) -> Order:
        settings, trusted = self._settings, self._downloader.trusted
        headers = {name.lower(): value for name, value in asked.headers.items() if name.lower() not in _CRAWLER_HEADERS}
        headers["user-agent"] = settings.user_agent
        # The user's headers are sent only if both the page and the target are on the seeds' origins.
        if is_trusted := address.origin in trusted and self._home.origin in trusted:
            for name, value in settings.headers:
                both = name.lower() == "cookie" and "cookie" in headers
                headers[name.lower()] = f"{value}; {headers['cookie']}" if both else value
        request = Request(
            address.url,
            tuple(headers.items()),
            "any",
            settings.timeout,
            self._bytes_left,
            ca_bundle=settings.ca_bundle,
            method=asked.method,
            payload=asked.payload,
            # A name that looks public may lead anywhere, which only shows when it is looked up.
            public_only=not (self._home_is_private or self._policy.scope.match(address)),
            secrets=secrets_of(settings.headers, settings.seed) if is_trusted else None,
        )
        # A POST may have had its effect, so it is not repeated. The browser sends and keeps the page's cookies.
        in_scope = self._policy.scope.match(address)
        retries = settings.retries if in_scope and asked.method != "POST" else 0
        return Order(
            request, retries, waits_for_host=in_scope, may_stay_open=True, uses_cookies=False, is_optional=not in_scope
        )

    def _answered(self, asked: Subrequest, answer: Response | Verdict) -> None:
        if asked.number not in self.unanswered:
            return
        del self.unanswered[asked.number]
        if isinstance(answer, Verdict):
            self.problem = f"robots.txt forbids its request for {asked.url.partition('?')[0]}"
            self._deliver(asked.number, None)
            return
        self._bytes_left -= len(answer.body or b"")
        if asked.kind not in FILES:
            self._seconds_left -= answer.load_time or 0
        if answer.failure:
            self.problem = f"one of its own requests failed: {answer.failure.reason}"
        elif is_temporary(answer):
            self.problem = f"one of its own requests was answered {answer.status}"
        self._deliver(asked.number, answer)


def permits(home: Address, scope: Patterns, method: str, address: Address) -> bool:
    """Whether a page may make a request. Outside its origin and the scope, it may not POST or use a private host."""
    if not address.url.startswith(WEB_PREFIXES) or method not in ("GET", "OPTIONS", "POST"):
        return False
    if address.origin != home.origin and (
        method == "POST" or (_is_private(address.host) and address.host != home.host)
    ):
        return scope.match(address)
    return True


def _weight(response: Response) -> int:
    return len(response.body or b"") + 2000  # its headers count too


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host.strip("[]")).is_global
    except ValueError:
        name = host.removesuffix(".")
        return "." not in name or name.endswith((".localhost", ".local", ".internal"))
