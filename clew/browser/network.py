"""The requests that a rendered page makes. The browser has no network access: the crawl's loop answers each one."""

import asyncio
from collections.abc import Callable

from clew.browser.visit import DATA, FILES, Subrequest
from clew.models import Response
from clew.system.clocks import WorkClock

MAX_CONCURRENT_REQUESTS = 4
MAX_REQUESTS = 2000  # refused and cached ones included, so that a page cannot pause its PageClock for ever


class Network:
    """One page's requests. Every call must come from one event loop."""

    def __init__(self, send: Callable[[Subrequest], None]) -> None:
        self._send = send
        self._asked = 0
        self._slots = asyncio.Semaphore(MAX_CONCURRENT_REQUESTS)
        self._awaited: dict[int, asyncio.Future[Response | None]] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._awaited)

    async def answer(
        self, kind: str, method: str, url: str, headers: dict[str, str], payload: bytes | None = None
    ) -> Response | None:
        """Make one request, without following redirects. Returns None if the request is refused."""
        if kind not in FILES | DATA or self._asked >= MAX_REQUESTS:
            return None
        number = self._asked = self._asked + 1
        async with self._slots:
            future: asyncio.Future[Response | None] = asyncio.Future()
            self._awaited[number] = future
            self._send(Subrequest(number, kind, method, url, headers, payload))
            try:
                return await future
            finally:
                del self._awaited[number]

    def deliver(self, number: int, response: Response | None) -> None:
        if (future := self._awaited.get(number)) and not future.done():
            future.set_result(response)


class PageClock:
    """The browser time that a page has used, excluding waits for responses. Call `read` several times a second."""

    def __init__(self, browser: WorkClock, network: Network) -> None:
        self._browser, self._network = browser, network
        self._last = browser.read()
        self._seconds = 0.0

    def read(self) -> float:
        now = self._browser.read()
        if not self._network.is_waiting:
            self._seconds += now - self._last
        self._last = now
        return self._seconds
