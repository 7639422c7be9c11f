"""The links and redirects between a crawl's URLs, as the reports read them."""

from collections.abc import Collection, Iterator

from clew.store.database import Store

# A condition on urls. Its first test is the quicker, and most rows of a large crawl end there.
ASKED_FOR = "fate != 'queued' AND fate IN ('downloaded', 'checked', 'failed', 'redirected')"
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
    """The id, URL and rule of each URL that begins so and that one of these rules skipped."""
    among = ", ".join("?" * len(rules))
    query = f"SELECT id, url, rule FROM urls WHERE trap AND rule IN ({among}) AND instr(url, ?) = 1"
    return store.execute(query, (*rules, prefix))
