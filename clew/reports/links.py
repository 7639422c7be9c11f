"""The link graph: which links work, which pages hold the broken ones, and what links to a page.

A page's links are packed in one blob, so questions about all of them go through NumPy a batch at a time. Memory
holds one batch, a few bytes for each URL, and the broken links.
"""

from array import array
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.models import KIND_MASK, LAST_OUT_LINK, Fate, LinkKind
from clew.parsing.structure import hyperlinks_of
from clew.reports.anchors import Anchors
from clew.reports.health import MAX_LINKING_PAGES, BadLink, Health, Targets
from clew.reports.hops import Hop, Hops
from clew.store import anchors, graph, pages, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.system.batches import batches

BATCH_BYTES = 1_000_000
DAMPING = 0.85  # PageRank's
TOLERANCE = 1e-8  # of the sum of all changes in a round of PageRank. Any graph is within it after 120 rounds


@dataclass(frozen=True)
class LinkCounts:
    """Distinct targets. The last four cover http(s) and malformed links of every kind, and add up to all of them."""

    images: int
    internal: int
    external: int
    working: int
    broken: int
    unverified: int
    unchecked: int

    @property
    def checked(self) -> int:
        return self.working + self.broken

    @property
    def coverage(self) -> str:
        """The words that follow the count of broken links wherever it is shown."""
        rest = ((self.unverified, "unverified"), (self.unchecked, "not checked"))
        return "; ".join([f"of {self.checked:,} checked", *(f"{count:,} {what}" for count, what in rest if count)])


class _Batch(NamedTuple):
    """The links of some pages, in parallel arrays."""

    sources: NDArray[np.int64]  # each link's page, by its seq
    pages: NDArray[np.uint32]  # the same by its id, or 0 if it is not a unique page
    targets: NDArray[np.uint32]
    kinds: NDArray[np.uint8]


class Graph:
    """A crawl's links, with their counts and the health of each target. It reads every link once."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.targets = Targets(store)
        self.health, side = self.targets.health, self.targets.side
        self.linked, self.anchored, images = np.zeros((3, len(self.health)), np.bool_)
        for batch in _batches(store):
            self.linked[batch.targets] = True
            images[batch.targets[(batch.pages > 0) & (batch.kinds == LinkKind.IMAGE)]] = True
            self.anchored[batch.targets[(batch.pages > 0) & (batch.kinds <= LAST_OUT_LINK)]] = True
        known = self.health[self.linked & self.targets.has_health]
        self.counts = LinkCounts(
            images=int(images.sum()),
            internal=int((self.anchored & (side == 1)).sum()),
            external=int((self.anchored & (side == 0)).sum()),
            **{health.name.lower(): int(np.count_nonzero(known == health)) for health in Health},
        )

    @cached_property
    def anchors(self) -> Anchors:
        return Anchors(self.store, self.targets)

    @cached_property
    def is_page(self) -> NDArray[np.bool_]:
        """Whether each URL is one of the unique pages."""
        return np.bincount(graph.page_ids(self.store), minlength=len(self.health)) > 0

    def url(self, id: int) -> str:
        return urls.get(self.store, id).url

    def edges(self, *kinds: LinkKind) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.uint32]]]:
        """In batches, the ids of the unique pages and of the other URLs that their links end at, each pair once."""
        for batch in _batches(self.store):
            ends = self.targets.ends[batch.targets]
            chosen = (batch.pages > 0) & (batch.pages != ends) & np.isin(batch.kinds, kinds)
            pairs = np.sort(batch.pages[chosen].astype(np.int64) << 32 | ends[chosen])
            pairs = pairs[np.diff(pairs, prepend=0) > 0]
            yield (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)

    def ranks(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """By id, the number of other unique pages that link to each URL, and each unique page's PageRank.

        A page that links to no other shares its rank among all pages. Memory holds eight bytes for each edge.
        """
        is_page, edges = self.is_page, []
        in_links, out_links = np.zeros((2, len(is_page)), np.int64)
        for sources, targets in self.edges(LinkKind.ANCHOR, LinkKind.FRAME):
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
                return in_links, rank

    def bad_links(self, health: Health = Health.BROKEN) -> Iterator[BadLink]:
        """The links of one Health with the pages that hold them, in the order of their URLs."""
        store, hops = self.store, Hops(self.store)
        is_built = bool(store.meta.settings.get("base_url"))
        sources = _sources(store, self.linked & (self.health == health))
        texts_on = cache(lambda seq: _texts_on(store, seq, sources))
        for url, id in sorted((self.url(id), id) for id in sources):
            *way, end = hops.of(id)
            internal, first = bool(self.targets.side[id] == 1), sources[id][:MAX_LINKING_PAGES]
            named = [graph.page_url(store, seq) for seq in first]
            texts = [texts_on(seq).get(id, "") for seq in first]
            noted = next((hop.reason for hop in way if hop.fate == Fate.REDIRECTED and hop.reason), None)
            reason = self.targets.malformed.get(id) or noted or end.reason or f"it answered {end.status}"
            if is_built and internal and end.status == 404:
                reason = "the folder has no such file"
            if any(hop.fate == Fate.SKIPPED for hop in way):
                reason += ", when asked for without its tracking or session parameters"
            final_url = end.url if any(hop.fate == Fate.REDIRECTED for hop in way) else url
            yield BadLink(url, final_url, internal, end.status, reason, len(sources[id]), named, texts)


def _sources(store: Store, wanted: NDArray[np.bool_]) -> dict[int, "array[int]"]:
    """For each wanted id that has links to it, the seqs of the pages that hold those links, in crawl order."""
    found: dict[int, array[int]] = defaultdict(lambda: array("I"))
    for batch in _batches(store) if wanted.any() else ():
        chosen = wanted[batch.targets]
        for id, seq in dict.fromkeys(zip(batch.targets[chosen].tolist(), batch.sources[chosen].tolist(), strict=True)):
            found[id].append(seq)
    return found


def links_into(store: Store, id: int, limit: int = 100, offset: int = 0) -> tuple[int, list[str]]:
    """How many other pages link to a URL, in any form or through redirects, and some of them, in crawl order."""
    is_alias = np.zeros(urls.newest(store) + 1, np.bool_)
    is_alias[graph.aliases(store, id) if store.meta.counts.get("redirected") else id] = True
    path = urls.get(store, id).url.partition("?")[0]
    for form, clean in sorted(Hops(store).replaced(path), reverse=True):  # a form is admitted before its cleaner one
        is_alias[form] |= is_alias[clean]
    itself = {page.seq} if (page := pages.get(store, id)) else set()
    sources = sorted(set().union(*_sources(store, is_alias).values()) - itself)
    return len(sources), [graph.page_url(store, seq) for seq in sources[offset : offset + limit]]


def links_out_of(store: Store, id: int, limit: int = 100, offset: int = 0) -> tuple[int, list[tuple[LinkKind, Hop]]]:
    """How many links a page has, and some of them in the order that it holds them, each with its target's fate."""
    packed = pages.links(store, id)
    pairs = dict.fromkeys((target, code & KIND_MASK) for target, code in zip(*unpack_links(packed), strict=True))
    shown = list(pairs)[offset : offset + limit]
    hops = Hops(store)
    return len(pairs), [(LinkKind(kind), hops.of(target)[0]) for target, kind in shown]


def _texts_on(store: Store, seq: int, targets: Container[int]) -> dict[int, str]:
    """The first text that a page gives to each of these targets."""
    labels = anchors.labels(store, seq, hyperlinks_of)
    return {label.target: label.text for label in reversed(labels) if label.text and label.target in targets}


def _batches(store: Store) -> Iterator[_Batch]:
    """Every page's links."""
    return map(_unpacked, batches(graph.links(store), lambda row: len(row[2]) + 100, BATCH_BYTES))


def _unpacked(rows: list[tuple[int, int, bytes]]) -> _Batch:
    seqs, ids, blobs = zip(*rows, strict=True)
    counts = [len(blob) // 5 for blob in blobs]
    targets = b"".join([blob[: 4 * count] for blob, count in zip(blobs, counts, strict=True)])
    codes = b"".join([blob[4 * count :] for blob, count in zip(blobs, counts, strict=True)])
    return _Batch(
        np.repeat(np.array(seqs, np.int64), counts),
        np.repeat(np.array(ids, np.uint32), counts),
        np.frombuffer(targets, "<u4"),
        np.frombuffer(codes, np.uint8) & np.uint8(KIND_MASK),
    )
