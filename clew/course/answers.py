"""The longest page, top words and subdomains of the cache-server edition's report, for some of an archive's pages."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from clew import edition
from clew.archives.archive import Archive
from clew.course.conduct import address_of
from clew.parsing import parse
from clew.parsing.words import words_of


class WordCounts:
    """Counts the words of records. Each record is parsed once, however many crawlers fetched it."""

    def __init__(self, archive: Archive, stop_words: frozenset[str], text_of: Callable[[str], bytes]) -> None:
        """`text_of` gives a record's text if that is already known, and else nothing."""
        self._archive, self._stop_words, self._text_of = archive, stop_words, text_of
        self._numbers = defaultdict[str, int](itertools.count().__next__)  # words are numbered, for NumPy to add up
        self._counted: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # by the record's key

    def answers(self, records: Mapping[str, str]) -> dict[str, Any]:
        """The answers for the unique URLs in `records`, which gives each URL's record key."""
        pages = {url: self._counted.get(key) or self._count(key, url) for url, key in records.items()}
        lengths, totals = {}, np.zeros(len(self._numbers), np.int64)
        for url, (numbers, counts) in pages.items():
            lengths[url] = int(counts.sum())
            totals[numbers] += counts
        hosts = Counter(address_of(url).host for url in records)
        return {
            "longest_page": max(sorted(lengths), key=lengths.__getitem__, default=None),
            "longest_page_words": max(lengths.values(), default=0),
            "top_words": self._top_words(totals),
            "subdomains": {host: hosts[host] for host in sorted(hosts) if edition.is_listed(host)},
        }

    def _count(self, key: str, url: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of a page's distinct words, and how often it has each."""
        text = self._text_of(key) or parse(self._archive.read(self._archive.place(key), address_of(url).url)).text
        counts = Counter(words_of(text).decode().split())
        numbers = [self._numbers[word] for word in counts]
        self._counted[key] = np.array(numbers, np.int32), np.fromiter(counts.values(), np.int32)
        return self._counted[key]

    def _top_words(self, totals: np.ndarray) -> dict[str, int]:
        """Ties go in code-point order, as in a report."""
        totals[[self._numbers[word] for word in self._stop_words if word in self._numbers]] = 0
        least = min(np.sort(totals)[-edition.TOP_WORDS :], default=0)
        words = list(self._numbers)
        ranked = sorted((-int(totals[at]), words[at]) for at in np.flatnonzero(totals >= max(least, 1)))
        return {word: -count for count, word in ranked[: edition.TOP_WORDS]}
