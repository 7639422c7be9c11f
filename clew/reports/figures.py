"""The site's figures, and the lists behind them. Every format shows these, so they cannot disagree."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from clew.models import Purpose, Root
from clew.reports.hops import MOVED_WITHIN_RECORD, Hop, Hops
from clew.reports.links import ASKED_FOR, Graph, LinkCounts
from clew.store.database import Store

NAMED = 10  # how many of a group's pages are named
DEEP = 15  # pages this deep or deeper are counted together: a chain of next links can run to hundreds
SIZE_BANDS = {
    "under 1 kB": 1_000,
    "1 to 10 kB": 10_000,
    "10 to 100 kB": 100_000,
    "100 kB to 1 MB": 1_000_000,
    "1 MB and over": 2**62,
}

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


@dataclass(frozen=True)
class Fetches:
    """URLs asked for, each once however often it was retried. The last three add up to the first."""

    attempted: int
    succeeded: int
    redirected: int
    failed: int


@dataclass(frozen=True)
class Figures:
    """What docs/reports.md defines as the site figures."""

    pages: int
    html_pages: int
    links: LinkCounts
    average_words: float | None
    average_title_length: float | None
    average_load_time: float | None  # seconds
    fetches: Fetches
    statuses: dict[str, int]
    content_types: dict[str, int]
    sizes: dict[str, int]
    depths: dict[str, int]
    redirect_chains: int
    duplicate_groups: int
    missing_titles: int
    repeated_titles: int


@dataclass(frozen=True)
class Group:
    """Pages that share something: a title, or the original that they duplicate."""

    shared: str
    page_count: int
    pages: list[str]  # the first NAMED


def figures(store: Store, graph: Graph) -> Figures:
    html_pages, words, title_length, load_time, untitled = store.execute(
        f"SELECT count(*), avg(words), avg(length(title)), avg(load_time), total(title = '') {_HTML_PAGES}"
    ).fetchone()
    fetches, statuses = _fetches(store)
    band = " ".join(f"WHEN size < {limit} THEN '{name}'" for name, limit in SIZE_BANDS.items())
    types: Counter[str] = Counter()
    sizes = dict.fromkeys(SIZE_BANDS, 0)
    for media_type, size, count in store.execute(
        f"SELECT media_type, CASE {band} END, count(*) FROM pages WHERE status BETWEEN 200 AND 299 GROUP BY 1, 2"
    ):
        types[media_type or "not stated"] += count
        sizes[size] += count
    depths = store.execute(
        f"SELECT CASE root WHEN {Root.SEED} THEN min(depth, {DEEP}) WHEN {Root.SITEMAP} THEN 'sitemap'"
        " ELSE 'unlinked' END, count(*)"
        " FROM pages CROSS JOIN urls USING (id) WHERE counted GROUP BY 1 ORDER BY 1"
    )
    return Figures(
        pages=store.meta.pages,
        html_pages=html_pages,
        links=graph.counts,
        average_words=words and round(words, 2),
        average_title_length=title_length and round(title_length, 2),
        average_load_time=load_time and round(load_time, 4),
        fetches=fetches,
        statuses=statuses,
        content_types=dict(sorted(types.items(), key=lambda pair: (-pair[1], pair[0]))),
        sizes=sizes,
        depths={f"{depth}{'+' * (depth == DEEP)}": count for depth, count in depths},
        redirect_chains=store.one(f"SELECT count(*) FROM ({_CHAIN_HEADS})") if fetches.redirected else 0,
        duplicate_groups=store.one("SELECT count(DISTINCT original) FROM pages"),
        missing_titles=int(untitled),
        repeated_titles=store.one(
            f"SELECT count(*) FROM (SELECT 1 {_HTML_PAGES} AND title != '' GROUP BY title HAVING count(*) > 1)"
        ),
    )


def _fetches(store: Store) -> tuple[Fetches, dict[str, int]]:
    outcomes: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for fate, status, count in store.execute(
        f"SELECT fate, status, count(*) FROM urls WHERE {ASKED_FOR}"
        f" AND purpose != {Purpose.SITEMAP} AND rule IS NOT 'robots-unavailable' GROUP BY 1, 2"
    ):
        answered_well = fate != "failed" and 200 <= (status or 0) < 300
        outcomes["redirected" if fate == "redirected" else "succeeded" if answered_well else "failed"] += count
        # A corpus records where its redirects led, but not their statuses.
        statuses[str(status or ("3xx" if fate == "redirected" else "no answer"))] += count
    if moved := store.one(f"SELECT count(*) {_MOVED}"):  # on the web, each would have been one more request
        outcomes["redirected"] += moved
        statuses["3xx"] += moved
    fetches = Fetches(outcomes.total(), outcomes["succeeded"], outcomes["redirected"], outcomes["failed"])
    return fetches, dict(sorted(statuses.items()))


def redirect_chains(store: Store) -> Iterator[list[Hop]]:
    """Each chain from a URL that nothing redirects to, in the order of those URLs."""
    hops = Hops(store)
    return (hops.of(id) for (id,) in store.execute(f"SELECT id FROM ({_CHAIN_HEADS}) ORDER BY url, id"))


def duplicate_groups(store: Store) -> Iterator[Group]:
    """Each original with its duplicates, the largest group first."""
    return _groups(
        store.execute(
            "SELECT first.final_url, count(*) OVER (PARTITION BY copy.original) AS times, copy.final_url"
            " FROM pages copy CROSS JOIN pages first ON first.id = copy.original ORDER BY times DESC, 1, 3"
        )
    )


def repeated_titles(store: Store) -> Iterator[Group]:
    """Each title that several pages have, the commonest first."""
    return _groups(
        store.execute(
            "SELECT * FROM (SELECT title, count(*) OVER (PARTITION BY title) AS times, final_url"
            f" {_HTML_PAGES} AND title != '') WHERE times > 1 ORDER BY times DESC, 1, 3"
        )
    )


def missing_titles(store: Store) -> Iterator[str]:
    return (url for (url,) in store.execute(f"SELECT final_url {_HTML_PAGES} AND title = '' ORDER BY 1"))


def _groups(rows: Iterator[Any]) -> Iterator[Group]:
    for (shared, count), group in groupby(rows, lambda row: row[:2]):
        yield Group(shared, count, [row[2] for row in islice(group, NAMED)])
