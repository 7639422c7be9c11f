"""From the store's raw word totals to the list that a report shows: stop words, stems, and what counts as a word."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from sqlite3 import connect

from clew.errors import UsageError
from clew.settings import Settings
from clew.store.database import Store
from clew.store.schema import LOGGED_WORDS
from clew.system.files import expanded
from clew.system.textfiles import read_lines

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the lists inside the package. In a checkout they lie beside it.
LISTS = _PACKAGE / "stopwords" if (_PACKAGE / "stopwords").is_dir() else _PACKAGE.parent / "stopwords"


@dataclass(frozen=True)
class StopList:
    name: str  # a language, or a file's name without its folder
    words: frozenset[str]
    language: str = "english"  # to stem by


def languages() -> list[str]:
    return sorted(path.name for path in LISTS.iterdir() if path.is_file() and not path.suffix and path.name[0] != ".")


def stop_list(choice: str) -> StopList:
    from clew.parsing.words import words_of

    language = choice.lower()
    if language == "none":
        return StopList("none", frozenset())
    is_language = language in languages()
    path = LISTS / language if is_language else expanded(choice)
    if not os.path.exists(path):
        raise UsageError(
            f'"{choice}" is neither a file nor a language: give --stopwords a file of words, '
            f"or one of {', '.join(languages())}."
        )
    # Split by the rule that pages are, so that "Don’t", a comma-separated line and a quoted list all match.
    text = "\n".join(re.split(r"\s[#|]", line)[0] for line in read_lines(path, "stop-word file"))
    words = frozenset(words_of(text.encode()).decode().split())
    return StopList(path.name, words, language if is_language else "english")


def stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem.snowball import SnowballStemmer

    if language not in SnowballStemmer.languages:
        known = ", ".join(name for name in SnowballStemmer.languages if name != "porter")
        raise UsageError(f"NLTK has no stemmer for {language}: leave out --stem, or choose one of {known}.")
    return lru_cache(50_000)(SnowballStemmer(language).stem)


def word_filter(settings: Settings) -> Callable[[str], bool]:
    """Whether a word belongs among the top words."""
    stops = stop_list(settings.stopwords).words
    if settings.edition:
        return lambda word: word not in stops
    return lambda word: len(word) > 1 and word not in stops and (settings.count_all or not word.isdigit())


def word_totals_query(store: Store, settings: Settings) -> str:
    """SQL for each `word` and its `total`, stop words included, with the counts that still wait in the log."""
    total = "prose + rest" if settings.count_all else "prose"
    if not store.one("SELECT 1 FROM word_log"):
        return f"SELECT word, {total} AS total FROM words WHERE total > 0"
    every = f"SELECT * FROM words UNION ALL {LOGGED_WORDS}"
    return f"SELECT word, sum({total}) AS total FROM ({every}) GROUP BY word HAVING total > 0"


def word_counts(store: Store, settings: Settings, limit: int | None = None) -> Iterator[tuple[str, int]]:
    """The commonest words first, and ties in code-point order. SQLite sorts, so memory stays small."""
    counts = word_filter(settings)
    query = word_totals_query(store, settings)
    if not settings.stem:
        # A limit lets SQLite keep a few rows instead of sorting all; the words that do not count may need more.
        asked = limit * 2 + 2000 if limit else -1
        while True:
            rows = store.execute(f"{query} ORDER BY total DESC, word LIMIT ?", (asked,))
            if limit is None:
                yield from (row for row in rows if counts(row[0]))
                return
            found = rows.fetchall()
            kept = [row for row in found if counts(row[0])]
            if len(kept) >= limit or len(found) < asked:
                yield from kept[:limit]
                return
            asked *= 8
    stem = stemmer(stop_list(settings.stopwords).language)
    with closing(connect("")) as scratch:  # a temporary file
        scratch.execute("CREATE TABLE stems (stem TEXT, total INTEGER)")
        scratch.executemany(
            "INSERT INTO stems VALUES (?, ?)",
            ((stem(word), total) for word, total in store.execute(query) if counts(word)),
        )
        yield from islice(
            scratch.execute("SELECT stem, sum(total) AS total FROM stems GROUP BY stem ORDER BY total DESC, stem"),
            limit,
        )
