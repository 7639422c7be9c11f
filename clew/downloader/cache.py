"""The crawl that --restart set aside, as a cache: its pages are revalidated, or reused if young enough."""

import time
from dataclasses import replace

from clew.downloader.robots import LIFETIME
from clew.models import Response
from clew.store.fetching import PreviousCrawl
from clew.store.folder import StateFolder

# These describe the stored body or a connection. Many servers put a default Content-Type on a 304.
_NOT_UPDATED = frozenset(
    {"content-encoding", "content-length", "content-range", "content-type"}
    | {"connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"}
)


class HttpCache(PreviousCrawl):
    """Earlier responses, by URL. With no such crawl, or a damaged one, everything is fetched afresh."""

    def __init__(self, folder: StateFolder, max_age_days: float | None) -> None:
        super().__init__(folder)
        self._max_age = (max_age_days or 0) * 86_400

    def young_robots(self, origin: str) -> Response | None:
        """The earlier robots.txt, if that is young enough to reuse."""
        earlier = self.robots(origin)
        return earlier if earlier and _age(earlier) < min(self._max_age, LIFETIME) else None

    def is_young(self, earlier: Response) -> bool:
        return 0 <= _age(earlier) < self._max_age


def _age(earlier: Response) -> float:
    return time.time() - (earlier.fetched_at or 0)


def conditions(earlier: Response) -> list[tuple[str, str]]:
    """The headers that ask for a page only if it has changed."""
    pairs = (
        ("If-None-Match", earlier.header("etag")),
        ("If-Modified-Since", earlier.header("last-modified")),
    )
    return [(name, value) for name, value in pairs if value and value.isascii() and value.isprintable()]


def revalidated(earlier: Response, answer: Response) -> Response:
    """The earlier page, with the headers of the 304 that confirmed it (RFC 9111, 3.2)."""
    hop_by_hop = {name.strip() for name in (answer.header("connection") or "").lower().split(",")}
    updated = {name for name, _ in answer.headers} - hop_by_hop - _NOT_UPDATED
    headers = (
        *(pair for pair in earlier.headers if pair[0] not in updated),
        *(pair for pair in answer.headers if pair[0] in updated),
    )
    return replace(
        earlier,
        revalidated=True,
        headers=headers,
        fetched_at=answer.fetched_at,
        load_time=answer.load_time,
        private=answer.private,
    )
