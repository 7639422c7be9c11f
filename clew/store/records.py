"""The pages that records are read from, and a temporary database for the rows that are found in them."""

import json
from collections.abc import Iterator

from xxhash import xxh3_128_digest

from clew.errors import ClewError
from clew.models import Response
from clew.store.database import Store
from clew.store.pages import response
from clew.store.scratch import Scratch

_PAGES = "counted AND html AND kind IN ('prose', 'data')"


def pages(store: Store) -> Iterator[tuple[int, str]]:
    """The seq and the URL of each web page with content of its own, in the order of their URLs."""
    if store.one(f"SELECT 1 FROM pages JOIN contents USING (seq) WHERE {_PAGES} AND body IS NULL LIMIT 1"):
        advice = "crawl again with --restart, and without --no-bodies"
        raise ClewError(f"Records need the pages' HTML, which this crawl did not keep: {advice}.")
    return store.execute(f"SELECT min(seq), final_url FROM pages WHERE {_PAGES} GROUP BY 2 ORDER BY 2")


def body(store: Store, seq: int) -> Response | None:
    """A page's stored body. Its outline is never used instead."""
    return response(store, store.one("SELECT id FROM pages WHERE seq = ?", seq))


class Workspace(Scratch):
    """An index of a crawl's pages by URL, and the rows of numbered tables."""

    def __init__(self, store: Store) -> None:
        super().__init__("CREATE TABLE records (number, identity, url, cells, UNIQUE (number, identity))")
        self.execute("CREATE TABLE pages (seq, url PRIMARY KEY)")
        self.executemany("INSERT INTO pages VALUES (?, ?)", pages(store))

    def seq_of(self, url: str) -> int | None:
        row = self.execute("SELECT seq FROM pages WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None

    def add_row(self, table: int, identity: str, url: str, cells: list[str | None]) -> bool:
        """False if the table already has a row of that identity."""
        row = table, xxh3_128_digest(identity.encode()), url, json.dumps(cells)
        return self.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", row).rowcount > 0

    def rows(self, table: int) -> Iterator[tuple[str, list[str | None]]]:
        query = "SELECT url, cells FROM records WHERE number = ? ORDER BY url, rowid"
        return ((url, json.loads(cells)) for url, cells in self.execute(query, (table,)))
