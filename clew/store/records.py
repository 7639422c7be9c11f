"""The pages that records are read from, and temporary files of their groups and rows."""

import json
import sqlite3
from collections.abc import Iterator

from clew.models import Response
from clew.store.database import Store
from clew.store.pages import response

_PAGES = "counted AND html AND kind IN ('prose', 'data')"


def pages(store: Store) -> Iterator[tuple[int, str]]:
    """The seq and the URL of each web page with content of its own, in the order of their URLs."""
    return store.execute(f"SELECT seq, final_url FROM pages WHERE {_PAGES} ORDER BY 2, 1")


def lacks_bodies(store: Store) -> bool:
    return bool(store.one(f"SELECT 1 FROM pages JOIN contents USING (seq) WHERE {_PAGES} AND body IS NULL LIMIT 1"))


def body(store: Store, seq: int) -> Response | None:
    """A page's stored body. Its outline is never used instead."""
    return response(store, store.one("SELECT id FROM pages WHERE seq = ?", seq))


class Groups:
    """The number of each page's group."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE members (url PRIMARY KEY, seq, number)")
        connection.execute("CREATE INDEX by_number ON members (number)")

    def add(self, url: str, seq: int, number: int) -> None:
        self._connection.execute("INSERT OR IGNORE INTO members VALUES (?, ?, ?)", (url, seq, number))

    def merge(self, number: int, into: int) -> None:
        self._connection.execute("UPDATE members SET number = ? WHERE number = ?", (into, number))

    def of(self, url: str) -> int | None:
        row = self._connection.execute("SELECT number FROM members WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None

    def sizes(self) -> Iterator[tuple[int, int]]:
        return self._connection.execute("SELECT number, count(*) FROM members GROUP BY 1 ORDER BY 1")

    def members(self, number: int) -> Iterator[tuple[int, str]]:
        return self._connection.execute("SELECT seq, url FROM members WHERE number = ? ORDER BY rowid", (number,))


class Rows:
    """The rows of numbered tables."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE records (number, identity, cells, UNIQUE (number, identity))")

    def add(self, number: int, identity: bytes, cells: list[str | None]) -> bool:
        """False if the table already has a row of that identity."""
        row = number, identity, json.dumps(cells)
        return self._connection.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", row).rowcount > 0

    def of(self, number: int) -> Iterator[list[str | None]]:
        query = "SELECT cells FROM records WHERE rowid IN (SELECT rowid FROM records WHERE number = ?) ORDER BY rowid"
        return (json.loads(cells) for (cells,) in self._connection.execute(query, (number,)))
