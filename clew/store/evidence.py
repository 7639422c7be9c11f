"""Trap evidence that is read or written in bulk. Single families and marks are in tables.py."""

from collections.abc import Iterator

from clew.models import FROM_GOOD_PAGE, LISTED, Worth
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
    """Mark the empty pages and the repeats of each family that is now without credit, and no others.

    A thin page counts too if it has no new phrase, no good page or sitemap lists it, and that family is its narrowest.
    """
    is_listed = f"(SELECT marks FROM urls WHERE id = pages.id) & {FROM_GOOD_PAGE | LISTED}"
    query = f"""
        UPDATE pages SET trapped = NOT trapped WHERE worth IN ('{Worth.EMPTY}', '{Worth.REPEAT}', '{Worth.THIN}')
        AND trapped != EXISTS (
            SELECT 1 FROM json_each(pages.families) AS each JOIN families ON name = value WHERE credit <= 0
            AND (worth != '{Worth.THIN}' OR (each.key = 0 AND NOT new_phrases AND NOT {is_listed}))
        )
    """
    store.execute(query)
    store.meta.trapped = store.one("SELECT count(*) FROM pages WHERE trapped")
