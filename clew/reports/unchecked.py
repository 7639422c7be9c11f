"""The links that were never requested, grouped by reason, with advice on how to check them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clew.reports.health import Health
from clew.reports.links import Graph
from clew.settings import Settings
from clew.store import checks
from clew.store.figures import MAX_EXAMPLES

_GROUPS = {  # by kind: why, and how to have them checked
    "queued": ("the crawl stopped first", "Run it again, with any limit raised."),
    "file": ("only pages were requested", "Use clew check, or add --check-site."),
    "other-site": ("other sites were not contacted", "Add --external to a check, or --check-links to a crawl."),
    "trap": ("traps and actions are skipped", "Add --keep PATTERN."),
    "robots": ("robots.txt forbids it", "On your own site, add --ignore-robots."),
    "nofollow": ("the linking page says nofollow", "On your own site, add --ignore-robots."),
    "deny": ("--deny forbids it", "Narrow that pattern."),
    "script": ("a script decodes the address", "Use a browser."),
    "not-in-corpus": ("nothing outside a corpus is requested", "Use clew check on the live site."),
}


@dataclass(frozen=True)
class Unchecked:
    """Links that were left unchecked for one reason."""

    kind: str  # a key of _GROUPS
    reason: str
    remedy: str
    count: int
    urls: list[str]  # the first MAX_EXAMPLES, in crawl order

    @property
    def summary(self) -> str:
        return f"{self.count:,} not checked, as {self.reason}. {self.remedy}"


def unchecked(graph: Graph, settings: Settings) -> list[Unchecked]:
    """The groups add up to the count of unchecked links."""
    return [
        Unchecked(kind, *_GROUPS[kind], len(ids), [*map(graph.url, ids[:MAX_EXAMPLES].tolist())])
        for kind, ids in _by_kind(graph, settings).items()
        if len(ids)
    ]


def unchecked_urls(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Every unchecked link, with its reason and remedy."""
    for kind, ids in _by_kind(graph, settings).items():
        note = "Not checked, as {}. {}".format(*_GROUPS[kind])
        yield from ((graph.url(id), note) for id in map(int, ids))


def _by_kind(graph: Graph, settings: Settings) -> dict[str, NDArray[np.intp]]:
    """Their ids. A link that redirects goes by where it ends."""
    kinds, kind_by_id = list(_GROUPS), np.zeros(len(graph.health), np.uint8)
    for fate, rule, internal, ids in checks.never_requested(graph.store):
        kind = "queued" if fate == "queued" else rule if rule in _GROUPS else "file" if internal else "other-site"
        if kind in ("file", "other-site") and not (settings.live or settings.base_url):
            kind = "not-in-corpus"
        elif kind == "file" and settings.checks:  # only a trap rule keeps a check from asking for one
            kind = "trap"
        kind_by_id[ids] = kinds.index(kind)
    links = np.flatnonzero(graph.linked & graph.targets.has_health & (graph.health == Health.UNCHECKED))
    return {kind: links[kind_by_id[graph.targets.ends[links]] == at] for at, kind in enumerate(kinds)}
