"""A crawl's URLs in a temporary file, by a key that it shares with another crawl."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from clew.models import Purpose
from clew.store.database import Store
from clew.store.scratch import Scratch


class Seen(NamedTuple):
    """One web URL in one crawl."""

    key: str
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
    ORDER BY is_page DESC, id
"""


class UrlsByKey(Scratch):
    """`key` takes a URL and its purpose. Of several URLs with one key, the first page is kept."""

    def __init__(self, store: Store, key: Callable[[str, int], str]) -> None:
        super().__init__(f"CREATE TABLE seen ({', '.join(Seen._fields)}, PRIMARY KEY (key))")
        rows = ((key(row[1], row[5]), *row) for row in store.execute(_SELECT))
        self.executemany(f"INSERT OR IGNORE INTO seen VALUES ({', '.join('?' * len(Seen._fields))})", rows)
        self.execute("CREATE INDEX seen_by_parent ON seen (parent)")

    def get(self, key: str) -> Seen | None:
        row = self.execute("SELECT * FROM seen WHERE key = ?", (key,)).fetchone()
        return Seen._make(row) if row else None

    def children(self, id: int) -> Iterator[int]:
        return (child for (child,) in self.execute("SELECT id FROM seen WHERE parent = ?", (id,)))

    def paired_with(self, other: "UrlsByKey") -> Iterator[tuple[Seen, Seen | None]]:
        """The pages and the other URLs that this crawl read, each with the other crawl's row, if it has one."""
        query = f"SELECT * FROM seen WHERE fate IN ('downloaded', 'redirected') OR purpose = {Purpose.SITEMAP}"
        return ((mine, other.get(mine.key)) for mine in map(Seen._make, self.execute(query)))
