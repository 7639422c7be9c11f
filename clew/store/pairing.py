"""Two crawls' URLs in one temporary file, each in a table by the key that both share."""

from collections.abc import Callable, Iterator
from sqlite3 import Connection
from typing import NamedTuple, TypeAlias

from clew.models import Purpose
from clew.store.database import Store

Scratch: TypeAlias = Connection


class Seen(NamedTuple):
    """One URL in one crawl. All its fields are None if that crawl never saw it."""

    id: int
    url: str
    fate: str
    status: int | None
    reason: str | None
    purpose: int
    parent: int | None
    counted: int
    title: str
    words: int
    partial: int  # some of its links may have been missed
    metadata: str  # JSON


class UrlsByKey:
    """One crawl's table. `key` takes a URL and its purpose. Of several URLs with one key, a page wins."""

    def __init__(self, scratch: Scratch, table: str, store: Store, key: Callable[[str, int], str]) -> None:
        self._scratch, self._table = scratch, table
        rows = store.execute("""
            SELECT id, coalesce(final_url, u.url), fate, u.status, reason, purpose, parent,
            coalesce(counted AND fate = 'downloaded', 0), title, words,
            coalesce(json_extract(metadata, '$.cut'), json_extract(notes, '$.render.problem')) IS NOT NULL,
            metadata
            FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq) WHERE internal >= 0
        """)
        scratch.execute(f"CREATE TABLE {table} (key TEXT PRIMARY KEY, {', '.join(Seen._fields)})")
        scratch.executemany(
            f"INSERT INTO {table} VALUES (?{', ?' * len(Seen._fields)}) ON CONFLICT DO UPDATE SET"
            f" {', '.join(f'{name} = excluded.{name}' for name in Seen._fields)}"
            " WHERE excluded.counted AND NOT counted",
            ((key(row[1], row[5]), *row) for row in rows),
        )
        scratch.execute(f"CREATE INDEX {table}_by_parent ON {table} (parent)")

    def get(self, key: str) -> Seen | None:
        row = self._scratch.execute(f"SELECT * FROM {self._table} WHERE key = ?", (key,)).fetchone()
        return Seen(*row[1:]) if row else None

    def children(self, id: int) -> Iterator[int]:
        return (child for (child,) in self._scratch.execute(f"SELECT id FROM {self._table} WHERE parent = ?", (id,)))

    def read_unlike(self, other: "UrlsByKey") -> Iterator[tuple[int, int | None, Seen | None]]:
        """The URLs that this crawl read but the other did not read in full: id, parent, and the other crawl's row."""
        for id, parent, key, *theirs in self._scratch.execute(f"""
            SELECT mine.id, mine.parent, theirs.* FROM {self._table} mine LEFT JOIN {other._table} theirs USING (key)
            WHERE (mine.fate IN ('downloaded', 'redirected') OR mine.purpose = {Purpose.SITEMAP})
            AND NOT coalesce(theirs.counted AND NOT theirs.partial, 0)
        """):
            yield id, parent, None if key is None else Seen(*theirs)

    def pages_of_either(self, new: "UrlsByKey") -> Iterator[tuple[Seen, Seen]]:
        """Each URL that is a page in this crawl or a newer one, in order."""
        for row in self._scratch.execute(f"""
            SELECT a.*, b.*
            FROM (SELECT key FROM {self._table} WHERE counted UNION SELECT key FROM {new._table} WHERE counted)
            LEFT JOIN {self._table} a USING (key) LEFT JOIN {new._table} b USING (key) ORDER BY coalesce(b.url, a.url)
        """):
            width = len(row) // 2
            yield Seen(*row[1:width]), Seen(*row[width + 1 :])

    def pages_of_both(self, new: "UrlsByKey") -> Iterator[tuple[Seen, Seen]]:
        return ((a, b) for a, b in self.pages_of_either(new) if a.counted and b.counted)
