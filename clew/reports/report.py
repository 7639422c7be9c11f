"""The facts of a crawl's report. Every format shows these, so they cannot disagree."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from clew.reports.answers import Answers
from clew.reports.links import Graph
from clew.settings import Settings
from clew.store import figures as stored
from clew.store.database import Store


@dataclass
class Report:
    """Each part takes a pass over the whole crawl, so it is made on first use, while the store is open."""

    store: Store
    settings: Settings
    workers: int = 1  # with more, processes may be started to count words, and they import the running script

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.store, self.settings, self.workers, meanwhile=lambda: self.figures)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.store)

    @cached_property
    def figures(self) -> "Figures":
        return Figures(self.graph)


@dataclass(frozen=True)
class Fetches:
    """Requested URLs, each once however often it was retried. The last three add up to the first."""

    attempted: int
    succeeded: int
    redirected: int
    failed: int


class Figures:
    """What docs/reports.md defines as the site figures. The JSON report has these attributes, in this order."""

    def __init__(self, graph: Graph) -> None:
        store = graph.store
        outcomes: Counter[str] = Counter()
        statuses: Counter[str] = Counter()
        for outcome, status, count in stored.fetches(store):
            outcomes[outcome] += count
            # A corpus records where its redirects led, but not their statuses.
            statuses[str(status or ("3xx" if outcome == "redirected" else "no answer"))] += count
        html_pages, untitled, words, title_length, load_time = stored.html_totals(store)

        self.pages = store.meta.pages
        self.html_pages = html_pages
        self.links = graph.counts
        self.anchors = graph.anchors.counts
        self.average_words = words
        self.average_title_length = title_length
        self.average_load_time = load_time  # seconds
        self.fetches = Fetches(outcomes.total(), outcomes["succeeded"], outcomes["redirected"], outcomes["failed"])
        self.statuses = dict(sorted(statuses.items()))
        self.content_types = stored.downloads_by_type(store)
        self.sizes = stored.downloads_by_size(store)
        self.depths = stored.pages_by_depth(store)
        self.redirect_chains = len(stored.chain_heads(store)) if self.fetches.redirected else 0
        self.duplicate_groups = stored.count_originals(store)
        self.missing_titles = untitled
        self.repeated_titles = stored.count_repeated_titles(store)
