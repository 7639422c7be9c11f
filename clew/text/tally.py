"""Counting a fixed set of words over pages: how often each occurs, on how many pages, and mostly in which folder."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from clew.text.matching import Places
from clew.text.sections import MAX_DEPTH

KEPT_SHARE = 0.9  # a folder is named in place of the one above it if it gives this much of what that one does


@dataclass(frozen=True)
class Source:
    """A folder that gives most of a word, although it holds at most half of the pages."""

    folder: str
    share: float


@dataclass(frozen=True)
class Spread:
    """Where a word occurs."""

    pages: int
    source: Source | None


class _Level:
    """The folders at one depth: the one being counted, and for each word the one that has given most so far."""

    def __init__(self, size: int) -> None:
        self.folder, self.pages, self.counts = "", 0, np.zeros(size, np.intp)
        self.best_folder = np.full(size, "", object)
        self.best_pages, self.best_counts = np.zeros(size, np.intp), np.zeros(size, np.intp)

    def close(self) -> None:
        (better,) = (self.counts > self.best_counts).nonzero()
        if len(better):
            self.best_counts[better] = self.counts[better]
            self.best_folder[better], self.best_pages[better] = self.folder, self.pages
        self.counts.fill(0)
        self.pages = 0


class Tally:
    """Words are known by their numbers. Pages come in the order of their addresses, so each folder's are together."""

    def __init__(self, size: int) -> None:
        self.counts, self._pages = np.zeros(size, np.intp), np.zeros(size, np.intp)
        self._all_pages = 0
        self._levels = [_Level(size) for _ in range(MAX_DEPTH + 1)]

    def add(self, folders: list[tuple[str, ...]], pages: Places, words: Places) -> None:
        """Take a batch of pages, each with the folders that hold it, and their occurrences in order of page."""
        size = len(self.counts)
        self.counts += np.bincount(words, minlength=size)
        present = np.zeros((len(folders), size), np.bool_)
        present[pages, words] = True
        self._pages += present.sum(axis=0, dtype=np.int32)
        self._all_pages += len(folders)
        starts, first = np.searchsorted(pages, np.arange(len(folders) + 1)).tolist(), 0
        for path, members in groupby(folders):
            count = len(list(members))
            counts = np.bincount(words[starts[first] : starts[first + count]], minlength=size)
            first += count
            for level, folder in zip(self._levels, path, strict=False):
                if level.folder != folder:
                    level.close()
                    level.folder = folder
                level.counts += counts
                level.pages += count

    def finish(self) -> None:
        for level in self._levels:
            level.close()

    def spread(self, word: int) -> Spread:
        source = None
        for level in self._levels:
            share = int(level.best_counts[word]) / max(int(self.counts[word]), 1)
            is_main = share > 0.5 and 2 * level.best_pages[word] <= self._all_pages
            if is_main and (source is None or share >= KEPT_SHARE * source.share):
                source = Source(level.best_folder[word], round(share, 3))
        return Spread(int(self._pages[word]), source)
