"""The queued rows of the urls table, in the order of their bands and turns.

A checkpoint rewrites a page of the queue's index for every host that gained a URL. An index ordered by age would write
less, but a host's queue would then take ever longer to read.
"""

from collections.abc import Iterator
from typing import Any

from clew.models import Entry, Level, Purpose
from clew.store.database import Store
from clew.store.urls import level_of

_ENTRIES = "SELECT id, url, key, host, root, depth, band, turn, parent, purpose, hops, marks, sample FROM urls"


def index(store: Store, by_host: bool) -> None:
    """Keep the one index that this order of crawling needs."""
    mine, other, columns = ("host", "turn", "host, band, turn") if by_host else ("turn", "host", "band, turn")
    store.execute(f"DROP INDEX IF EXISTS queue_by_{other}")
    store.execute(f"CREATE INDEX IF NOT EXISTS queue_by_{mine} ON urls ({columns}) WHERE turn IS NOT NULL")


def entries(store: Store, host: str | None, after: tuple[int, int], last_band: int, count: int) -> list[Entry]:
    """The first entries after a band and a turn: of one host, or else of all."""
    query = f"""
        {_ENTRIES} WHERE {"?1 IS NULL" if host is None else "host = ?1"} AND turn IS NOT NULL
        AND (band, turn) > (?2, ?3) AND band <= ?4 ORDER BY band, turn LIMIT ?5
    """
    return [*map(_entry, store.execute(query, (host, *after, last_band, count)))]


def entry(store: Store, id: int) -> Entry | None:
    """None unless the URL has a turn."""
    row = store.row(f"{_ENTRIES} WHERE id = ? AND turn IS NOT NULL", id)
    return _entry(row) if row else None


def hosts(store: Store) -> Iterator[str]:
    """The hosts that have queued URLs. Each costs one index lookup, however long its queue."""
    host = ""
    while (host := store.one("SELECT min(host) FROM urls WHERE turn IS NOT NULL AND host > ?", host)) is not None:
        yield host


def has_more_than_sitemaps(store: Store) -> bool:
    query = "SELECT 1 FROM urls WHERE fate = 'queued' AND purpose != ? ORDER BY id DESC LIMIT 1"
    return bool(store.one(query, Purpose.SITEMAP))


def nearest_page(store: Store) -> Level | None:
    """The level of the queued page or sitemap that is nearest to a seed."""
    query = "SELECT root, depth FROM urls WHERE fate = 'queued' AND purpose >= ? ORDER BY root, depth LIMIT 1"
    row = store.execute(query, (Purpose.PAGE,)).fetchone()
    return level_of(*row) if row else None


def has_page_beyond(store: Store, level: Level) -> bool:
    query = "SELECT 1 FROM urls WHERE fate = 'queued' AND purpose >= ? AND (root, depth) > (?, ?) LIMIT 1"
    return bool(store.one(query, Purpose.PAGE, *level))


def _entry(row: tuple[Any, ...]) -> Entry:
    id, url, key, host, root, depth, *rest = row
    return Entry(id, url, key, host, level_of(root, depth), *rest)
