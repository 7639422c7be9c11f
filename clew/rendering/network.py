"""A page's own requests. The browser has no network: each is made here, by the crawl's HTTP client, or refused."""

import asyncio
import ipaddress
import threading
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import replace

from clew.model import Request, Response
from clew.politeness.pacing import BUSY
from clew.rendering.visit import View, Visit
from clew.scope import Patterns
from clew.sources import http
from clew.urls import WEB_PREFIXES, Address, split

MAX_DATA_REQUESTS = 50  # for one page, hops of redirects included
MAX_FILE_REQUESTS = 200  # scripts and style sheets that are not in the cache
AT_ONCE = 4
CACHE_BYTES = 64_000_000

FILES = frozenset({"Script", "Stylesheet"})
DATA = frozenset({"XHR", "Fetch", "Preflight"})
_OURS = frozenset({"host", "connection", "content-length", "accept-encoding", "transfer-encoding", "user-agent"})


class Files:
    """The scripts and style sheets that a crawl's pages share. Pages that want one together wait for one request."""

    def __init__(self) -> None:
        self.coming: dict[str, asyncio.Task[Response]] = {}
        self._held: OrderedDict[str, Response] = OrderedDict()
        self._bytes = 0

    def get(self, key: str) -> Response | None:
        if key in self._held:
            self._held.move_to_end(key)
        return self._held.get(key)

    async def fill(self, key: str, request: Request) -> Response:
        try:
            response = await _fetch(request)
        finally:
            del self.coming[key]
        if not response.failure and response.status in (200, 301, 302, 307, 308, 404, 410):
            headers = tuple(pair for pair in response.headers if pair[0] != "set-cookie")
            self._held[key] = replace(response, headers=headers)
            self._bytes += _weight(response)
            while self._bytes > CACHE_BYTES:
                self._bytes -= _weight(self._held.popitem(last=False)[1])
        return response


class Network:
    """One page's allowance."""

    def __init__(self, visit: Visit, view: View, files: Files) -> None:
        self._visit, self._view, self._files = visit, view, files
        self._home = split(visit.url)
        self._deny = Patterns(visit.terms.deny)
        self._bytes_left = visit.terms.max_bytes
        self._file_requests = 0
        self._turns = asyncio.Semaphore(AT_ONCE)
        self.closed = False

    def permits(self, kind: str, method: str, address: Address) -> bool:
        if kind not in FILES | DATA or not address.url.startswith(WEB_PREFIXES) or self._deny.match(address):
            return False
        # An app may ask its own site a question by POST. No page may change things elsewhere, or look round the
        # network that the crawler happens to run in.
        if method not in ("GET", "OPTIONS", "POST"):
            return False
        if address.origin != self._home.origin and (
            method == "POST" or (_is_private(address.host) and address.host != self._home.host)
        ):
            return Patterns(self._visit.scope).match(address)
        return True

    async def answer(
        self, kind: str, method: str, url: str, headers: dict[str, str], payload: bytes | None
    ) -> Response | None:
        """One hop; the browser asks again for a redirect's target. None for a request that is refused."""
        address = split(url)
        if not self.permits(kind, method, address):
            return None
        # An answer may be good for one asking origin alone.
        key = f"{self._home.origin} {url}" if kind in FILES and method == "GET" else None
        if key and (held := self._files.get(key)):
            return held
        async with self._turns:
            if key and (held := self._files.get(key)):
                return held
            if self.closed or not self._spend(kind):
                return None
            request = self._request(address, method, headers, payload)
            if key and key not in self._files.coming:
                self._files.coming[key] = asyncio.create_task(self._files.fill(key, request))
            response = await (asyncio.shield(self._files.coming[key]) if key else _fetch(request))
        self._bytes_left -= len(response.body or b"")
        if response.failure:
            self._view.problem = f"one of its own requests failed: {response.failure.reason}"
        elif response.status in BUSY or response.status >= 500:
            self._view.problem = f"one of its own requests was answered {response.status}"
        if response.status in BUSY and address.host == self._home.host:
            self._view.busy = response
        return None if response.failure else response

    async def is_absent(self, address: Address) -> bool:
        """Whether a file's server says that it has no such thing. The file itself is not downloaded."""
        referer = self._home.document if address.origin == self._home.origin else f"{self._home.origin}/"
        response = await _fetch(replace(self._request(address, "GET", {"referer": referer}, None), body="none"))
        return response.status in (404, 410)

    def _spend(self, kind: str) -> bool:
        is_file = kind in FILES
        room = MAX_FILE_REQUESTS - self._file_requests if is_file else MAX_DATA_REQUESTS - self._view.data_requests
        if room <= 0 or self._bytes_left <= 0:
            self._view.problem = "it asked for more than one page may"
            return False
        self._file_requests += is_file
        self._view.data_requests += not is_file
        return True

    def _request(self, address: Address, method: str, asked: dict[str, str], payload: bytes | None) -> Request:
        visit, terms = self._visit, self._visit.terms
        headers = {name.lower(): value for name, value in asked.items() if name.lower() not in _OURS}
        headers["user-agent"] = terms.user_agent
        # A stranger's page must not be able to act in the user's name.
        if address.origin in visit.trusted and self._home.origin in visit.trusted:
            for name, value in visit.headers:
                both = name.lower() == "cookie" and "cookie" in headers
                headers[name.lower()] = f"{value}; {headers['cookie']}" if both else value
        return Request(
            address.url,
            tuple(headers.items()),
            "any",
            terms.timeout,
            self._bytes_left,
            ca_bundle=terms.ca_bundle,
            method=method,
            payload=payload,
        )


def _weight(response: Response) -> int:
    return len(response.body or b"") + 2000  # its headers count too


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host.strip("[]")).is_global
    except ValueError:
        name = host.removesuffix(".")
        return "." not in name or name.endswith((".localhost", ".local", ".internal"))


async def _fetch(request: Request) -> Response:
    """On a thread that can be left behind, as asyncio's own would hold up the exit for a slow server."""
    future: Future[Response] = Future()
    future.set_running_or_notify_cancel()
    threading.Thread(target=lambda: future.set_result(http.fetch(request)), name="clew-fetch", daemon=True).start()
    return await asyncio.wrap_future(future)
