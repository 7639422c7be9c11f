"""The links and redirects between a crawl's URLs, as the reports read them."""

from collections.abc import Collection, Iterator

from clew.store import urls
from clew.store.database import Store

# A condition on urls. Its first test is the quicker, and most rows of a large crawl end there.
REQUESTED = "fate != 'queued' AND fate IN ('downloaded', 'checked', 'failed', 'redirected')"
# A corpus keeps /a and /a/, or http and https, in one record, so a redirect between them has no row of its own.
# This condition on `urls u` and `pages p` finds those. A page that came in another URL's record is not among them.
MOVED_WITHIN_RECORD = (
    "p.final_url != u.url AND (p.url = u.url OR u.hops AND (SELECT status FROM urls WHERE id = u.parent))"
)


def moved_within_record(store: Store, id: int) -> str | None:
    """Where a downloaded URL was redirected to, if that has no row of its own."""
    row = store.row(f"SELECT final_url FROM urls u JOIN pages p USING (id) WHERE id = ? AND {MOVED_WITHIN_RECORD}", id)
    return row[0] if row else None


def traps_of(store: Store, rules: Collection[str], prefix: str) -> Iterator[tuple[int, str, str]]:
    """The id, URL and rule of each URL that starts with `prefix` and that one of these rules skipped."""
    among = ", ".join("?" * len(rules))
    query = f"SELECT id, url, rule FROM urls WHERE trap AND rule IN ({among}) AND instr(url, ?) = 1"
    return store.execute(query, (*rules, prefix))


def aliases(store: Store, id: int) -> list[int]:
    """An id, and those of all the URLs whose redirects lead to it."""
    query = """
        WITH RECURSIVE redirects AS MATERIALIZED (SELECT id, target FROM urls WHERE fate = 'redirected'),
        aliases (id) AS (VALUES (?) UNION SELECT r.id FROM redirects r JOIN aliases a ON r.target = a.id)
        SELECT id FROM aliases
    """
    return [alias for (alias,) in store.execute(query, (id,))]


def ancestors(store: Store, id: int | None) -> Iterator[urls.Url]:
    """A URL, the URL that led the crawl to it, and so on back to a seed or a sitemap."""
    passed = set()
    while id and id not in passed:
        passed.add(id)
        yield (row := urls.get(store, id))
        id = row.parent


def links(store: Store) -> Iterator[tuple[int, int, bytes]]:
    """In crawl order, each download's seq, its id if it is a unique page or else 0, and its packed links."""
    return store.execute("SELECT seq, counted * id, links FROM contents CROSS JOIN pages USING (seq) ORDER BY seq")


def page_ids(store: Store) -> list[int]:
    return [id for (id,) in store.execute("SELECT id FROM pages WHERE counted")]


def page_url(store: Store, seq: int) -> str:
    return str(store.one("SELECT final_url FROM pages WHERE seq = ?", seq))
