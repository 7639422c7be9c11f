"""Trap evidence that is written in bulk: the phrases seen. Families, trials and marks are in tables.py."""

from collections.abc import Iterator

from clew.store.database import Store


def phrases(store: Store) -> Iterator[tuple[bool, bytes]]:
    """In the order written: whether each is a stretch of the bitmap or a list of bits, and its bytes."""
    return store.execute("SELECT is_bitmap, data FROM phrases ORDER BY id")


def add_phrases(store: Store, data: bytes | memoryview, is_bitmap: bool) -> None:
    store.execute("INSERT INTO phrases VALUES (NULL, ?, ?)", (is_bitmap, data))


def forget_phrases(store: Store) -> None:
    store.execute("DELETE FROM phrases")


def forget_families(store: Store) -> None:
    store.execute("DELETE FROM families")
    store.execute("UPDATE pages SET kin = NULL WHERE kin IS NOT NULL")
