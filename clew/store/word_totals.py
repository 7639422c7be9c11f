"""Reading the totals of words, with the counts that still wait in the log. SQLite sorts, so memory stays small."""

from collections.abc import Generator, Iterable, Iterator

from clew.store.database import Store, scratch
from clew.store.schema import LOGGED_WORDS

FIRST_ROWS = 5_000  # a limit lets SQLite keep a few rows instead of sorting all, and most readers want no more


def totals(store: Store, only_prose: bool) -> Iterator[tuple[str, int]]:
    """Each word and its total, stop words included, in no order."""
    return store.execute(_query(store, only_prose))


def ranked(store: Store, only_prose: bool) -> Iterator[tuple[str, int]]:
    """The same, the commonest first and ties in code-point order."""
    query = f"{_query(store, only_prose)} ORDER BY total DESC, word LIMIT ? OFFSET ?"
    yield from store.execute(query, (FIRST_ROWS, 0)).fetchall()
    for row in store.execute(query, (-1, FIRST_ROWS)):  # noqa: UP028 ("yield from" would close a closed store's cursor)
        yield row


def ranked_sums(counts: Iterable[tuple[str, int]]) -> Generator[tuple[str, int]]:
    """Add up counts by word in a temporary file, and rank them likewise."""
    with scratch() as sums:
        sums.execute("CREATE TABLE counts (word TEXT, total INTEGER)")
        sums.executemany("INSERT INTO counts VALUES (?, ?)", counts)
        yield from sums.execute("SELECT word, sum(total) FROM counts GROUP BY word ORDER BY 2 DESC, 1")


def _query(store: Store, only_prose: bool) -> str:
    total = "prose" if only_prose else "prose + rest"
    if not store.one("SELECT 1 FROM word_log"):
        return f"SELECT word, {total} AS total FROM words WHERE total > 0"
    every = f"SELECT * FROM words UNION ALL {LOGGED_WORDS}"
    return f"SELECT word, sum({total}) AS total FROM ({every}) GROUP BY word HAVING total > 0"
