"""What the downloader keeps: cookies and last tries, and what it looks up in other tables."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from clew.errors import ClewError
from clew.models import PASSING_CAUSES, PASSING_STATUSES, Look, Rendered, Response
from clew.store import robots
from clew.store.codec import decompress
from clew.store.database import Store, reading
from clew.store.folder import StateFolder
from clew.store.keys import Keys

_MAY_PASS = f"""(
    (fate = 'failed' AND rule IN {(*PASSING_CAUSES, "robots-unavailable")})
    OR (fate IN ('downloaded', 'checked') AND status IN {tuple(sorted(PASSING_STATUSES))})
)"""


def cookies(store: Store) -> list[list[Any]]:
    """The fields of each cookie, those of the domain that changed last at the end."""
    rows = store.execute("SELECT held FROM cookies ORDER BY rowid").fetchall()
    return [fields for (held,) in rows for fields in json.loads(held)]


def save_cookies(store: Store, domain: str, held: Sequence[tuple[Any, ...]]) -> None:
    """Replace all of a domain's cookies."""
    if held:
        store.execute("INSERT OR REPLACE INTO cookies VALUES (?, ?)", (domain, json.dumps(held)))
    else:
        store.execute("DELETE FROM cookies WHERE domain = ?", (domain,))


def count_may_pass(store: Store) -> int:
    """How many URLs stand with a failure that may pass."""
    return int(store.one(f"SELECT count(*) FROM urls WHERE {_MAY_PASS}"))


def due_a_last_try(store: Store) -> list[tuple[int, str, int]]:
    """The id, host and purpose of each URL that is owed a last try or whose failure may pass, and has not had one."""
    query = f"""
        SELECT id, host, purpose FROM urls LEFT JOIN last_tries USING (id)
        WHERE fate != 'queued' AND coalesce(due, {_MAY_PASS}) ORDER BY id
    """
    return store.execute(query).fetchall()


def owe_last_tries(store: Store, ids: Iterable[int]) -> None:
    for id in ids:
        store.execute("INSERT OR IGNORE INTO last_tries VALUES (?, 1)", (id,))


def spend_last_tries(store: Store, ids: Iterable[int]) -> None:
    for id in ids:
        store.execute("INSERT OR REPLACE INTO last_tries VALUES (?, 0)", (id,))


def health_check_urls(store: Store, most: int) -> list[str]:
    """For each of some hosts, a URL that it has answered."""
    return [url for (url,) in store.execute("SELECT witness FROM hosts WHERE witness IS NOT NULL LIMIT ?", (most,))]


def latest_pages(store: Store, host: str, most: int) -> list[str]:
    query = "SELECT final_url FROM pages WHERE host = ? AND counted ORDER BY seq DESC LIMIT ?"
    return [url for (url,) in store.execute(query, (host, most))]


class PreviousCrawl:
    """The responses of the crawl that --restart set aside. One that is missing or damaged has none."""

    def __init__(self, folder: StateFolder) -> None:
        self._open = ExitStack()
        self._crawl: tuple[Store, Keys] | None = None
        with suppress(ClewError, sqlite3.DatabaseError):
            store = self._open.enter_context(reading(folder))
            self._crawl = store, Keys(store)

    def close(self) -> None:
        self._open.close()

    def response(self, url: str) -> Response | None:
        """The 200 for a URL, if its body was kept."""
        return self._ask(lambda store, keys: _response(store, keys.find(url), url))

    def robots(self, origin: str) -> Response | None:
        return self._ask(lambda store, _: robots.response(store, origin))

    def _ask(self, question: Callable[[Store, Keys], Response | None]) -> Response | None:
        try:
            return question(*self._crawl) if self._crawl else None
        except sqlite3.DatabaseError:
            self._crawl = None
            return None


def _response(store: Store, id: int | None, url: str) -> Response | None:
    query = (
        "SELECT headers, body, size, fetched_at, load_time, notes FROM pages JOIN contents USING (seq)"
        " WHERE id = ? AND status = 200 AND body IS NOT NULL"
    )
    if not (row := store.execute(query, (id,)).fetchone()):
        return None
    headers = tuple((name, value) for name, value in json.loads(row[0]))
    response = Response(url, 200, headers, decompress(row[1]), row[2], fetched_at=row[3], load_time=row[4])
    if (scores := json.loads(row[5] or "{}").get("render", {})).get("rendered"):
        response.rendered = Rendered(Look(scores["static"], tuple(scores["signs"])), app=scores["app"], kept=scores)
    return response
