"""The commonest words of many batches of pages: how often each occurs, on how many pages, and mostly in which folder.

The counts are exact. The batches wait in a temporary file, and memory holds only the words that could be among the top.
"""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.store.scratch import Blobs

Numbers = NDArray[np.intp]

MIN_SUBFOLDER_SHARE = 0.9  # a folder is named in place of the one above it if it gives this much of what that one does


@dataclass(frozen=True)
class Source:
    """A folder that gives most of a word, although it holds at most half of the pages."""

    folder: str
    share: float


@dataclass(frozen=True)
class TopWord:
    word: str
    count: int
    pages: int | None = None  # unknown if the user's own tokenizer split the pages
    source: Source | None = None

    @property
    def pair(self) -> tuple[str, int]:
        return self.word, self.count


class Batch(NamedTuple):
    """The words of some pages. Pages come in the order of their addresses, so each folder's are together."""

    words: str  # distinct and separated by spaces, the commonest first
    counts: Numbers  # of each word
    occurrences: NDArray[Any]  # the number of each one's word, page by page
    lengths: Numbers  # how many occurrences each page has
    folders: list[tuple[tuple[str, ...], int]]  # runs of pages: the folders that hold them, and how many they are


def batch_of(words: list[str], occurrences: Numbers, pages: Numbers, folders: list[tuple[str, ...]]) -> Batch:
    """`occurrences` index `words`, and `pages` index `folders`."""
    counts = np.bincount(occurrences, minlength=len(words))
    order = np.argsort(-counts)[: np.count_nonzero(counts)]
    ranks = np.zeros(len(words), np.min_scalar_type(len(order)))
    ranks[order] = np.arange(len(order))
    lengths = np.diff(np.searchsorted(pages, np.arange(len(folders) + 1)))
    runs = [(path, len(list(members))) for path, members in groupby(folders)]
    return Batch(" ".join([words[at] for at in order.tolist()]), counts[order], ranks.take(occurrences), lengths, runs)


class Tally:
    """Takes batches in order, and then gives their `size` commonest words."""

    def __init__(self, size: int, blobs: Blobs) -> None:
        self._size, self._blobs = size, blobs
        self._batches = self._pages = 0
        self._leaders: Counter[str] = Counter()  # the sums of each batch's top words: lower bounds on their totals

    def add(self, batch: Batch) -> None:
        self._blobs[self._batches] = pickle.dumps(batch)
        self._batches += 1
        self._pages += len(batch.lengths)
        self._leaders.update(dict(zip(_first(batch, self._size), batch.counts[: self._size].tolist(), strict=True)))

    def top(self) -> list[TopWord]:
        """The commonest first, and ties in code-point order."""
        totals = self._totals_of_candidates()
        words = sorted(totals, key=lambda word: (-totals[word], word))[: self._size]
        counts = np.array([totals[word] for word in words], np.intp)
        pages = np.zeros_like(counts)
        sources: list[Source | None] = [None] * len(words)
        majorities: list[tuple[str, int, float]] = []
        self._add_up(self._runs(words, pages), 0, counts, majorities)
        for folder, at, share in reversed(majorities):  # the widest folder first
            if not (source := sources[at]) or share >= MIN_SUBFOLDER_SHARE * source.share:
                sources[at] = Source(folder, round(share, 3))
        return list(map(TopWord, words, counts.tolist(), pages.tolist(), sources))

    def _read(self) -> Iterator[Batch]:
        return (pickle.loads(self._blobs[number]) for number in range(self._batches))

    def _totals_of_candidates(self) -> Counter[str]:
        """A word with a total of T over B batches has at least T / B in one of them."""
        leaders = self._leaders.most_common(self._size)
        least = leaders[-1][1] if len(leaders) == self._size else 0
        candidates: set[str] = set()
        for batch in self._read():
            candidates.update(_first(batch, int(np.count_nonzero(batch.counts * self._batches >= least))))
        totals: Counter[str] = Counter()
        for batch in self._read():
            words = batch.words.split()
            counts = zip(words, batch.counts.tolist(), strict=True)
            totals.update(dict(compress(counts, map(candidates.__contains__, words))))
        return totals

    def _runs(self, words: list[str], pages_with: Numbers) -> Iterator["_Run"]:
        """The counts of these words in each run of pages. Adds the pages that have each word to `pages_with`."""
        places, size = {word: at for at, word in enumerate(words)}, len(words)
        for batch in self._read():
            found = np.fromiter(map(places.get, batch.words.split(), repeat(-1)), np.intp).take(batch.occurrences)
            at = np.flatnonzero(found >= 0)
            found, pages = found[at], np.searchsorted(np.cumsum(batch.lengths), at, "right")
            pages_with += np.bincount(np.unique(pages * size + found) % size, minlength=size)
            ends = np.searchsorted(pages, np.cumsum([count for _, count in batch.folders])).tolist()
            for (folders, count), start, end in zip(batch.folders, [0, *ends], ends, strict=False):
                yield _Run(folders, count, np.bincount(found[start:end], minlength=size))

    def _add_up(
        self, runs: Iterable["_Run"], depth: int, totals: Numbers, majorities: list[tuple[str, int, float]]
    ) -> "_Run":
        """Sum the runs of one folder. Notes each folder within it that gives most of a word, the innermost first."""
        pages, counts = 0, np.zeros_like(totals)
        for inner, members in groupby(runs, lambda run: run.folders[depth : depth + 1]):
            for run in [self._add_up(members, depth + 1, totals, majorities)] if inner else members:
                pages += run.pages
                counts += run.counts
                if inner and 2 * run.pages <= self._pages:
                    (most,) = (2 * run.counts > totals).nonzero()
                    majorities += ((inner[0], at, int(run.counts[at]) / int(totals[at])) for at in most.tolist())
        return _Run((), pages, counts)


class _Run(NamedTuple):
    folders: tuple[str, ...]
    pages: int
    counts: Numbers


def _first(batch: Batch, count: int) -> list[str]:
    return batch.words.split(maxsplit=count)[:count]
