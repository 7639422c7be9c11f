"""Collocations: pairs of words that stand together more often than chance would have them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from itertools import pairwise
from sqlite3 import connect

from clew.parsing.words import words_of
from clew.reports.vocabulary import totals, word_filter
from clew.settings import Settings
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

    with closing(connect("")) as scratch:  # a temporary file
        # The totals are copied, since those that wait in the store's log cannot be looked up by word.
        scratch.execute("CREATE TABLE totals (word TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID")
        scratch.executemany(
            "INSERT INTO totals VALUES (?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total",
            totals(store, settings),
        )
        (all_words,) = scratch.execute("SELECT coalesce(sum(total), 0) FROM totals").fetchone()

        @lru_cache(50_000)
        def count_of(word: str) -> int:
            row = scratch.execute("SELECT total FROM totals WHERE word = ?", (word,)).fetchone()
            return int(row[0]) if row else 0

        scratch.execute("CREATE TABLE pairs (phrase TEXT, times INTEGER)")
        for pairs in _pairs(store, settings):
            scratch.execute(
                "INSERT INTO pairs SELECT key, value FROM json_each(?)", (json.dumps(pairs, ensure_ascii=False),)
            )
        for phrase, count in scratch.execute(
            "SELECT phrase, sum(times) AS count FROM pairs GROUP BY phrase HAVING count >= ? ORDER BY count DESC, 1",
            (LEAST_COUNT,),
        ):
            first, second = map(count_of, phrase.split())
            # The ratio is as high for words that avoid each other.
            if count * all_words > first * second and first + second - count <= all_words:
                score = BigramAssocMeasures.likelihood_ratio(count, (first, second), all_words)
                if score >= LEAST_SCORE:
                    yield phrase, count, round(score, 2)


def _pairs(store: Store, settings: Settings) -> Iterator[Counter[str]]:
    counts = word_filter(settings)
    pending: Counter[str] = Counter()
    among = "counted" if settings.count_all else "counted AND kind = 'prose'"
    for (text,) in store.execute(f"SELECT text FROM pages JOIN contents USING (seq) WHERE {among}"):
        # A single letter is in no phrase, so one in the place of each break keeps phrases from spanning it.
        words = words_of(_BREAK.sub(b" x ", decompress(text))).decode().split()
        kept = set(filter(counts, set(words)))
        pending.update([f"{a} {b}" for a, b in pairwise(words) if a in kept and b in kept and a != b])
        if len(pending) > PENDING_PAIRS:
            yield pending
            pending.clear()
    yield pending
