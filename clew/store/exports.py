"""Rows for the exports. Their columns are named as the exports name them, and come in the same order."""

from collections.abc import Iterator
from typing import Any

from clew.store.database import Store

_ORIGINAL = "(SELECT final_url FROM pages o WHERE o.id = p.original) AS original"
_PAGES = "FROM pages p CROSS JOIN urls u USING (id) CROSS JOIN contents USING (seq)"


def pages(store: Store) -> Iterator[dict[str, Any]]:
    """The `redirects` column holds the page's id, which the caller replaces with its redirects."""
    query = f"""
        SELECT p.url, final_url, p.status, depth, title, words, kind, media_type AS content_type, size, out_links,
        nodes, load_time, parse_time, fetched_at, reused, {_ORIGINAL}, id AS redirects, headers
        {_PAGES} WHERE NOT asset ORDER BY seq
    """
    return _rows(store, query)


def documents(store: Store) -> Iterator[dict[str, Any]]:
    query = f"""
        SELECT final_url AS url, title, depth, kind, {_ORIGINAL}, words, media_type AS content_type, fetched_at,
        json_remove(metadata, '$.markup') AS metadata, text {_PAGES}
        WHERE counted AND kind IN ('prose', 'data', 'duplicate') ORDER BY seq
    """
    return _rows(store, query)


def skipped(store: Store) -> Iterator[dict[str, Any]]:
    query = """
        SELECT url, rule, reason, trap, fate, family FROM urls
        WHERE fate IN ('skipped', 'missing', 'failed') ORDER BY id
    """
    return _rows(store, query)


def _rows(store: Store, query: str) -> Iterator[dict[str, Any]]:
    cursor = store.execute(query)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, values, strict=True)) for values in cursor)
