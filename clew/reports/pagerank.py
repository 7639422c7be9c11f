"""Each page's in-links and PageRank. Memory holds eight bytes for each distinct link between pages."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.models import LinkKind
from clew.reports.links import Graph

DAMPING = 0.85
TOLERANCE = 1e-8  # of the sum of all changes in a round. Any graph is within it after 120 rounds


class Ranks(NamedTuple):
    """Arrays that are indexed by the ids of all URLs."""

    in_links: NDArray[np.int64]  # other unique pages that link to it
    pagerank: NDArray[np.float64]  # 0 unless it is a unique page


def ranks(graph: Graph) -> Ranks:
    """A page that links to no other shares its rank among all pages."""
    is_page, edges = graph.is_page, []
    in_links, out_links = np.zeros((2, len(is_page)), np.int64)
    for sources, targets in graph.edges(LinkKind.ANCHOR, LinkKind.FRAME):
        np.add.at(in_links, targets, 1)
        edges.append((sources[is_page[targets]], targets[is_page[targets]]))
        np.add.at(out_links, edges[-1][0], 1)
    rank = even = is_page / max(is_page.sum(), 1)
    while True:
        shares, passed = DAMPING * rank / np.maximum(out_links, 1), np.zeros(len(rank))
        for sources, targets in edges:
            np.add.at(passed, targets, shares[sources])
        before, rank = rank, passed + (1 - passed.sum()) * even
        if np.abs(rank - before).sum() < TOLERANCE:
            return Ranks(in_links, rank)
