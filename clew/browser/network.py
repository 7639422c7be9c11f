"""The browser's end of a page's own requests. It has no network: the crawl's loop answers each."""

import asyncio
from collections.abc import Callable

from clew.browser.visit import DATA, FILES, Subrequest
from clew.models import Response
from clew.system.clocks import WorkClock

AT_ONCE = 4
MAX_ASKED = 2000  # with those that are refused or cached, so that a page cannot stop its clock for ever


class Network:
    """One page's requests. Every call must come from one event loop."""

    def __init__(self, send: Callable[[Subrequest], None]) -> None:
        self._send = send
        self._asked = 0
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._awaited: dict[int, asyncio.Future[Response | None]] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._awaited)

    async def answer(
        self, kind: str, method: str, url: str, headers: dict[str, str], payload: bytes | None = None
    ) -> Response | None:
        """One hop; the browser asks again for a redirect's target. None for a request that is refused."""
        if kind not in FILES | DATA or self._asked >= MAX_ASKED:
            return None
        number = self._asked = self._asked + 1
        async with self._turns:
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
    """The browser's time that a page has had, less its waits for answers. It must be read several times a second."""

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
