"""Queries for exporting a crawl as a corpus or a WARC."""

import json
from collections.abc import Iterator

from clew.models import KIND_MASK, Failure, LinkKind, Purpose, Response
from clew.store.codec import decompress, unpack_links
from clew.store.database import Store

_FETCHED = (
    f"fate IN ('downloaded', 'redirected', 'failed') AND purpose IN ({Purpose.ASSET}, {Purpose.PAGE})"
    " AND rule IS NOT 'robots-unavailable'"
)


def listed_pages(store: Store) -> list[str]:
    """The URLs that were fetched because a sitemap lists them."""
    query = f"""
        SELECT url FROM urls u WHERE depth = 1 AND hops = 0 AND purpose = {Purpose.PAGE}
        AND fate IN ('downloaded', 'redirected')
        AND (SELECT purpose FROM urls WHERE id = u.parent) = {Purpose.SITEMAP} ORDER BY id
    """
    return [url for (url,) in store.execute(query)]


def menu_pages(store: Store) -> list[str]:
    """The URLs that were fetched because a drop-down menu offers them."""
    query = "SELECT url FROM json_each(?) JOIN urls u ON u.id = value WHERE u.parent = ? AND " + _FETCHED
    found = []
    for page, packed in store.execute("SELECT id, links FROM pages JOIN contents USING (seq) ORDER BY seq"):
        if ids := [id for id, code in zip(*unpack_links(packed), strict=True) if code & KIND_MASK == LinkKind.MENU]:
            found += [url for (url,) in store.execute(query, (json.dumps(ids), page))]
    return found


def seed_sitemaps(store: Store) -> set[str]:
    query = f"SELECT url FROM urls WHERE root = 0 AND depth = 0 AND purpose = {Purpose.SITEMAP}"
    return {url for (url,) in store.execute(query)}


def lacks_bodies(store: Store, of_assets: bool) -> bool:
    query = """
        SELECT 1 FROM pages JOIN contents USING (seq) WHERE body IS NULL AND status BETWEEN 200 AND 299
        AND (content != 'other' OR asset AND ?) LIMIT 1
    """
    return bool(store.one(query, of_assets))


def records(store: Store) -> Iterator[tuple[str, str, bool]]:
    """The key and the URL of all that was fetched, and whether anything redirects to it."""
    return store.execute(
        f"SELECT key, url, id IN (SELECT target FROM urls WHERE target) FROM urls WHERE {_FETCHED} ORDER BY id"
    )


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
