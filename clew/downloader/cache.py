"""The crawl that --restart set aside, as a cache: its pages are revalidated, or reused if young enough."""

import time
from dataclasses import replace

from clew.downloader.robots import LIFETIME
from clew.models import Response
from clew.store.fetching import PreviousCrawl
from clew.store.folder import StateFolder


class HttpCache:
    """Earlier responses, by URL. With no such crawl, or a damaged one, everything is fetched afresh."""

    def __init__(self, folder: StateFolder, max_age_days: float | None) -> None:
        self._max_age = (max_age_days or 0) * 86_400
        self._crawl = PreviousCrawl(folder)

    def close(self) -> None:
        self._crawl.close()

    def response(self, url: str) -> Response | None:
        """The earlier 200 for a URL, if its body was kept."""
        return self._crawl.response(url)

    def robots(self, origin: str) -> Response | None:
        """The earlier robots.txt, if that is young enough to reuse."""
        earlier = self._crawl.robots(origin)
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
    """The earlier page, as a 304 has confirmed it."""
    fresh = {
        name: value
        for name, value in answer.headers
        if name in ("etag", "last-modified", "date", "cache-control", "expires")
    }
    headers = (*(pair for pair in earlier.headers if pair[0] not in fresh), *fresh.items())
    return replace(
        earlier, headers=headers, fetched_at=answer.fetched_at, load_time=answer.load_time, private=answer.private
    )
