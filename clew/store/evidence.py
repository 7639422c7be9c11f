"""Trap evidence that is read or written in bulk. Single families and marks are in tables.py."""

from collections.abc import Iterator

from clew.models import Worth
from clew.store.database import Store


def phrases(store: Store) -> Iterator[bytes]:
    """The hashes of the phrases seen, a checkpoint's worth at a time."""
    return (data for (data,) in store.execute("SELECT data FROM phrases"))


def add_phrases(store: Store, data: bytes) -> None:
    store.execute("INSERT INTO phrases VALUES (NULL, ?)", (data,))


def forget_phrases(store: Store) -> None:
    store.execute("DELETE FROM phrases")


def forget_families(store: Store) -> None:
    store.execute("DELETE FROM families")


def mark_trapped_pages(store: Store) -> None:
    """Mark the empty pages and the repeats of each family that is now without credit, and no others."""
    query = f"""
        UPDATE pages SET trapped = NOT trapped WHERE worth IN ('{Worth.EMPTY}', '{Worth.REPEAT}')
        AND trapped != EXISTS (SELECT 1 FROM json_each(pages.families) JOIN families ON name = value WHERE credit <= 0)
    """
    store.execute(query)
    store.meta.trapped = store.one("SELECT count(*) FROM pages WHERE trapped")
