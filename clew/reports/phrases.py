"""Collocations: pairs of words that stand together more often than chance would have them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from clew.parsing.words import words_of
from clew.reports.vocabulary import totals, word_filter
from clew.settings import Settings
from clew.store import phrases
from clew.store.codec import decompress
from clew.store.database import Store

LEAST_COUNT = 2
LEAST_SCORE = 3.84  # the log-likelihood ratio that chance passes one time in twenty
PENDING_PAIRS = 200_000  # distinct pairs held in memory before they go to a temporary file

_BREAK = re.compile(rb'[\n.,;:!?()\[\]{}|"]+')


def collocations(store: Store, settings: Settings) -> Iterator[tuple[str, int, float]]:
    """Each phrase with its count and score: the commonest first, and ties in code-point order.

    NLTK's finders hold every pair in memory, so the pairs are counted on disk, and NLTK scores them.
    """
    from nltk.metrics import BigramAssocMeasures

    ranked = phrases.ranked(_pairs(store, settings), totals(store, settings), LEAST_COUNT)
    for phrase, count, (first, second), all_words in ranked:
        # The ratio is as high for words that avoid each other.
        if count * all_words > first * second and first + second - count <= all_words:
            score = BigramAssocMeasures.likelihood_ratio(count, (first, second), all_words)
            if score >= LEAST_SCORE:
                yield phrase, count, round(score, 2)


def _pairs(store: Store, settings: Settings) -> Iterator[Counter[str]]:
    counts = word_filter(settings)
    pending: Counter[str] = Counter()
    for text in phrases.texts(store, only_prose=not settings.count_all):
        # A single letter is in no phrase, so one in the place of each break keeps phrases from spanning it.
        words = words_of(_BREAK.sub(b" x ", decompress(text))).decode().split()
        kept = set(filter(counts, set(words)))
        pending.update([f"{a} {b}" for a, b in pairwise(words) if a in kept and b in kept and a != b])
        if len(pending) > PENDING_PAIRS:
            yield pending
            pending.clear()
    yield pending
