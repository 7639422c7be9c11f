"""The counts and lists that the reports give. docs/reports.md defines them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from clew.models import GUESSED, Purpose, Root
from clew.store.database import Store
from clew.store.graph import MOVED_WITHIN_RECORD, REQUESTED

MAX_EXAMPLES = 10  # how many URLs of a group a report names
MAX_DEPTH_BAND = 15  # pages this deep or deeper are counted together: a chain of next links can run to hundreds
SIZE_BANDS = ("under 1 kB", "1 to 10 kB", "10 to 100 kB", "100 kB to 1 MB", "1 MB and over")

_HTML_PAGES = "FROM pages WHERE counted AND html"
_SUCCESSES = "FROM pages WHERE status BETWEEN 200 AND 299"
_FETCHES = f"FROM urls WHERE {REQUESTED} AND purpose != {Purpose.SITEMAP} AND rule IS NOT 'robots-unavailable'"
_MOVED = f"FROM pages p CROSS JOIN urls u USING (id) WHERE fate = 'downloaded' AND {MOVED_WITHIN_RECORD}"
_OUTCOME = """
    CASE WHEN fate = 'redirected' THEN 'redirected'
    WHEN fate != 'failed' AND status BETWEEN 200 AND 299 THEN 'succeeded' ELSE 'failed' END
"""


@dataclass(frozen=True)
class Best:
    """The page that leads by some count."""

    url: str
    count: int


@dataclass(frozen=True)
class Group:
    """Pages that share something: a title, or the original that they duplicate."""

    shared: str
    page_count: int
    pages: list[str]  # the first MAX_EXAMPLES


def html_totals(store: Store) -> tuple[int, int, float | None, float | None, float | None]:
    """Of the unique HTML pages: their number, how many lack a title, and average words, title length and load time."""
    query = "SELECT count(*), count(*) FILTER (WHERE title = ''), avg(words), avg(length(title)), avg(load_time)"
    total, untitled, words, title, load = store.execute(f"{query} {_HTML_PAGES}").fetchone()
    return total, untitled, words and round(words, 2), title and round(title, 2), load and round(load, 4)


def count_originals(store: Store) -> int:
    """Pages that others duplicate."""
    return int(store.one("SELECT count(DISTINCT original) FROM pages"))


def count_repeated_titles(store: Store) -> int:
    repeated = f"SELECT 1 {_HTML_PAGES} AND title != '' GROUP BY title HAVING count(*) > 1"
    return int(store.one(f"SELECT count(*) FROM ({repeated})"))


def download_totals(store: Store) -> tuple[int, int]:
    """How many URLs were downloaded, and how many of those were reused from the previous crawl."""
    downloaded, reused = store.execute("SELECT count(*), count(*) FILTER (WHERE reused) FROM pages").fetchone()
    return downloaded, reused


def pages_by_kind(store: Store) -> dict[str, int]:
    return dict(store.execute("SELECT kind, count(*) FROM pages WHERE counted GROUP BY kind"))


def pages_by_host(store: Store) -> list[tuple[str, int]]:
    return store.execute("SELECT name, pages FROM hosts WHERE pages ORDER BY name").fetchall()


def pages_by_depth(store: Store) -> dict[str, int]:
    """Pages that no seed leads to come last, as "sitemap" or "unlinked"."""
    query = f"""
        SELECT CASE root WHEN {Root.SEED} THEN min(depth, {MAX_DEPTH_BAND}) WHEN {Root.SITEMAP} THEN 'sitemap'
        ELSE 'unlinked' END, count(*) FROM pages CROSS JOIN urls USING (id) WHERE counted GROUP BY 1 ORDER BY 1
    """
    return {f"{depth}+" if depth == MAX_DEPTH_BAND else str(depth): count for depth, count in store.execute(query)}


def downloads_by_type(store: Store) -> dict[str, int]:
    media_type = "iif(media_type = '', 'not stated', media_type)"
    return dict(store.execute(f"SELECT {media_type}, count(*) {_SUCCESSES} GROUP BY 1 ORDER BY 2 DESC, 1"))


def downloads_by_size(store: Store) -> dict[str, int]:
    """Each of SIZE_BANDS holds the sizes of one number of digits, from 3 or fewer to 7 or more."""
    counts = dict(store.execute(f"SELECT min(max(length(size), 3), 7), count(*) {_SUCCESSES} GROUP BY 1"))
    return {band: counts.get(digits, 0) for digits, band in enumerate(SIZE_BANDS, 3)}


def fetches(store: Store) -> Iterator[tuple[str, int | None, int]]:
    """Counts of the requested URLs by outcome and status. On the web, a redirect within a record would be one too."""
    moved = f"SELECT 'redirected', NULL, count(*) {_MOVED} GROUP BY 1"
    return store.execute(f"SELECT {_OUTCOME}, status, count(*) {_FETCHES} GROUP BY 1, 2 UNION ALL {moved}")


def failed_fetches(store: Store) -> Iterator[tuple[str, str]]:
    """Each URL whose outcome is `failed`, with the reason."""
    reason = "coalesce(reason, 'it answered ' || status)"
    return store.execute(f"SELECT url, {reason} {_FETCHES} AND {_OUTCOME} = 'failed' ORDER BY url, id")


def chain_heads(store: Store) -> list[int]:
    """The ids of the URLs that redirect and that nothing redirects to, in the order of those URLs."""
    query = f"""
        WITH redirects AS MATERIALIZED (
            SELECT id, url, purpose, target FROM urls WHERE fate = 'redirected'
            UNION ALL SELECT id, u.url, purpose, NULL {_MOVED}
        )
        SELECT id FROM redirects WHERE purpose != {Purpose.SITEMAP}
        AND id NOT IN (SELECT target FROM redirects WHERE target IS NOT NULL) ORDER BY url, id
    """
    return [id for (id,) in store.execute(query)]


def leader(store: Store, column: str, only_prose: bool = False) -> Best | None:
    """The unique page with the highest count in a column of the pages table."""
    among = "counted AND kind = 'prose'" if only_prose else "counted"
    row = store.execute(f"SELECT final_url, {column} FROM pages WHERE {among} ORDER BY 2 DESC, 1 LIMIT 1").fetchone()
    return Best(*row) if row else None


def downloads(store: Store) -> Iterator[tuple[str, int]]:
    """Each downloaded URL and its status, in crawl order."""
    return store.execute("SELECT final_url, status FROM pages ORDER BY seq")


def duplicate_groups(store: Store) -> Iterator[Group]:
    """Each original with its duplicates, the largest group first."""
    query = """
        SELECT first.final_url, count(*) OVER (PARTITION BY copy.original) AS times, copy.final_url
        FROM pages copy CROSS JOIN pages first ON first.id = copy.original ORDER BY times DESC, 1, 3
    """
    return _groups(store, query)


def repeated_titles(store: Store) -> Iterator[Group]:
    """Each title that several pages have, the commonest first."""
    titles = f"SELECT title, count(*) OVER (PARTITION BY title) AS times, final_url {_HTML_PAGES} AND title != ''"
    return _groups(store, f"SELECT * FROM ({titles}) WHERE times > 1 ORDER BY times DESC, 1, 3")


def _groups(store: Store, query: str) -> Iterator[Group]:
    for (shared, count), rows in groupby(store.execute(query), lambda row: row[:2]):
        yield Group(shared, count, [url for _, _, url in islice(rows, MAX_EXAMPLES)])


def duplicates_of(store: Store, url: str) -> Iterator[str]:
    query = "SELECT final_url FROM pages WHERE original IN (SELECT id FROM pages WHERE final_url = ?) ORDER BY 1"
    return (each for (each,) in store.execute(query, (url,)))


def titled_like(store: Store, url: str) -> Iterator[str]:
    """The HTML pages that have the title of this one, itself included."""
    query = f"SELECT final_url {_HTML_PAGES} AND title = (SELECT title FROM pages WHERE counted AND final_url = ?)"
    return (each for (each,) in store.execute(f"{query} ORDER BY 1", (url,)))


def untitled(store: Store) -> Iterator[str]:
    return (url for (url,) in store.execute(f"SELECT final_url {_HTML_PAGES} AND title = '' ORDER BY 1"))


def large_families(store: Store, smallest: float) -> Iterator[tuple[str, int]]:
    """The name and the pages of each narrow family that still has credit."""
    large = "pages >= ? AND credit > 0 AND name NOT LIKE '%**%'"
    return store.execute(f"SELECT name, pages FROM families WHERE {large} ORDER BY 2 DESC, 1", (smallest,))


def set_aside(store: Store) -> list[tuple[str, str, int]]:
    """Counts of the URLs that are neither downloads nor traps, by fate and rule. The largest comes first."""
    # The queue may hold millions, so its saved count is used, to keep it out of the sort.
    query = f"""
        SELECT fate, coalesce(rule, ''), count(*) FROM urls
        WHERE fate NOT IN ('queued', 'downloaded') AND NOT trap AND NOT marks & {GUESSED} GROUP BY 1, 2
        UNION ALL SELECT 'queued', '', ?1 WHERE ?1 ORDER BY 3 DESC, 1, 2
    """
    return store.execute(query, (store.meta.counts.get("queued", 0),)).fetchall()


def trap_groups(store: Store, max_reasons: int) -> Iterator[tuple[str, str | None, int, list[str]]]:
    """Each rule and family that skipped URLs as traps, with their number and first reasons. The largest comes first."""
    query = """
        SELECT rule, family, sum(skipped), json_group_array(reason) FILTER (WHERE place <= ?) FROM (
            SELECT rule, family, reason, count(*) AS skipped,
            row_number() OVER (PARTITION BY rule, family ORDER BY reason) AS place FROM urls WHERE trap GROUP BY 1, 2, 3
        ) GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2
    """
    for rule, family, skipped, reasons in store.execute(query, (max_reasons,)):
        yield rule, family, skipped, json.loads(reasons)


def trap_urls(store: Store) -> Iterator[Iterator[str]]:
    """The URLs of each of `trap_groups`, in the same order. One group's must be read before the next is asked for."""
    query = "SELECT count(*) OVER (PARTITION BY rule, family), rule, family, url FROM urls WHERE trap"
    for _, rows in groupby(store.execute(f"{query} ORDER BY 1 DESC, 2, 3, id"), lambda row: row[:3]):
        yield (row[3] for row in rows)


def unrendered_hosts(store: Store) -> list[str]:
    """The hosts that looked like apps when there was no browser to run them."""
    query = "SELECT name FROM hosts WHERE json_extract(notes, '$.render.unrendered') ORDER BY name"
    return [name for (name,) in store.execute(query)]
