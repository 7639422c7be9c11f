"""What counts as a word in a report, and the whole lists of words and of phrases."""

import re
from collections.abc import Callable, Generator, Iterator
from functools import lru_cache
from itertools import pairwise

from clew.errors import UsageError
from clew.parsing.words import words_of
from clew.settings import Settings
from clew.store import scratch, texts
from clew.store.codec import decompress
from clew.store.database import Store
from clew.text.languages import stop_list

MIN_PHRASE_COUNT = 2
MIN_PHRASE_SCORE = 3.84  # the log-likelihood ratio at p = 0.05

_PHRASE_BREAK = re.compile(rb'[\n.,;:!?()\[\]{}|"]+')


@lru_cache(1)
def stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem.snowball import SnowballStemmer

    if language not in SnowballStemmer.languages:
        known = ", ".join(name for name in SnowballStemmer.languages if name != "porter")
        raise UsageError(f"NLTK has no stemmer for {language}: leave out --stem, or choose one of {known}.")
    return lru_cache(100_000)(SnowballStemmer(language).stem)  # each batch of pages has mostly the same words


def word_filter(settings: Settings, stops: frozenset[str]) -> Callable[[str], bool]:
    """Whether a word belongs among the top words."""
    if settings.edition:
        return lambda word: word.lower() not in stops
    return lambda word: len(word) > 1 and word.lower() not in stops and (settings.count_all or not word.isdigit())


def word_counts(store: Store, settings: Settings) -> Generator[tuple[str, int]]:
    """Every word or stem that counts, the commonest first and ties in code-point order."""
    stops = stop_list(settings.stopwords)
    is_counted = word_filter(settings, stops.words)
    words, stems = scratch.Sums(), scratch.Sums()
    if store.meta.own_tokenizer:
        for counts in texts.tokens(store, only_prose=not settings.count_all):
            words.update(counts)
    else:
        for text in _texts(store, settings):
            words.update(_split(text))
    rows = (row for row in words.most_common() if is_counted(row[0]))
    if settings.stem:
        for word, count in rows:
            stems.update({stemmer(stops.language)(word): count})
        rows = (row for row in stems.most_common())
    yield from rows


def collocations(store: Store, settings: Settings) -> Iterator[tuple[str, int, float]]:
    """Pairs of words that stand together more often than by chance, with counts and scores, the commonest first.

    NLTK's finders hold every pair in memory, so the pairs are counted on disk, and NLTK scores them.
    """
    from nltk.metrics import BigramAssocMeasures

    is_counted, all_words = word_filter(settings, stop_list(settings.stopwords).words), 0
    singles, pairs = scratch.Sums(), scratch.Sums()
    for text in _texts(store, settings):
        # An "x" in the place of each break keeps phrases from spanning it.
        marked, breaks = _PHRASE_BREAK.subn(b" x ", text)
        words = _split(marked)
        kept = set(filter(is_counted, set(words))) - {"x"}
        all_words += len(words) - breaks
        singles.update(words)
        pairs.update([f"{a} {b}" for a, b in pairwise(words) if a in kept and b in kept and a != b])
    count_of = lru_cache(50_000)(singles.__getitem__)  # saves 12% of the export
    for phrase, count in pairs.most_common(MIN_PHRASE_COUNT):
        first, second = map(count_of, phrase.split())
        # The ratio is as high for words that avoid each other.
        if count * all_words > first * second and first + second - count <= all_words:
            score = BigramAssocMeasures.likelihood_ratio(count, (first, second), all_words)
            if score >= MIN_PHRASE_SCORE:
                yield phrase, count, round(score, 2)


def _texts(store: Store, settings: Settings) -> Iterator[bytes]:
    return (decompress(page.text) for page in texts.in_address_order(store, only_prose=not settings.count_all))


def _split(text: bytes) -> list[str]:
    return words_of(text).decode().split()
