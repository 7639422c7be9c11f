"""From the store's raw word totals to the list that a report shows: stop words, stems, and what counts as a word."""

from collections.abc import Callable, Generator, Iterator

from clew.errors import UsageError
from clew.settings import Settings
from clew.store import word_totals
from clew.store.database import Store
from clew.text.languages import stop_list


def stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem.snowball import SnowballStemmer

    if language not in SnowballStemmer.languages:
        known = ", ".join(name for name in SnowballStemmer.languages if name != "porter")
        raise UsageError(f"NLTK has no stemmer for {language}: leave out --stem, or choose one of {known}.")
    stem: Callable[[str], str] = SnowballStemmer(language).stem
    return stem


def word_filter(settings: Settings, keep_stop_words: bool = False) -> Callable[[str], bool]:
    """Whether a word belongs among the top words."""
    stops = frozenset() if keep_stop_words else stop_list(settings.stopwords).words
    if settings.edition:
        return lambda word: word.lower() not in stops
    return lambda word: len(word) > 1 and word.lower() not in stops and (settings.count_all or not word.isdigit())


def totals(store: Store, settings: Settings) -> Iterator[tuple[str, int]]:
    """Each word with its total, stop words included. A word may come more than once, to be added up."""
    rows = word_totals.totals(store, not settings.count_all)
    if not store.meta.unsplit:
        return rows
    from clew.parsing.words import words_of

    return (
        (word, total)
        for run, total in rows
        for word in ((run,) if run.isascii() else words_of(run.encode()).decode().split())
    )


def word_counts(store: Store, settings: Settings, keep_stop_words: bool = False) -> Generator[tuple[str, int]]:
    """The words or stems that count, the commonest first and ties in code-point order."""
    counts = word_filter(settings, keep_stop_words)
    if settings.stem or store.meta.unsplit:
        stem = stemmer(stop_list(settings.stopwords).language) if settings.stem else str
        yield from word_totals.ranked_sums((stem(word), n) for word, n in totals(store, settings) if counts(word))
    else:
        yield from (row for row in word_totals.ranked(store, not settings.count_all) if counts(row[0]))


def forms_of(store: Store, settings: Settings, words: list[str]) -> dict[str, str]:
    """From each word that counts as one of these, to that one. Without stems, that is the word itself."""
    if not settings.stem:
        return {word: word for word in words}
    stem, wanted = stemmer(stop_list(settings.stopwords).language), set(words)
    counts = word_filter(settings, keep_stop_words=True)
    stems = ((word, stem(word)) for word, _ in totals(store, settings) if counts(word))
    return {word: its_stem for word, its_stem in stems if its_stem in wanted}
