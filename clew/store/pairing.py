"""Two crawls' URLs in one temporary file, each in a table by the key that both share."""

from collections.abc import Callable, Iterator
from sqlite3 import Connection
from typing import NamedTuple, TypeAlias

from clew.models import Purpose
from clew.store.database import Store

Scratch: TypeAlias = Connection


class Seen(NamedTuple):
    """One web URL in one crawl."""

    id: int
    url: str  # a page's final URL
    fate: str
    status: int | None
    reason: str | None
    purpose: int
    parent: int | None
    is_page: int  # one of the unique pages
    title: str
    words: int
    is_partial: int  # some of its links may have been missed
    metadata: str  # JSON


_SELECT = """
    SELECT id, coalesce(final_url, u.url), fate, u.status, reason, purpose, parent,
    coalesce(counted AND fate = 'downloaded', 0) AS is_page, title, words,
    coalesce(json_extract(metadata, '$.cut'), json_extract(notes, '$.render.problem')) IS NOT NULL, metadata
    FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq) WHERE internal >= 0
"""
_WIDTH = len(Seen._fields)


class UrlsByKey:
    """One crawl's table. `key` takes a URL and its purpose. Of several URLs with one key, the first page is kept."""

    def __init__(self, scratch: Scratch, table: str, store: Store, key: Callable[[str, int], str]) -> None:
        self._scratch, self._table = scratch, table
        scratch.execute(f"CREATE TABLE {table} ({', '.join(Seen._fields)}, key TEXT PRIMARY KEY)")
        for condition in ("is_page", "NOT is_page"):
            rows = ((*row, key(row[1], row[5])) for row in store.execute(f"{_SELECT} AND {condition} ORDER BY id"))
            scratch.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({'?, ' * _WIDTH}?)", rows)
        scratch.execute(f"CREATE INDEX {table}_by_parent ON {table} (parent)")

    def get(self, key: str) -> Seen | None:
        row = self._scratch.execute(f"SELECT * FROM {self._table} WHERE key = ?", (key,)).fetchone()
        return Seen(*row[:_WIDTH]) if row else None

    def children(self, id: int) -> Iterator[int]:
        return (child for (child,) in self._scratch.execute(f"SELECT id FROM {self._table} WHERE parent = ?", (id,)))

    def pages_in(self, other: "UrlsByKey") -> Iterator[tuple[Seen, Seen]]:
        """The pages of both crawls, in the order of their URLs here, each with the other crawl's row."""
        rows = self._joined(other, "mine.is_page AND theirs.is_page ORDER BY mine.url")
        return ((mine, theirs) for mine, theirs in rows if theirs)

    def pages_not_in(self, other: "UrlsByKey") -> Iterator[tuple[Seen, Seen | None]]:
        """The pages that are not pages in the other crawl, each with its row there, if it has one."""
        return self._joined(other, "mine.is_page AND theirs.is_page IS NOT 1")

    def read_only_here(self, other: "UrlsByKey") -> Iterator[tuple[Seen, Seen | None]]:
        """The same for the URLs that this crawl read, and that are not whole pages in the other."""
        is_read = f"mine.fate IN ('downloaded', 'redirected') OR mine.purpose = {Purpose.SITEMAP}"
        return self._joined(other, f"({is_read}) AND (theirs.is_page AND NOT theirs.is_partial) IS NOT 1")

    def _joined(self, other: "UrlsByKey", condition: str) -> Iterator[tuple[Seen, Seen | None]]:
        query = f"SELECT * FROM {self._table} mine LEFT JOIN {other._table} theirs USING (key) WHERE {condition}"
        for row in self._scratch.execute(query):
            yield Seen(*row[:_WIDTH]), Seen(*row[-_WIDTH:]) if row[-_WIDTH] else None
