"""What the exports read: rows whose columns have an export's names and order, and the responses for an archive."""

import json
from collections.abc import Iterator
from typing import Any

from clew.models import KIND_MASK, Failure, LinkKind, Purpose, Response
from clew.store.codec import decompress, unpack_links
from clew.store.database import Store

_ORIGINAL = "(SELECT final_url FROM pages o WHERE o.id = p.original) AS original"
_PAGES = "FROM pages p CROSS JOIN urls u USING (id) CROSS JOIN contents USING (seq)"
_FETCHED = f"""
    fate IN ('downloaded', 'redirected', 'failed') AND purpose IN ({Purpose.ASSET}, {Purpose.PAGE})
    AND rule IS NOT 'robots-unavailable'
"""


def _named_rows(store: Store, query: str) -> Iterator[dict[str, Any]]:
    cursor = store.execute(query)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, values, strict=True)) for values in cursor)


def pages(store: Store) -> Iterator[dict[str, Any]]:
    """The `redirects` column holds the page's id, which the caller replaces with its redirects."""
    query = f"""
        SELECT p.url, final_url, p.status, depth, title, words, kind, media_type AS content_type, size, out_links,
        nodes, load_time, parse_time, fetched_at, reused, {_ORIGINAL}, id AS redirects, headers
        {_PAGES} WHERE NOT asset ORDER BY seq
    """
    return _named_rows(store, query)


def documents(store: Store) -> Iterator[dict[str, Any]]:
    query = f"""
        SELECT final_url AS url, title, depth, kind, {_ORIGINAL}, words, media_type AS content_type, fetched_at,
        json_remove(metadata, '$.markup') AS metadata, text {_PAGES}
        WHERE counted AND kind IN ('prose', 'data', 'duplicate') ORDER BY seq
    """
    return _named_rows(store, query)


def skipped(store: Store) -> Iterator[dict[str, Any]]:
    query = "SELECT url, rule, reason, trap, fate, family FROM urls WHERE fate IN ('skipped', 'missing', 'failed')"
    return _named_rows(store, f"{query} ORDER BY id")


def seeds(store: Store, given: tuple[str, ...]) -> Iterator[str]:
    """An archive has no sitemaps and its menus are not followed, so the pages that those led to become seeds."""
    query = f"SELECT url FROM urls WHERE root = 0 AND depth = 0 AND purpose = {Purpose.SITEMAP}"
    sitemaps = {url for (url,) in store.execute(query)}
    yield from (seed for seed in given if seed not in sitemaps)

    listed = f"""
        SELECT url FROM urls u WHERE depth = 1 AND hops = 0 AND purpose = {Purpose.PAGE}
        AND fate IN ('downloaded', 'redirected')
        AND (SELECT purpose FROM urls WHERE id = u.parent) = {Purpose.SITEMAP} ORDER BY id
    """
    yield from (url for (url,) in store.execute(listed))

    in_menu = f"SELECT url FROM json_each(?) JOIN urls u ON u.id = value WHERE u.parent = ? AND {_FETCHED}"
    for page, packed in store.execute("SELECT id, links FROM pages JOIN contents USING (seq) ORDER BY seq"):
        if ids := [id for id, code in zip(*unpack_links(packed), strict=True) if code & KIND_MASK == LinkKind.MENU]:
            yield from (url for (url,) in store.execute(in_menu, (json.dumps(ids), page)))


def lacks_bodies(store: Store, of_assets: bool) -> bool:
    query = """
        SELECT 1 FROM pages JOIN contents USING (seq) WHERE body IS NULL AND status BETWEEN 200 AND 299
        AND (content != 'other' OR asset AND ?) LIMIT 1
    """
    return bool(store.one(query, of_assets))


def records(store: Store) -> Iterator[tuple[str, str, bool]]:
    """The key and the URL of all that was fetched, and whether anything redirects to it."""
    is_target = "id IN (SELECT target FROM urls WHERE target)"
    return store.execute(f"SELECT key, url, {is_target} FROM urls WHERE {_FETCHED} ORDER BY id")


def responses(store: Store) -> Iterator[Response]:
    """Every response of a live crawl, rebuilt from the store."""
    for url, fate, status, rule, reason, location, headers, body, size, fetched_at in store.execute(
        "SELECT u.url, fate, u.status, rule, reason, (SELECT url FROM urls t WHERE t.id = u.target), headers, body,"
        " size, iif(fate = 'redirected', redirected_at, fetched_at)"
        f" FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq) WHERE {_FETCHED} ORDER BY id"
    ):
        if fate == "failed":  # without its status, or a 200 that was cut short would be read back as a page
            yield Response(url, failure=Failure(rule, reason))
        elif fate == "redirected":
            yield Response(url, status or 302, body=b"", location=location, fetched_at=fetched_at)
        else:
            pairs = tuple((name, value) for name, value in json.loads(headers))
            yield Response(url, status, pairs, body and decompress(body), size, fetched_at=fetched_at)
