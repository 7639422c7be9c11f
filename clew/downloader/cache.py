"""The crawl that --restart set aside, as a cache: its pages are revalidated, or reused if young enough."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from clew.downloader.robots_cache import LIFETIME
from clew.errors import ClewError
from clew.models import Look, Rendered, Response
from clew.store.codec import decompress
from clew.store.database import Store, reading
from clew.store.folder import StateFolder
from clew.store.keys import Keys


class HttpCache:
    """With no such crawl, or a damaged one, everything is fetched afresh."""

    def __init__(self, folder: StateFolder, max_age_days: float | None) -> None:
        self._max_age = (max_age_days or 0) * 86_400
        self._open = ExitStack()
        self._crawl: tuple[Store, Keys] | None = None
        with suppress(ClewError, sqlite3.DatabaseError):
            store = self._open.enter_context(reading(folder))
            self._crawl = store, Keys(store)

    def close(self) -> None:
        self._open.close()

    def response(self, url: str) -> Response | None:
        """The earlier 200 for a URL, if its body was kept."""
        query = (
            "SELECT headers, body, size, fetched_at, load_time, notes FROM pages JOIN contents USING (seq)"
            " WHERE id = ? AND status = 200 AND body IS NOT NULL"
        )
        row = self._row(lambda store, keys: store.execute(query, (keys.find(url),)))
        if not row:
            return None
        headers = tuple((name, value) for name, value in json.loads(row[0]))
        response = Response(url, 200, headers, decompress(row[1]), row[2], fetched_at=row[3], load_time=row[4])
        if (scores := json.loads(row[5] or "{}").get("render", {})).get("rendered"):
            response.rendered = Rendered(Look(scores["static"], tuple(scores["signs"])), app=scores["app"], kept=scores)
        return response

    def robots(self, origin: str) -> Response | None:
        """The earlier robots.txt, if that is young enough to reuse."""
        since = time.time() - min(self._max_age, LIFETIME)
        query = "SELECT body, fetched_at FROM robots WHERE origin = ? AND fetched_at > ?"
        row = self._row(lambda store, _: store.execute(query, (origin, since)))
        return Response(f"{origin}/robots.txt", 200, body=row[0], fetched_at=row[1]) if row else None

    def is_young(self, earlier: Response) -> bool:
        return 0 <= time.time() - (earlier.fetched_at or 0) < self._max_age

    def _row(self, ask: Callable[[Store, Keys], sqlite3.Cursor]) -> Any:
        try:
            return self._crawl and ask(*self._crawl).fetchone()
        except sqlite3.DatabaseError:
            self._crawl = None
            return None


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
    return replace(earlier, headers=headers, fetched_at=answer.fetched_at, load_time=answer.load_time)
