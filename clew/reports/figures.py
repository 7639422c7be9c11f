"""The site's figures, and the lists behind them. Every format shows these, so they cannot disagree."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from clew.reports.anchors import AnchorCounts
from clew.reports.hops import Hop, Hops
from clew.reports.links import Graph, LinkCounts
from clew.store import figures as stored
from clew.store.database import Store

MAX_EXAMPLES = 10  # how many of a group's pages are named
MAX_DEPTH_BAND = 15  # pages this deep or deeper are counted together: a chain of next links can run to hundreds
SIZE_BANDS = {
    "under 1 kB": 1_000,
    "1 to 10 kB": 10_000,
    "10 to 100 kB": 100_000,
    "100 kB to 1 MB": 1_000_000,
    "1 MB and over": 2**62,
}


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
    anchors: AnchorCounts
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
    pages: list[str]  # the first MAX_EXAMPLES


def figures(store: Store, graph: Graph) -> Figures:
    html = stored.html_pages(store)
    fetches, statuses = _fetches(store)
    types: Counter[str] = Counter()
    sizes = dict.fromkeys(SIZE_BANDS, 0)
    for media_type, size, count in stored.downloads_by_type_and_size(store, SIZE_BANDS):
        types[media_type or "not stated"] += count
        sizes[size] += count
    return Figures(
        pages=store.meta.pages,
        html_pages=html.total,
        links=graph.counts,
        anchors=graph.anchors.counts,
        average_words=html.words,
        average_title_length=html.title_length,
        average_load_time=html.load_time,
        fetches=fetches,
        statuses=statuses,
        content_types=dict(sorted(types.items(), key=lambda pair: (-pair[1], pair[0]))),
        sizes=sizes,
        depths={
            f"{depth}{'+' * (depth == MAX_DEPTH_BAND)}": count
            for depth, count in stored.pages_by_depth(store, MAX_DEPTH_BAND)
        },
        redirect_chains=stored.count_chain_heads(store) if fetches.redirected else 0,
        duplicate_groups=stored.count_originals(store),
        missing_titles=html.untitled,
        repeated_titles=html.repeated_titles,
    )


def _fetches(store: Store) -> tuple[Fetches, dict[str, int]]:
    outcomes: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for fate, status, count in stored.fetches_by_fate_and_status(store):
        answered_well = fate != "failed" and 200 <= (status or 0) < 300
        outcomes["redirected" if fate == "redirected" else "succeeded" if answered_well else "failed"] += count
        # A corpus records where its redirects led, but not their statuses.
        statuses[str(status or ("3xx" if fate == "redirected" else "no answer"))] += count
    if moved := stored.count_moved_within_records(store):  # on the web, each would have been one more request
        outcomes["redirected"] += moved
        statuses["3xx"] += moved
    fetches = Fetches(outcomes.total(), outcomes["succeeded"], outcomes["redirected"], outcomes["failed"])
    return fetches, dict(sorted(statuses.items()))


def redirect_chains(store: Store) -> Iterator[list[Hop]]:
    """Each chain from a URL that nothing redirects to, in the order of those URLs."""
    return map(Hops(store).of, stored.chain_heads(store))


def duplicate_groups(store: Store) -> Iterator[Group]:
    """Each original with its duplicates, the largest group first."""
    return _groups(stored.duplicates(store))


def repeated_titles(store: Store) -> Iterator[Group]:
    """Each title that several pages have, the commonest first."""
    return _groups(stored.shared_titles(store))


def _groups(rows: Iterator[tuple[str, int, str]]) -> Iterator[Group]:
    for (shared, count), group in groupby(rows, lambda row: row[:2]):
        yield Group(shared, count, [row[2] for row in islice(group, MAX_EXAMPLES)])
