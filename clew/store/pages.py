"""The pages and contents tables: a row in each for every download, found by the id of its URL."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clew.store.database import Store


class SavedPage(NamedTuple):
    """The columns of a page's row that the loop looks back at. schema.py explains them."""

    final_url: str
    title: str
    words: int
    original: int | None
    new_phrases: int
    kin: str | None


_BY_ID = f"SELECT {', '.join(SavedPage._fields)} FROM pages WHERE id = ?"


def get(store: Store, id: int | None) -> SavedPage | None:
    row = store.row(_BY_ID, id)
    return SavedPage._make(row) if row else None


def text(store: Store, id: int) -> bytes:
    """Compressed, as codec.py reads it."""
    return _content(store, "text", id)


def links(store: Store, id: int) -> bytes:
    """Packed, as codec.py reads them."""
    return _content(store, "links", id)


def heading(store: Store, id: int) -> str:
    return str(json.loads(_content(store, "CAST(metadata AS BLOB)", id)).get("heading", ""))


def with_new_phrases(store: Store, ids: Sequence[int], least: int) -> list[int]:
    query = "SELECT id FROM pages WHERE id IN (SELECT value FROM json_each(?)) AND new_phrases >= ?"
    return [id for (id,) in store.execute(query, (str(list(ids)), least))]


def blameless(store: Store, ids: Iterable[int | None]) -> set[int]:
    """Those of these pages that no family holds anything against."""
    query = "SELECT pages.id FROM {} CROSS JOIN pages ON pages.id = column1 WHERE kin IS NULL"
    return {id for (id,) in store.each_of(query, ids)}


def credit(store: Store, id: int, remark: str) -> None:
    """Count a page as fertile after all, and add a remark to its evidence."""
    store.execute("UPDATE pages SET kin = NULL, fertile = 1, evidence = evidence || ? WHERE id = ?", (remark, id))


def _content(store: Store, column: str, id: int) -> bytes:
    row = store.row(f"SELECT {column} FROM pages JOIN contents USING (seq) WHERE id = ?", id)
    return row[0] if row else b""
