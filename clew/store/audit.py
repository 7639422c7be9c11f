"""What the audit asks of the store."""

from collections.abc import Iterator

from clew.models import LISTED
from clew.store.database import Store


def pages(store: Store) -> Iterator[tuple[int, str, int | None, int, str]]:
    """Each unique HTML page's id, final URL, original, words and metadata, in crawl order."""
    query = (
        "SELECT id, final_url, original, words, metadata FROM pages JOIN contents USING (seq) WHERE counted AND html"
    )
    return store.execute(f"{query} ORDER BY seq")


def redirected(store: Store) -> list[int]:
    return [id for (id,) in store.execute("SELECT id FROM urls WHERE fate = 'redirected'")]


def listed(store: Store) -> Iterator[tuple[int, str]]:
    """The id and URL of all that sitemaps list. A redirect hands its mark on to its target, which is left out."""
    handed_on = f"SELECT 1 FROM urls WHERE id = u.parent AND target = u.id AND marks & {LISTED}"
    return store.execute(f"SELECT id, url FROM urls u WHERE marks & {LISTED} AND NOT EXISTS ({handed_on})")
