"""Counting pairs of words in a temporary file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from clew.store.database import Store, scratch


def texts(store: Store, only_prose: bool) -> Iterator[bytes]:
    """Of the unique pages. Compressed, as codec.py reads them."""
    among = "counted AND kind = 'prose'" if only_prose else "counted"
    return (text for (text,) in store.execute(f"SELECT text FROM pages JOIN contents USING (seq) WHERE {among}"))


def ranked(
    pairs: Iterable[Mapping[str, int]], words: Iterable[tuple[str, int]], least: int
) -> Iterator[tuple[str, int, list[int], int]]:
    """Add both up. Gives each pair, the commonest first, with its count, those of its words, and that of all words."""
    with scratch() as counts:
        # The totals are copied, since those that wait in the store's log cannot be looked up by word.
        counts.execute("CREATE TABLE totals (word TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID")
        add = "INSERT INTO totals VALUES (?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total"
        counts.executemany(add, words)
        (all_words,) = counts.execute("SELECT coalesce(sum(total), 0) FROM totals").fetchone()

        @lru_cache(50_000)  # saves 12% of the export
        def count_of(word: str) -> int:
            row = counts.execute("SELECT total FROM totals WHERE word = ?", (word,)).fetchone()
            return int(row[0]) if row else 0

        counts.execute("CREATE TABLE pairs (phrase TEXT, times INTEGER)")
        for some in pairs:
            text = json.dumps(some, ensure_ascii=False)
            counts.execute("INSERT INTO pairs SELECT key, value FROM json_each(?)", (text,))
        query = "SELECT phrase, sum(times) AS count FROM pairs GROUP BY phrase HAVING count >= ? ORDER BY count DESC, 1"
        for phrase, count in counts.execute(query, (least,)):
            yield phrase, count, [*map(count_of, phrase.split())], all_words
