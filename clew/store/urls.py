"""The urls table: every URL seen, with its one current fate."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from clew.store.database import Store


class Url(NamedTuple):
    """A row of the table, which schema.py explains."""

    id: int
    key: str
    url: str
    host: str
    internal: int
    level: int
    parent: int | None
    wanted: int
    purpose: int
    marks: int
    trail: int
    probe: int
    fate: str
    turn: int | None
    rule: str | None
    reason: str | None
    trap: int
    family: str | None
    status: int | None
    target: int | None


_SELECT = f"SELECT {', '.join(Url._fields)} FROM urls"
_BY_ID = f"{_SELECT} WHERE id = ?"


def get(store: Store, id: int) -> Url:
    return Url._make(store.row(_BY_ID, id))


def skipped_by(store: Store, rule: str) -> Sequence[int]:
    return _ids(store, "rule = ?", rule)


def waiting_on(store: Store, family: str) -> Sequence[int]:
    return _ids(store, "family = ?", family)


def awaited_families(store: Store) -> list[str]:
    """The closed families that hold URLs back."""
    return [name for (name,) in store.execute("SELECT DISTINCT family FROM urls WHERE family IS NOT NULL ORDER BY 1")]


def next_sample(store: Store, family: str) -> Url:
    """Of the URLs that wait on a family, the nearest to a good page, and among those, evenly spread."""
    query = "SELECT id FROM urls WHERE family = ? ORDER BY trail, id * 2654435761 % 4294967296 LIMIT 1"
    return get(store, store.one(query, family))


def _ids(store: Store, condition: str, *values: object) -> Sequence[int]:
    """Gathered before any row changes, at eight bytes each."""
    return array("q", (id for (id,) in store.execute(f"SELECT id FROM urls WHERE {condition} ORDER BY +id", values)))
