"""The unlinked table: what the previous crawl's pages answer, now that nothing links to them."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from clew.errors import ClewError
from clew.store.database import Store, reading


def earlier_pages(store: Store) -> Iterator[str]:
    """The URLs of the previous crawl's pages, without traps. One that is missing or damaged has none."""
    with suppress(ClewError, sqlite3.DatabaseError), reading(store.folder.previous) as previous:
        yield from (url for (url,) in previous.execute("SELECT final_url FROM pages WHERE counted AND kind != 'trap'"))


def add(store: Store, url: str, status: int, location: str | None) -> None:
    store.execute("INSERT INTO unlinked VALUES (?, ?, ?)", (url, status, location))


def answer(store: Store, url: str) -> tuple[int, str | None] | None:
    """Its status, which is 0 if there was no answer, and where it redirects. None if it has not been checked."""
    row = store.execute("SELECT status, location FROM unlinked WHERE url = ?", (url,)).fetchone()
    return (row[0], row[1]) if row else None
