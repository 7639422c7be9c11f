"""The link graph: which links work, which pages hold the broken ones, and what links to a page.

A page's links are packed in one blob, so questions about all of them go through NumPy a batch at a time. Memory
holds one batch and a few bytes for each URL.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.models import KIND_MASK, LAST_OUT_LINK, Fate, LinkKind
from clew.reports.anchors import Anchors
from clew.reports.health import MAX_LINKING_PAGES, BadLink, Health, Targets
from clew.reports.hops import Hop, Hops
from clew.store import anchors, graph, pages, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.system.batches import batches

BATCH_BYTES = 1_000_000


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
    """One pass over every link of a crawl."""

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

    def bad_links(self, health: Health = Health.BROKEN) -> Iterator[BadLink]:
        """The links of one Health with the pages that hold them, in the order of their URLs."""
        store, hops, wanted = self.store, Hops(self.store), self.linked & (self.health == health)
        is_built = bool(store.meta.settings.get("base_url"))
        texts_on = lru_cache(200)(lambda seq: _texts_on(store, seq))  # saves 0.4% of a report
        if not wanted.any():
            return
        holders = np.zeros(len(wanted), np.uint32)
        for id, url, internal, seqs in graph.by_target(store, _first_holders(store, wanted, holders)):
            *way, end = hops.of(id)
            named = [graph.page_url(store, seq) for seq in seqs]
            texts = [texts_on(seq).get(id, "") for seq in seqs]
            noted = next((hop.reason for hop in way if hop.fate == Fate.REDIRECTED and hop.reason), None)
            reason = self.targets.malformed.get(id) or noted or end.reason or f"it answered {end.status}"
            if is_built and internal == 1 and end.status == 404:
                reason = "the folder has no such file"
            if any(hop.fate == Fate.SKIPPED for hop in way):
                reason += ", when asked for without its tracking or session parameters"
            final_url = end.url if any(hop.fate == Fate.REDIRECTED for hop in way) else url
            yield BadLink(url, final_url, internal == 1, end.status, reason, int(holders[id]), named, texts)


def _first_holders(store: Store, wanted: NDArray[np.bool_], holders: NDArray[np.uint32]) -> Iterator[tuple[int, int]]:
    """Pairs of a wanted target's id and the seq of one of the first pages that link to it. `holders` counts all."""
    for batch in _batches(store):
        chosen = wanted[batch.targets]
        pairs = np.unique(batch.targets[chosen].astype(np.int64) << 32 | batch.sources[chosen])
        targets, sources = pairs >> 32, pairs & 0xFFFFFFFF
        # A broken link in a footer is on every page, so only its first few holders are kept.
        named = holders[targets] + np.arange(len(pairs)) - np.searchsorted(targets, targets) < MAX_LINKING_PAGES
        yield from zip(targets[named].tolist(), sources[named].tolist(), strict=True)
        np.add.at(holders, targets, 1)


def links_into(store: Store, id: int, limit: int = 100, offset: int = 0) -> tuple[int, list[str]]:
    """How many other pages link to a URL, in any form or through redirects, and some of them, in crawl order."""
    aliases = graph.aliases(store, id) if store.meta.counts.get("redirected") else [id]
    path = urls.get(store, id).url.partition("?")[0]
    for form, clean in sorted(Hops(store).replaced(path), reverse=True):  # a form is admitted before its cleaner one
        if clean in aliases:
            aliases.append(form)
    holds = np.zeros(pages.last_seq(store) + 1, np.bool_)
    for batch in _batches(store):
        holds[batch.sources[np.isin(batch.targets, aliases)]] = True
    if page := pages.get(store, id):
        holds[page.seq] = False
    sources = np.flatnonzero(holds)
    return len(sources), [graph.page_url(store, seq) for seq in sources[offset : offset + limit].tolist()]


def links_out_of(store: Store, id: int, limit: int = 100, offset: int = 0) -> tuple[int, list[tuple[LinkKind, Hop]]]:
    """How many links a page has, and some of them in the order that it holds them, each with its target's fate."""
    packed = pages.links(store, id)
    pairs = dict.fromkeys((target, code & KIND_MASK) for target, code in zip(*unpack_links(packed), strict=True))
    shown = list(pairs)[offset : offset + limit]
    hops = Hops(store)
    return len(pairs), [(LinkKind(kind), hops.of(target)[0]) for target, kind in shown]


def _texts_on(store: Store, seq: int) -> dict[int, str]:
    """The first text that a page gives to each target."""
    from clew.parsing.structure import hyperlinks_of

    return {label.target: label.text for label in reversed(anchors.labels(store, seq, hyperlinks_of)) if label.text}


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
