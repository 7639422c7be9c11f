"""The counts and lists that the reports give. docs/reports.md defines them."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from clew.models import GUESSED, Purpose, Root
from clew.store.database import Store
from clew.store.graph import ASKED_FOR, MOVED_WITHIN_RECORD

_HTML_PAGES = "FROM pages WHERE counted AND html"
_MOVED = f"FROM pages p CROSS JOIN urls u USING (id) WHERE fate = 'downloaded' AND {MOVED_WITHIN_RECORD}"
_CHAIN_HEADS = f"""
    WITH redirects AS MATERIALIZED (
        SELECT id, url, purpose, target FROM urls WHERE fate = 'redirected'
        UNION ALL SELECT id, u.url, purpose, NULL {_MOVED}
    )
    SELECT id, url FROM redirects
    WHERE purpose != {Purpose.SITEMAP} AND id NOT IN (SELECT target FROM redirects WHERE target IS NOT NULL)
"""


class HtmlPages(NamedTuple):
    """The unique HTML pages, and their averages."""

    total: int
    words: float | None
    title_length: float | None
    load_time: float | None
    untitled: int
    repeated_titles: int


def html_pages(store: Store) -> HtmlPages:
    query = f"""
        SELECT count(*), avg(words), avg(length(title)), avg(load_time), count(*) FILTER (WHERE title = ''),
        (SELECT count(*) FROM (SELECT 1 {_HTML_PAGES} AND title != '' GROUP BY title HAVING count(*) > 1)) {_HTML_PAGES}
    """
    total, words, title, load, *rest = store.execute(query).fetchone()
    return HtmlPages(total, words and round(words, 2), title and round(title, 2), load and round(load, 4), *rest)


def pages_by_kind(store: Store) -> dict[str, int]:
    return dict(store.execute("SELECT kind, count(*) FROM pages WHERE counted GROUP BY kind"))


def pages_by_host(store: Store) -> list[tuple[str, int]]:
    return store.execute("SELECT name, pages FROM hosts WHERE pages ORDER BY name").fetchall()


def pages_by_depth(store: Store, deepest: int) -> Iterator[tuple[int | str, int]]:
    """Page counts by depth. Pages that no seed leads to come last, as "sitemap" or "unlinked"."""
    return store.execute(f"""
        SELECT CASE root WHEN {Root.SEED} THEN min(depth, {deepest:d}) WHEN {Root.SITEMAP} THEN 'sitemap'
        ELSE 'unlinked' END, count(*) FROM pages CROSS JOIN urls USING (id) WHERE counted GROUP BY 1 ORDER BY 1
    """)


def downloads_by_type_and_size(store: Store, sizes: Mapping[str, int]) -> Iterator[tuple[str, str, int]]:
    """Counts of the 2xx answers by media type and size band. `sizes` gives each band's name and upper limit."""
    query = f"""
        SELECT media_type, CASE {"WHEN size < ? THEN ? " * len(sizes)} END, count(*) FROM pages
        WHERE status BETWEEN 200 AND 299 GROUP BY 1, 2
    """
    return store.execute(query, [value for name, limit in sizes.items() for value in (limit, name)])


def fetches_by_fate_and_status(store: Store) -> Iterator[tuple[str, int | None, int]]:
    return store.execute(f"""
        SELECT fate, status, count(*) FROM urls
        WHERE {ASKED_FOR} AND purpose != {Purpose.SITEMAP} AND rule IS NOT 'robots-unavailable' GROUP BY 1, 2
    """)


def count_downloads(store: Store) -> int:
    return int(store.one("SELECT count(*) FROM pages"))


def count_reused(store: Store) -> int:
    return int(store.one("SELECT count(*) FROM pages WHERE reused"))


def count_originals(store: Store) -> int:
    """Pages that others duplicate."""
    return int(store.one("SELECT count(DISTINCT original) FROM pages"))


def count_moved_within_records(store: Store) -> int:
    return int(store.one(f"SELECT count(*) {_MOVED}"))


def count_chain_heads(store: Store) -> int:
    return int(store.one(f"SELECT count(*) FROM ({_CHAIN_HEADS})"))


def chain_heads(store: Store) -> Iterator[int]:
    """The ids of the URLs that redirect and that nothing redirects to, in the order of those URLs."""
    return (id for (id,) in store.execute(f"SELECT id FROM ({_CHAIN_HEADS}) ORDER BY url, id"))


def leader(
    store: Store, by: Literal["words", "out_links", "all_links"], repeats: bool = False, prose: bool = False
) -> tuple[str, int] | None:
    """The unique page with the most of something, and how many. `repeats` counts a link each time that it occurs."""
    column, among = by + "_repeated" * repeats, "counted AND kind = 'prose'" if prose else "counted"
    row = store.execute(f"SELECT final_url, {column} FROM pages WHERE {among} ORDER BY 2 DESC, 1 LIMIT 1").fetchone()
    return (row[0], row[1]) if row else None


def downloads(store: Store) -> Iterator[tuple[str, int]]:
    """Each downloaded URL and its status, in crawl order."""
    return store.execute("SELECT final_url, status FROM pages ORDER BY seq")


def duplicates(store: Store) -> Iterator[tuple[str, int, str]]:
    """For each duplicate: its original's URL, the group's size and its own URL. The largest group comes first."""
    return store.execute("""
        SELECT first.final_url, count(*) OVER (PARTITION BY copy.original) AS times, copy.final_url
        FROM pages copy CROSS JOIN pages first ON first.id = copy.original ORDER BY times DESC, 1, 3
    """)


def shared_titles(store: Store) -> Iterator[tuple[str, int, str]]:
    """For each page with a repeated title: the title, its count and the page's URL. The commonest comes first."""
    return store.execute(f"""
        SELECT * FROM (SELECT title, count(*) OVER (PARTITION BY title) AS times, final_url
        {_HTML_PAGES} AND title != '') WHERE times > 1 ORDER BY times DESC, 1, 3
    """)


def untitled(store: Store) -> Iterator[str]:
    return (url for (url,) in store.execute(f"SELECT final_url {_HTML_PAGES} AND title = '' ORDER BY 1"))


def large_families(store: Store, smallest: float) -> Iterator[tuple[str, int]]:
    """The name and the pages of each narrow family that still has credit."""
    query = """
        SELECT name, pages FROM families WHERE pages >= ? AND credit > 0 AND name NOT LIKE '%**%' ORDER BY 2 DESC, 1
    """
    return store.execute(query, (smallest,))


def not_downloaded(store: Store) -> Iterator[tuple[bool, str, str, str, int]]:
    """Counts of URLs, in order: by whether they are traps, their rule, a trap's family or else their fate, and reason.

    The queue may hold millions, so it is kept out of the sort.
    """
    return store.execute(f"""
        SELECT trap, coalesce(rule, ''), CASE WHEN trap THEN family ELSE fate END,
        CASE WHEN trap AND family IS NULL THEN reason END, count(*)
        FROM urls WHERE fate NOT IN ('queued', 'downloaded') AND NOT marks & {GUESSED}
        GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    """)


def traps(store: Store) -> Iterator[tuple[int, str, str | None, str]]:
    """For each trap URL: the size of its group, its rule, its family and the URL. The largest group comes first."""
    return store.execute("""
        SELECT count(*) OVER (PARTITION BY rule, family), rule, family, url FROM urls WHERE trap
        ORDER BY 1 DESC, 2, 3, id
    """)


def unrendered_hosts(store: Store) -> list[str]:
    """The hosts that looked like apps when there was no browser to run them."""
    query = "SELECT name FROM hosts WHERE json_extract(notes, '$.render.unrendered') ORDER BY name"
    return [name for (name,) in store.execute(query)]
