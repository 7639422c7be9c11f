"""The four answers of the cache-server edition's report, for any choice of an archive's pages."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clew import edition
from clew.archives.archive import Archive
from clew.parsing import parse
from clew.parsing.words import words_of
from clew.urls import normalise, split


class WordCounts:
    """Counts the words of records. Each record is parsed once, however many crawlers fetched it."""

    def __init__(
        self, archive: Archive, stop_words: frozenset[str], text_of: Callable[[str], bytes] = lambda key: b""
    ) -> None:
        """`text_of` gives a record's text if that is already known, which spares parsing it."""
        self._archive = archive
        self._text_of = text_of
        numbers = {word.encode(): number for number, word in enumerate(stop_words)}
        self._numbers = defaultdict(itertools.count(len(numbers)).__next__, numbers)
        self._stop_words = len(stop_words)  # which have the lowest numbers
        self._records: dict[str, tuple[int, NDArray[np.int32], NDArray[np.int32]]] = {}

    def answers(self, pages: Mapping[str, str]) -> dict[str, Any]:
        """The report's answers for `pages`, which maps each unique URL to its record's key."""
        counted = {url: self._records.get(key) or self._count(key, url) for url, key in pages.items()}
        longest = min(counted, key=lambda url: (-counted[url][0], url), default=None)
        hosts = Counter(split(normalise(url) or "").host for url in pages)
        totals = np.zeros(len(self._numbers), np.int64)
        if counted:
            _, numbers, counts = zip(*counted.values(), strict=True)
            np.add.at(totals, np.concatenate(numbers), np.concatenate(counts, dtype=np.int64))
        return {
            "unique_pages": len(pages),
            "longest_page": longest,
            "longest_page_words": counted[longest][0] if longest else 0,
            "top_words": self._top(totals),
            "subdomains": {host: hosts[host] for host in sorted(hosts) if edition.is_listed(host)},
        }

    def _count(self, key: str, url: str) -> tuple[int, NDArray[np.int32], NDArray[np.int32]]:
        text = self._text_of(key) or parse(self._archive.read(self._archive.place(key), normalise(url) or url)).text
        words = words_of(text).split()
        counts = Counter(words)
        numbers = np.fromiter(map(self._numbers.__getitem__, counts), np.int32, len(counts))
        self._records[key] = len(words), numbers, np.fromiter(counts.values(), np.int32, len(counts))
        return self._records[key]

    def _top(self, totals: NDArray[np.int64]) -> dict[str, int]:
        """Ties go in code-point order, as in a report."""
        totals[: self._stop_words] = 0
        least = np.sort(totals)[-edition.TOP_WORDS :].min(initial=totals.max(initial=1))
        words = list(self._numbers)
        ranked = sorted((-int(totals[at]), words[at].decode()) for at in np.flatnonzero(totals >= max(least, 1)))
        return {word: -count for count, word in ranked[: edition.TOP_WORDS]}
