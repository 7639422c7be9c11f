"""The links and redirects between a crawl's URLs, as the reports read them."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from clew.store import urls
from clew.store.database import Store
from clew.store.scratch import scratch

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


def links(store: Store) -> Iterator[tuple[int, int, bytes]]:
    """In crawl order, each download's seq, its id if it is a unique page or else 0, and its packed links."""
    return store.execute("SELECT seq, counted * id, links FROM contents CROSS JOIN pages USING (seq) ORDER BY seq")


def page_ids(store: Store) -> list[int]:
    return [id for (id,) in store.execute("SELECT id FROM pages WHERE counted")]


def page_url(store: Store, seq: int) -> str:
    return str(store.one("SELECT final_url FROM pages WHERE seq = ?", seq))


def by_target(store: Store, held: Iterable[tuple[int, int]]) -> Iterator[tuple[int, str, int, list[int]]]:
    """Sort pairs of a target's id and a page's seq on disk. Gives each id, URL and `internal` with its seqs, by URL."""
    with scratch() as sorter:
        sorter.execute("CREATE TABLE targets (id INTEGER PRIMARY KEY, url, internal)")
        sorter.execute("CREATE TABLE held (id, seq, PRIMARY KEY (id, seq)) WITHOUT ROWID")
        sorter.executemany("INSERT INTO held VALUES (?, ?)", held)
        targets = (urls.get(store, id) for (id,) in sorter.execute("SELECT DISTINCT id FROM held"))
        sorter.executemany("INSERT INTO targets VALUES (?, ?, ?)", ((row.id, row.url, row.internal) for row in targets))
        rows = sorter.execute("SELECT id, url, internal, seq FROM targets JOIN held USING (id) ORDER BY url, id, seq")
        for (id, url, internal), group in groupby(rows, lambda row: row[:3]):
            yield id, url, internal, [row[3] for row in group]
