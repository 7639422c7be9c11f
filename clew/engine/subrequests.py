"""The requests that a rendered page makes. Those that are allowed obey robots.txt and their hosts' delays."""

import asyncio
import ipaddress
from collections import OrderedDict
from dataclasses import replace

from clew.browser.visit import FILES, MAX_FILE_REQUESTS, Subrequest, Visit
from clew.downloader.cookies import merged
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

    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._coming: dict[str, asyncio.Future[Response | Verdict]] = {}
        self._held: OrderedDict[str, Response] = OrderedDict()
        self._bytes = 0

    def held(self, key: str) -> Response | None:
        if key in self._held:
            self._held.move_to_end(key)
        return self._held.get(key)

    async def get(self, key: str, order: Order) -> Response | Verdict:
        if key in self._coming:
            return await self._coming[key]
        self._coming[key] = asyncio.Future()
        answer = await self._downloader.get(order)
        self._coming.pop(key).set_result(answer)
        # A 401 or 403 is not cached, since another page may send a cookie that works.
        if isinstance(answer, Response) and not (answer.failure or is_temporary(answer) or answer.status in (401, 403)):
            self._held[key] = replace(answer, headers=tuple(pair for pair in answer.headers if pair[0] != "set-cookie"))
            self._bytes += _weight(answer)
            while self._bytes > CACHE_BYTES:
                self._bytes -= _weight(self._held.popitem(last=False)[1])
        return answer


class Subrequests:
    """One page's requests, within its limits."""

    def __init__(self, visit: Visit, pipeline: Pipeline, downloader: Downloader, files: Files) -> None:
        self.data_requests = 0
        self.problem: str | None = None  # why the page may be incomplete
        self.unanswered: dict[int, Order | None] = {}  # by number; None for a file, which other pages may want
        self._home, self._home_is_private = split(visit.url), visit.document.private
        self._settings, self._policy = pipeline.settings, pipeline.policy
        self._downloader, self._files = downloader, files
        self._file_requests = 0
        self._bytes_left = self._settings.max_bytes
        self._seconds_left = self._settings.timeout  # for data to arrive, or a page that polls would never be done

    async def answer(self, asked: Subrequest) -> Response | None:
        """Returns None for a refusal."""
        address, is_file = split(asked.url), asked.kind in FILES
        if self._policy.deny.match(address) or not permits(self._home, self._policy.scope, asked.method, address):
            return None
        # The cache key includes the page's origin, since an answer may be valid only for that origin.
        key = f"{self._home.origin} {asked.url}" if is_file and asked.method == "GET" else None
        if key and (held := self._files.held(key)):
            return held
        has_room_for_data = self.data_requests < MAX_DATA_REQUESTS and self._seconds_left > 0
        if self._bytes_left <= 0 or not (self._file_requests < MAX_FILE_REQUESTS if is_file else has_room_for_data):
            self.problem = "its requests exceeded the limits for one page"
            return None
        self._file_requests += is_file
        self.data_requests += not is_file

        order = self._order(address, asked)
        self.unanswered[asked.number] = None if key else order
        answer = await (self._files.get(key, order) if key else self._downloader.get(order))
        del self.unanswered[asked.number]
        if isinstance(answer, Verdict):
            self.problem = f"robots.txt forbids its request for {asked.url.partition('?')[0]}"
            return None
        self._bytes_left -= len(answer.body or b"")
        self._seconds_left -= 0 if is_file else answer.load_time or 0
        if answer.failure:
            self.problem = f"one of its own requests failed: {answer.failure.reason}"
        elif is_temporary(answer):
            self.problem = f"one of its own requests was answered {answer.status}"
        return answer

    def close(self) -> None:
        """Cancel the requests that have not been sent."""
        for order in filter(None, self.unanswered.values()):
            order.is_withdrawn = True

    def _order(self, address: Address, asked: Subrequest) -> Order:
        settings, trusted, in_scope = self._settings, self._downloader.trusted, self._policy.scope.match(address)
        headers = {name.lower(): value for name, value in asked.headers.items() if name.lower() not in _CRAWLER_HEADERS}
        headers["user-agent"] = settings.user_agent
        # The user's headers are sent only if both the page and the target are on the seeds' origins.
        if is_trusted := address.origin in trusted and self._home.origin in trusted:
            for name, value in settings.headers:
                both = name.lower() == "cookie" and "cookie" in headers
                headers[name.lower()] = merged(value, headers["cookie"]) if both else value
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
            public_only=not (self._home_is_private or in_scope),
            secrets=secrets_of(settings.headers, settings.seed) if is_trusted else None,
        )
        # A POST may have had its effect, so it is not repeated. The browser sends and keeps the page's cookies.
        retries = settings.retries if in_scope and asked.method != "POST" else 0
        return Order(
            request, retries, waits_for_host=in_scope, may_stay_open=True, uses_cookies=False, is_optional=not in_scope
        )


def permits(home: Address, scope: Patterns, method: str, address: Address) -> bool:
    """Whether a page may make a request. Outside its origin and the scope, it may not POST or use a private host."""
    if not address.url.startswith(WEB_PREFIXES) or method not in ("GET", "OPTIONS", "POST"):
        return False
    is_risky = method == "POST" or (_is_private(address.host) and address.host != home.host)
    return not is_risky or address.origin == home.origin or scope.match(address)


def _weight(response: Response) -> int:
    return len(response.body or b"") + 2000  # its headers count too


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host.strip("[]")).is_global
    except ValueError:
        name = host.removesuffix(".")
        return "." not in name or name.endswith((".localhost", ".local", ".internal"))
