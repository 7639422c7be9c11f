"""The downloader's queries: cookies, rechecks, URLs for health checks, and the previous crawl's pages."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from clew.errors import ClewError
from clew.models import DOUBTED, TEMPORARY_CAUSES, TEMPORARY_STATUSES, Look, Rendered, Response
from clew.store import robots
from clew.store.codec import decompress
from clew.store.database import Store, in_memory, reading
from clew.store.folder import StateFolder
from clew.store.keys import Keys

_TEMPORARY = f"""(
    (fate = 'failed' AND rule IN {(*TEMPORARY_CAUSES, "robots-unavailable")})
    OR (fate IN ('downloaded', 'checked') AND status IN {tuple(sorted(TEMPORARY_STATUSES))})
)"""


SAME_PAGE_PHRASES = 12  # new phrases, such as a time, that the same page may have on each request
SAME_PAGE_WORDS = 20  # by which its length may differ


class Answer(NamedTuple):
    """Enough of an answer to see whether it has changed."""

    status: int
    title: str = ""
    words: int = 0

    @property
    def is_page(self) -> bool:
        return self.status < 300

    def is_like(self, other: "Answer") -> bool:
        return self[:2] == other[:2] and abs(self.words - other.words) <= SAME_PAGE_WORDS


class Suspect(NamedTuple):
    """A URL whose answer may be due to a temporary problem on its site."""

    id: int
    url: str
    host: str
    location: str | None
    answer: Answer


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


def count_temporary_failures(store: Store) -> int:
    """How many URLs ended with a temporary failure."""
    return int(store.one(f"SELECT count(*) FROM urls WHERE {_TEMPORARY}"))


def temporary_failures(store: Store) -> list[tuple[int, str, int]]:
    """The id, host and purpose of each URL with a temporary failure that has not had its last try."""
    return store.execute(f"SELECT id, host, purpose FROM urls WHERE {_TEMPORARY} AND id NOT IN rechecked").fetchall()


def suspects(store: Store) -> list[Suspect]:
    """URLs not yet rechecked that gave a permanent error, a temporary redirect, or the same page as the one before."""
    query = f"""
        WITH runs AS (
            SELECT host, title, words FROM (
                SELECT host, title, words, (original OR title != '' AND new_phrases < {SAME_PAGE_PHRASES})
                AND title = lag(title) OVER by_host AND words = lag(words) OVER by_host AS is_again
                FROM pages WHERE counted AND html AND NOT reused WINDOW by_host AS (PARTITION BY host ORDER BY seq)
            ) WHERE is_again
        )
        SELECT * FROM (
            SELECT id, url, host, (SELECT url FROM urls WHERE id = u.target), status, '', 0 FROM urls u
            WHERE status >= 400 AND NOT {_TEMPORARY} AND fate != 'failed'
            OR status IN (302, 303, 307) AND fate = 'redirected' AND NOT marks & {DOUBTED}
            UNION ALL SELECT id, final_url, host, NULL, status, title, words FROM pages
            WHERE counted AND html AND (host, title, words) IN runs
        ) WHERE id NOT IN rechecked ORDER BY id
    """
    return [Suspect(id, url, host, to, Answer(*answer)) for id, url, host, to, *answer in store.execute(query)]


def mark_rechecked(store: Store, ids: Iterable[int]) -> None:
    store.execute("INSERT OR IGNORE INTO rechecked SELECT value FROM json_each(?)", (json.dumps([*ids]),))


def forget_rechecks(store: Store) -> None:
    store.execute("DELETE FROM rechecked")


def has_page_after(store: Store, host: str, id: int) -> bool:
    """Whether a host has given a page for a link that was found after this URL."""
    query = "SELECT 1 FROM urls JOIN pages USING (id) WHERE id > ? AND urls.host = ? AND counted AND NOT hops"
    return bool(store.one(query, id, host))


def known_urls(store: Store, most: int) -> list[str]:
    """For each of some hosts, a URL that it has answered."""
    return [url for (url,) in store.execute("SELECT known_url FROM hosts WHERE known_url NOTNULL LIMIT ?", (most,))]


def latest_pages(store: Store, host: str, most: int) -> list[str]:
    """A host's latest pages, except redirect targets: a maintenance page works when nothing else does."""
    query = "SELECT url FROM pages WHERE host = ? AND counted AND url = final_url ORDER BY seq DESC LIMIT ?"
    return [url for (url,) in store.execute(query, (host, most))]


def earlier_pages(store: Store) -> Iterator[str]:
    """The URLs of the previous crawl's pages, without traps. One that is missing or damaged has none."""
    with suppress(ClewError, sqlite3.DatabaseError), reading(store.folder.previous) as previous:
        yield from (url for (url,) in previous.execute("SELECT final_url FROM pages WHERE counted AND kind != 'trap'"))


def add_unlinked(store: Store, url: str, status: int, location: str | None) -> None:
    """Record what a page of the previous crawl answers, now that nothing links to it."""
    store.execute("INSERT INTO unlinked VALUES (?, ?, ?)", (url, status, location))


def unlinked_answer(store: Store, url: str) -> tuple[int, str | None] | None:
    """Its status, which is 0 if there was no answer, and where it redirects. None if it has not been checked."""
    return next(store.execute("SELECT status, location FROM unlinked WHERE url = ?", (url,)), None)


class PreviousCrawl(ExitStack):
    """The responses of the crawl that --restart set aside.

    It has none if it is missing or damaged, or if it sent other --header names: it may have had another login.
    """

    def __init__(self, folder: StateFolder, header_names: list[str]) -> None:
        super().__init__()
        self._store, self._keys, self.cookies = (empty := in_memory()), Keys(empty), []
        with suppress(ClewError, sqlite3.DatabaseError):
            store = self.enter_context(reading(folder))
            if store.meta.settings.get("header", []) == header_names:
                self._store, self._keys, self.cookies = store, Keys(store), cookies(store)

    def response(self, url: str) -> Response | None:
        """The 200 for a URL, if its body was kept and any rendering was complete."""
        with suppress(sqlite3.DatabaseError):
            return _response(self._store, self._keys.find(url), url)
        return None

    def robots(self, origin: str) -> Response | None:
        with suppress(sqlite3.DatabaseError):
            return robots.response(self._store, origin)
        return None


def _response(store: Store, id: int | None, url: str) -> Response | None:
    query = (
        "SELECT headers, body, size, fetched_at, load_time, notes FROM pages JOIN contents USING (seq)"
        " WHERE id = ? AND status = 200 AND body IS NOT NULL AND json_extract(notes, '$.render.problem') IS NULL"
    )
    if not (row := store.execute(query, (id,)).fetchone()):
        return None
    headers = tuple((name, value) for name, value in json.loads(row[0]))
    response = Response(url, 200, headers, decompress(row[1]), row[2], fetched_at=row[3], load_time=row[4])
    if (scores := json.loads(row[5] or "{}").get("render", {})).get("rendered"):
        response.rendered = Rendered(Look(scores["static"], tuple(scores["signs"])), app=scores["app"], kept=scores)
    return response
