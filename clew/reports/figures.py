"""The site's figures. Every format shows these, so they cannot disagree."""

from collections import Counter
from dataclasses import dataclass

from clew.reports.anchors import AnchorCounts
from clew.reports.links import Graph, LinkCounts
from clew.store import figures as stored


@dataclass(frozen=True)
class Fetches:
    """Requested URLs, each once however often it was retried. The last three add up to the first."""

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


def site_figures(graph: Graph) -> Figures:
    store = graph.store
    outcomes: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for outcome, status, count in stored.fetches(store):
        outcomes[outcome] += count
        # A corpus records where its redirects led, but not their statuses.
        statuses[str(status or ("3xx" if outcome == "redirected" else "no answer"))] += count
    return Figures(
        pages=store.meta.pages,
        links=graph.counts,
        anchors=graph.anchors.counts,
        fetches=Fetches(outcomes.total(), outcomes["succeeded"], outcomes["redirected"], outcomes["failed"]),
        statuses=dict(sorted(statuses.items())),
        content_types=stored.downloads_by_type(store),
        sizes=stored.downloads_by_size(store),
        depths=stored.pages_by_depth(store),
        redirect_chains=len(stored.chain_heads(store)) if outcomes["redirected"] else 0,
        **stored.page_totals(store),
    )
