"""The commonest words of many batches of pages: how often each occurs, on how many pages, and mostly in which folder.

The counts are exact. The batches wait in a temporary file, and memory holds only the words that could be among the top.
"""

import pickle
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.store.scratch import Blobs

Numbers = NDArray[np.intp]
_Run = tuple[tuple[str, ...], int, Numbers]  # consecutive pages: their folders, their number, and their word counts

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
        majorities: list[tuple[str, int, float]] = []  # a folder, a word's place in `words`, and the folder's share
        for folder, folder_pages, in_folder in _by_folder(self._runs(words, pages)):
            if 2 * folder_pages <= self._pages:
                most = np.flatnonzero(2 * in_folder > counts).tolist()
                majorities += ((folder, at, int(in_folder[at]) / int(counts[at])) for at in most)
        sources: list[Source | None] = [None] * len(words)
        for folder, at, share in sorted(majorities):  # each folder comes before its subfolders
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

    def _runs(self, words: list[str], pages_with: Numbers) -> Iterator[_Run]:
        """The counts of these words in each run of pages. Adds the pages that have each word to `pages_with`."""
        places, size = {word: at for at, word in enumerate(words)}, len(words)
        for batch in self._read():
            found = np.fromiter(map(places.get, batch.words.split(), repeat(-1)), np.intp).take(batch.occurrences)
            at = np.flatnonzero(found >= 0)
            found, pages = found[at], np.searchsorted(np.cumsum(batch.lengths), at, "right")
            pages_with += np.bincount(np.unique(pages * size + found) % size, minlength=size)
            ends = np.searchsorted(pages, np.cumsum([count for _, count in batch.folders])).tolist()
            for (folders, count), start, end in zip(batch.folders, [0, *ends], ends, strict=False):
                yield folders, count, np.bincount(found[start:end], minlength=size)


def _by_folder(runs: Iterator[_Run]) -> Iterator[tuple[str, int, Numbers]]:
    """Each folder's number of pages and word counts. Only the folders of the latest run are in memory."""
    sums: dict[str, tuple[int, Numbers]] = {}
    for folders, pages, counts in runs:
        for ended in sums.keys() - folders:
            yield ended, *sums.pop(ended)
        for folder in folders:
            earlier_pages, earlier_counts = sums.get(folder, (0, 0))
            sums[folder] = earlier_pages + pages, earlier_counts + counts
    yield from ((folder, *totals) for folder, totals in sums.items())


def _first(batch: Batch, count: int) -> list[str]:
    return batch.words.split(maxsplit=count)[:count]
