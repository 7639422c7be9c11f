"""A crawl's URLs, as a comparison with another crawl reads them."""

from collections.abc import Iterator
from typing import NamedTuple

from clew.models import Purpose
from clew.store.database import Store


class Seen(NamedTuple):
    """One web URL in one crawl."""

    id: int
    url: str  # a page's final URL
    fate: str
    status: int | None
    reason: str | None
    purpose: int
    parent: int | None
    is_page: int  # one of the unique pages
    title: str
    words: int
    is_partial: int  # some of its links may have been missed
    metadata: str  # JSON


_SELECT = """
    SELECT id, coalesce(final_url, u.url), fate, u.status, reason, purpose, parent, counted AND fate = 'downloaded',
    title, words, coalesce(json_extract(metadata, '$.cut'), json_extract(notes, '$.render.problem')) IS NOT NULL,
    metadata FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq) WHERE internal >= 0
"""


def get(store: Store, id: int) -> Seen:
    return Seen._make(store.row(f"{_SELECT} AND id = ?", id))


def web_urls(store: Store, condition: str = "true") -> Iterator[Seen]:
    return map(Seen._make, store.execute(f"{_SELECT} AND ({condition}) ORDER BY id"))


def pages(store: Store) -> Iterator[Seen]:
    return web_urls(store, "counted AND fate = 'downloaded'")


def read_urls(store: Store) -> Iterator[Seen]:
    """Those that may have led the crawl to others."""
    return web_urls(store, f"fate IN ('downloaded', 'redirected') OR purpose = {Purpose.SITEMAP}")
